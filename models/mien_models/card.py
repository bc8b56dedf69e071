"""What a model file says about itself. Reading it needs no kernels."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mien_models.maths.arrays import require
from mien_models.storage import MAX_HEADER_BYTES, Format, read_file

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


def read_summary(path: Path) -> ModelSummary:
    start = read_file(path, 8 + MAX_HEADER_BYTES)
    return Format("model", MODEL_VERSION, ModelSummary).from_header(start, str(path))
