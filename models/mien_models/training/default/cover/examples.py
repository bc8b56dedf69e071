"""Thumbnails of faces with and without covers, and how hidden each part is."""

import csv
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mien_models.maths.arrays import Float32, UInt8
from mien_models.observe.color.alignment import align
from mien_models.observe.color.landmarks.mesh import CROP_SIZE, FaceMesh, fit_mesh
from mien_models.observe.color.landmarks.photo import find_meshes
from mien_models.observe.color.landmarks.region import Region
from mien_models.observe.color.thumbnail import cut_thumbnail
from mien_models.simulation import scripts
from mien_models.simulation.assets import load_assets
from mien_models.simulation.conditions import draw_conditions
from mien_models.simulation.people.london import read_photo
from mien_models.simulation.person import make_person
from mien_models.simulation.render import render
from mien_models.threads import use_one_core
from mien_models.training.default.cover import decoys, held, worn
from mien_models.training.default.cover.canvas import Canvas
from mien_models.vocabulary import FACE_PARTS
from mien_sensors.recordings.image_decoder import read_color

# Model-labelled: the FairFace training photos with a real cover. An empty cell is a part in doubt.
LABELS_PATH = Path(__file__).with_name("fairface_hidden.csv")

Painter = Callable[[Canvas], None]
_COVER_SHARES: dict[Painter, float] = {
    worn.mask: 0.19,
    worn.respirator: 0.04,
    worn.scarf: 0.05,
    worn.sunglasses: 0.08,
    worn.hat: 0.04,
    worn.hair: 0.04,
    held.hand: 0.29,
    held.both_hands: 0.07,
    held.microphone: 0.08,
    held.gadget: 0.06,
    held.anything: 0.06,
}
_FAIRFACE_REGION = Region(111, 106, 305)  # where the set's alignment puts a face
_CROP_REGION = Region((CROP_SIZE - 1) / 2, (CROP_SIZE - 1) / 2, CROP_SIZE)
_TOLERANCE = 0.04
# Landmarks shift under a cover, but fitting them again is most of the cost.
_REFITTED_SHARE = 0.5
_FILMED_FRAMES = 14
_ALL_CLEAR = np.zeros(len(FACE_PARTS), np.float32)


@dataclass(frozen=True, slots=True)
class CoverExample:
    """One thumbnail, with its targets."""

    thumbnail: UInt8
    hidden: Float32  # from 0 to 1 for each of `FACE_PARTS`, or NaN for unknown
    painted: bool


def read_labels() -> dict[str, Float32]:
    """Give the hidden parts of the FairFace photos that have any, by file name."""
    with LABELS_PATH.open(encoding="utf-8", newline="") as file:
        return {
            row["file"]: np.array([row[part] or "nan" for part in FACE_PARTS], np.float32)
            for row in csv.DictReader(file)
        }


def from_fairface(paths: Sequence[Path], seed: int) -> list[CoverExample]:
    """Make examples of everyday photos."""
    use_one_core()
    labels, examples = read_labels(), []
    for path in paths:
        if mesh := fit_mesh(read_color(path), _FAIRFACE_REGION, _TOLERANCE):
            random = np.random.default_rng([seed, int(path.stem)])
            examples += _variations(mesh, labels.get(path.name, _ALL_CLEAR), 3, random)
    return examples


def from_london(paths: Sequence[Path], seed: int) -> list[CoverExample]:
    """Make examples of sharp studio photos."""
    use_one_core()
    return _from_clear_faces(map(read_photo, paths), 6, np.random.default_rng([seed, 0, 1]))


def from_simulation(data: Path, seed: int) -> list[CoverExample]:
    """Make examples of one simulated person's expressions, which are stronger than those of photos."""
    use_one_core()
    person = make_person(load_assets(data), seed)
    script = scripts.shuffle(person, seed, frames=3 * _FILMED_FRAMES)
    strongest = np.sort(np.argsort(-script.aus.sum(axis=1))[:_FILMED_FRAMES]).tolist()
    frames = render(person, script, replace(draw_conditions(seed, "color"), occluder=None), strongest)
    pictures = (frame.color.pixels for frame in frames if frame.color)
    return _from_clear_faces(pictures, 1, np.random.default_rng([seed, 0, 2]))


def _from_clear_faces(
    pictures: Iterable[UInt8], count: int, random: np.random.Generator
) -> list[CoverExample]:
    examples: list[CoverExample] = []
    mesh = None
    for pixels in pictures:
        mesh = mesh and fit_mesh(pixels, mesh.next_region, _TOLERANCE)
        if mesh := mesh or next(iter(find_meshes(pixels, 1, every=False)), None):
            examples += _variations(mesh, _ALL_CLEAR, count, random)
    return examples


def _variations(
    mesh: FaceMesh, hidden: Float32, count: int, random: np.random.Generator
) -> list[CoverExample]:
    """The face as it is, then painted so many times."""
    examples = [CoverExample(_thumbnail(mesh), hidden, painted=False)]
    for _ in range(count):
        canvas = Canvas(mesh, random)
        _paint(canvas)
        refitted = random.random() < _REFITTED_SHARE and fit_mesh(canvas.pixels, _CROP_REGION, _TOLERANCE)
        thumbnail, covered = _thumbnail(refitted or replace(mesh, crop=canvas.pixels)), canvas.hidden()
        examples.append(CoverExample(thumbnail, np.where(covered == 1, 1, np.maximum(hidden, covered)), True))
    return examples


def _paint(canvas: Canvas) -> None:
    random, covers = canvas.random, list(_COVER_SHARES)
    painters: list[tuple[Painter, float]] = [(decoys.gape, 0.5), (worn.clear_glasses, 0.08)]
    for chance in (0.78, 0.1):
        painters.append((covers[random.choice(len(covers), p=list(_COVER_SHARES.values()))], chance))
    for painter, chance in (*painters, (decoys.shadow, 0.15), (decoys.crop_tightly, 0.25)):
        if random.random() < chance:
            painter(canvas)


def _thumbnail(mesh: FaceMesh) -> UInt8:
    return cut_thumbnail(mesh, align(mesh.points_px))
