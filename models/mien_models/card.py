"""What a model file says about itself. Reading it needs no kernels."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mien_models.maths.arrays import require
from mien_models.storage import MAX_MODEL_BYTES, Format, read_file
from mien_sensors.errors import InputError

DEFAULT_MODEL_PATH = Path(__file__).with_name("default.mien")
MODEL_VERSION = 2
MAX_CLASS_NAME_LENGTH = 64


@dataclass(frozen=True)
class ModelCard:
    description: str
    training_data: str = ""
    limits: str = ""
    credits: tuple[str, ...] = ()
    seed: int = 0
    subject_hashes: tuple[str, ...] = ()  # of the people trained on, so that they are never scored by mistake
    unseen_aus: dict[str, tuple[str, ...]] = field(default_factory=dict)  # per input: null from it alone
    metrics: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelSummary:
    profile: Literal["live", "paper"]
    classes: tuple[str, ...]
    aus: tuple[str, ...]
    card: ModelCard

    def __post_init__(self) -> None:
        require(len(set(self.classes)) == len(self.classes) > 1, "a model needs two or more distinct classes")
        require(
            all(0 < len(name) <= MAX_CLASS_NAME_LENGTH and name.isprintable() for name in self.classes),
            f"a class name is 1 to {MAX_CLASS_NAME_LENGTH} printable characters",
        )


def check_size(data: bytes, name: str) -> None:
    if len(data) > MAX_MODEL_BYTES:
        raise InputError(f"{name} is too large: a model has at most {MAX_MODEL_BYTES // 2**20} MB")


def summary_from_bytes(data: bytes, name: str) -> ModelSummary:
    """Read what a model's file says about itself, once its checksum has been checked."""
    check_size(data, name)
    return Format("model", MODEL_VERSION, ModelSummary).from_header(data, name)


def read_summary(path: Path) -> ModelSummary:
    return summary_from_bytes(read_file(path, MAX_MODEL_BYTES + 1), str(path))
