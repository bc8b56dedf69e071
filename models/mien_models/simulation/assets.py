"""Everything that simulation reads from a data folder, loaded once."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mien_models.simulation.people import ict, london
from mien_models.simulation.people.blendshapes import Blendshapes
from mien_models.simulation.people.correspondence import Correspondence
from mien_models.simulation.people.face_model import FaceModel, thin
from mien_models.simulation.people.portraits import Portrait, fit_portraits
from mien_sensors.errors import InputError

DEFAULT_DATA = Path("../shared/data")  # unless MIEN_DATA names another folder
_DEEPEST = 3  # levels of folders that are searched


@dataclass(frozen=True, slots=True, eq=False)
class Assets:
    """The face model and the portraits that simulated people are made from."""

    folder: Path
    kit_path: Path
    sitters: tuple[london.Sitter, ...]
    model: FaceModel
    blendshapes: Blendshapes
    correspondence: Correspondence
    portraits: tuple[Portrait, ...]


@cache
def load_assets(folder: Path) -> Assets:
    """Load and fit the data sets in a folder. It takes seconds, once for each process."""
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. Simulation needs two public data sets. {ict.REMEDY}. "
            f"{london.REMEDY}. Unpack them in one folder, and name it with --data or MIEN_DATA."
        )
    kit = find_data(folder, (ict.PACKED_NAME, ict.NEUTRAL_NAME), ict.REMEDY)
    neutral = find_data(folder, ("neutral_front", "london/neutral"), london.REMEDY)
    smiling = find_data(folder, ("smiling_front", "london/smiling"), london.REMEDY)
    sitters = london.find_sitters(neutral, smiling)
    if {sitter.split for sitter in sitters} != set(london.SPLITS):
        raise InputError(f"{neutral} and {smiling} have too few people in common. {london.REMEDY}.")
    try:
        model = thin(ict.read_face_kit(kit))
        blendshapes = Blendshapes.of(model)
    except KeyError as error:
        raise InputError(f"{kit.parent} lacks the blendshape {error}. {ict.REMEDY}.") from error
    return Assets(
        folder, kit, tuple(sitters), model, blendshapes, *fit_portraits(sitters, model, blendshapes.typical())
    )


def find_data(folder: Path, names: tuple[str, ...], remedy: str) -> Path:
    """Find a data set by one of its names, in a folder or a few levels below it."""
    for depth in range(_DEEPEST + 1):
        for name in names:
            if found := sorted(folder.glob("*/" * depth + name)):
                return found[0]
    raise InputError(f"{folder} holds no {' or '.join(names)}. {remedy}, and put it there.")
