"""From a recording's frames to its readings, for either profile or both, in one pass."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mien_models.maths.arrays import Float32
from mien_models.measure.paper_model import FEWEST_FRAMES
from mien_models.observe.observer import PaperFeatures
from mien_models.simulation.rendering.noise import noise
from mien_models.threads import use_one_core
from mien_models.training.data.readings import Readings, observe
from mien_models.vocabulary import Use
from mien_sensors.errors import InputError
from mien_sensors.frame import BadFrame, Frame
from mien_sensors.spec import SourceSpec

_NOISE_GRAIN_MM = 2.8  # a D435's at 0.6 m


@dataclass(frozen=True)
class Wanted:
    """Which readings to take of a recording."""

    live: bool = False
    use: Use | None = None  # by the live profile
    paper_noises_mm: tuple[float, ...] = ()  # the paper profile, once with each of these added to the depth
    stills: bool = False  # faces are sought as under `--stills`

    @classmethod
    def of(cls, profile: str, use: Use | None) -> "Wanted":
        if profile == "paper" and use == "color":
            raise InputError("the paper profile reads depth alone. Leave out --use")
        return cls(live=True, use=use) if profile == "live" else cls(paper_noises_mm=(0.0,))


def extract_source(source: SourceSpec, wanted: Wanted, digest: str) -> Readings:
    """Open a recording and read it. The digest of its content seeds any noise."""
    use_one_core()
    with source.open() as opened:
        if not opened.info.has_depth and (wanted.paper_noises_mm or wanted.use == "depth"):
            raise InputError("it has no depth, which the paper profile and --use depth need")
        if not opened.info.has_color and wanted.use == "color":
            raise InputError("it has no colour, which --use color needs")
        wanted = replace(wanted, stills=wanted.stills or opened.info.stills)
        readings = extract(opened, wanted, noise_seed=zlib.crc32(digest.encode()))
    # Cached readings outlive the folder's name.
    bad = (replace(one, error=one.error.replace(source.target, ".")) for one in readings.bad_frames)
    return replace(readings, bad_frames=tuple(bad))


def extract(frames: Iterable[Frame | BadFrame], wanted: Wanted, noise_seed: int = 0) -> Readings:
    """Take the wanted readings of one sequence. It is an error if none of its frames can be read."""
    random = np.random.default_rng(noise_seed)
    papers = {noise_mm: PaperFeatures() for noise_mm in wanted.paper_noises_mm}
    rows: dict[float, list[Float32]] = {noise_mm: [] for noise_mm in papers}
    sequences: set[str | None] = set()

    def through_paper_features() -> Iterator[Frame | BadFrame]:
        for frame in frames:
            if isinstance(frame, Frame):
                sequences.add(frame.sequence)
                if len(sequences) > 1:
                    raise InputError("it holds several sequences. Name each as a take of its own")
                for noise_mm, paper in papers.items():
                    if (motion := paper.step(_with_noise(frame, noise_mm, random))) is not None:
                        rows[noise_mm].append(motion)
            yield frame

    readings = (
        observe(through_paper_features(), wanted.use, wanted.stills)
        if wanted.live
        else _listed(through_paper_features())
    )
    if len(readings.bad_frames) == len(readings):
        raise InputError(readings.bad_frames[0].error if readings.bad_frames else "it has no frames")
    motions = {noise_mm: np.array(found) for noise_mm, found in rows.items() if len(found) >= FEWEST_FRAMES}
    return replace(readings, motions=motions)


def _listed(frames: Iterable[Frame | BadFrame]) -> Readings:
    """A row for each frame, with no search for faces."""
    index, time_s, bad_frames, simulated = [], [], [], False
    for frame in frames:
        index.append(frame.index)
        time_s.append(frame.time_s)
        if isinstance(frame, BadFrame):
            bad_frames.append(frame)
        else:
            simulated |= frame.simulated
    return replace(Readings.of(index, time_s, {}), bad_frames=tuple(bad_frames), simulated=simulated)


def _with_noise(frame: Frame, noise_mm: float, random: np.random.Generator) -> Frame:
    depth = frame.depth
    if not noise_mm or depth is None or not (readings := depth.pixels[::8, ::8]).any():
        return frame
    near_mm = float(np.percentile(readings[readings > 0], 5)) * depth.unit_mm
    grain_px = min(_NOISE_GRAIN_MM * depth.intrinsics.fx / near_mm, 12.0)
    noisy = depth.pixels + np.float32(noise_mm / depth.unit_mm) * noise(random, depth.pixels.shape, grain_px)
    pixels = np.clip(np.rint(noisy), 1, 65535).astype(np.uint16) * (depth.pixels > 0)
    return replace(frame, depth=replace(depth, pixels=pixels))
