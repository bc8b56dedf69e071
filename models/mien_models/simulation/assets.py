"""Everything that simulation reads from a data folder, loaded once."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mien_models.simulation.blendshapes import Blendshapes
from mien_models.simulation.face_model import FaceModel, thin
from mien_models.simulation.ict import PACKED_NAME, read_face_kit


@dataclass(frozen=True, slots=True, eq=False)
class Assets:
    folder: Path
    model: FaceModel
    blendshapes: Blendshapes


@cache
def load_assets(folder: Path) -> Assets:
    """Cached, so a worker process may call it for every job."""
    model = thin(read_face_kit(folder / "ict-facekit" / PACKED_NAME))
    return Assets(folder, model, Blendshapes.of(model))
