"""`--neutral [NAME=]SOURCE`: a saved baseline, or any source that shows the person at rest."""

import logging
from collections.abc import Iterator
from pathlib import Path

from mien.session import source_inputs
from mien_models.analyzer import baseline_from_frames
from mien_models.measure.baseline import Baseline, baseline_from_bytes
from mien_models.observe.depth_scale import DepthScaleError
from mien_models.storage import MAX_BASELINE_BYTES
from mien_models.vocabulary import Use
from mien_sensors.errors import InputError, SourceError
from mien_sensors.frame import Frame
from mien_sensors.source import Source
from mien_sensors.spec import SourceSpec, parse_source

CAMERA_NEUTRAL_S = 3.0
_log = logging.getLogger(__name__)


def load_neutral(text: str, use: Use | None) -> Baseline:
    """Read the baseline file, or measure the face in the source, that `text` names."""
    if (saved := _saved_baseline(Path(text))) is not None:
        return baseline_from_bytes(saved, text)
    spec = parse_source(text)
    with spec.open() as source:
        source_inputs(source.info, use)  # refuses a --use that this source would ignore
        for note in source.info.notes:
            _log.warning("--neutral %s: %s", spec.description, note)
        try:
            return baseline_from_frames(_frames(source), use)
        except DepthScaleError as error:
            raise SourceError(f"--neutral {spec.description}: {error}") from None
        except SourceError:
            raise
        except InputError as error:
            raise InputError(f"--neutral {spec.description}: {error}") from None


def neutral_input(text: str) -> Path | SourceSpec:
    """Say which file or source `load_neutral` reads."""
    return parse_source(text) if _saved_baseline(Path(text)) is None else Path(text)


def _saved_baseline(path: Path) -> bytes | None:
    """Read the file if it is a baseline. A download may have any name, so its first bytes count too."""
    named_so = path.suffix.lower() == ".baseline"
    try:
        if not (named_so or path.is_file()):
            return None
        with path.open("rb") as file:
            start = file.read(10)
            if not (named_so or start[4:] == b'\0\0\0\0{"'):
                return None
            return start + file.read(MAX_BASELINE_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def _frames(source: Source) -> Iterator[Frame]:
    """Yield all that can be read of a recording, or the first seconds from a camera."""
    first_s, unreadable = None, []
    for frame in source:
        first_s = frame.time_s if first_s is None else first_s
        if source.info.live and frame.time_s - first_s > CAMERA_NEUTRAL_S:
            break
        if isinstance(frame, Frame):
            yield frame
        else:
            unreadable.append(frame.error)
    if unreadable:
        _log.warning("--neutral goes without %d unreadable frames. %s", len(unreadable), unreadable[0])
