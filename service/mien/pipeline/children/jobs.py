"""Heavy work that runs in a short-lived process, where it can't stall a stream."""

from mien.neutral import load_neutral
from mien_models.analyzer import check_sense, warm_up
from mien_models.measure.baseline import baseline_to_bytes
from mien_models.model import model_from_bytes
from mien_models.threads import use_one_core
from mien_models.vocabulary import Use


def run_model(data: bytes, name: str) -> None:
    """Load a model and analyse a few frames with it, which raises `InputError` if it is unusable."""
    use_one_core()
    model = model_from_bytes(data, name)
    warm_up(model)
    check_sense(model, name)


def make_baseline(neutral: str, use: Use | None) -> bytes:
    """Return, as a file's bytes, the baseline that a `--neutral` argument names or shows."""
    use_one_core()
    return baseline_to_bytes(load_neutral(neutral, use))
