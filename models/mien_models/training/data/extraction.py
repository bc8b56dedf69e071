"""From a recording's frames to its features, for either profile or both, in one pass."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mien_models.maths.arrays import Float32
from mien_models.observe.observer import PaperFeatures
from mien_models.simulation.rendering.noise import noise
from mien_models.training.data.takes import Take, observe
from mien_models.vocabulary import Use
from mien_sensors.errors import InputError
from mien_sensors.frame import BadFrame, Frame

_NOISE_GRAIN_MM = 2.8  # a D435's at 0.6 m
_FEWEST_PAPER_FRAMES = 5  # one for each fifth of the sequence


@dataclass(frozen=True)
class Wanted:
    live: bool = False
    use: Use | None = None  # by the live profile
    paper_noises_mm: tuple[float, ...] = ()  # the paper profile, once with each of these added to the depth

    @classmethod
    def of(cls, profile: str, use: Use | None) -> "Wanted":
        if profile == "paper" and use == "color":
            raise InputError("the paper profile reads depth alone. Leave out --use")
        return cls(live=True, use=use) if profile == "live" else cls(paper_noises_mm=(0.0,))


@dataclass(frozen=True, eq=False)
class Extracted:
    take: Take | None
    motions: dict[float, Float32]  # by added noise: (frames with a face, 600); left out where there was none
    bad_frames: tuple[BadFrame, ...]
    simulated: bool

    @property
    def has_face(self) -> bool:
        return bool(self.motions or (self.take and self.take.values))


def extract(frames: Iterable[Frame | BadFrame], wanted: Wanted, noise_seed: int = 0) -> Extracted:
    random = np.random.default_rng(noise_seed)
    papers = {noise_mm: PaperFeatures() for noise_mm in wanted.paper_noises_mm}
    rows: dict[float, list[Float32]] = {noise_mm: [] for noise_mm in papers}
    bad_frames: list[BadFrame] = []
    origins: set[tuple[str | None, bool]] = set()

    def passing() -> Iterator[Frame | BadFrame]:
        for frame in frames:
            if isinstance(frame, BadFrame):
                bad_frames.append(frame)
            else:
                origins.add((frame.sequence, frame.simulated))
                if len({sequence for sequence, _ in origins}) > 1:
                    raise InputError("it holds several sequences. Name each as a take of its own")
                for noise_mm, paper in papers.items():
                    if (motion := paper.step(_with_noise(frame, noise_mm, random))) is not None:
                        rows[noise_mm].append(motion)
            yield frame

    take = observe(passing(), wanted.use) if wanted.live else None
    if not wanted.live:
        for _ in passing():
            pass
    if not origins:
        raise InputError(bad_frames[0].error if bad_frames else "it has no frames")
    motions = {
        noise_mm: np.array(found) for noise_mm, found in rows.items() if len(found) >= _FEWEST_PAPER_FRAMES
    }
    return Extracted(take, motions, tuple(bad_frames), any(simulated for _, simulated in origins))


def _with_noise(frame: Frame, noise_mm: float, random: np.random.Generator) -> Frame:
    depth = frame.depth
    if not noise_mm or depth is None or not (readings := depth.pixels[::8, ::8]).any():
        return frame
    near_mm = float(np.percentile(readings[readings > 0], 5)) * depth.unit_mm
    grain_px = min(_NOISE_GRAIN_MM * depth.intrinsics.fx / near_mm, 12.0)
    noisy = depth.pixels + np.float32(noise_mm / depth.unit_mm) * noise(random, depth.pixels.shape, grain_px)
    pixels = np.clip(np.rint(noisy), 1, 65535).astype(np.uint16) * (depth.pixels > 0)
    return replace(frame, depth=replace(depth, pixels=pixels))
