"""`--neutral [NAME=]SOURCE`: a saved baseline, or any source that shows the person at rest."""

from collections.abc import Iterator
from pathlib import Path

from mien_models.analyzer import baseline_from_frames
from mien_models.measure.baseline import MAX_BASELINE_BYTES, Baseline, baseline_from_bytes
from mien_models.vocabulary import Use
from mien_sensors.errors import InputError, SourceError
from mien_sensors.frame import Frame
from mien_sensors.source import Source, SourceInfo
from mien_sensors.spec import parse_source

CAMERA_NEUTRAL_S = 3.0


def load_neutral(text: str, use: Use | None) -> Baseline:
    if (saved := _saved_baseline(Path(text))) is not None:
        return baseline_from_bytes(saved, text)
    spec = parse_source(text)
    with spec.open() as source:
        check_inputs(source.info, use)
        try:
            return baseline_from_frames(_frames(source), use)
        except SourceError:
            raise
        except InputError as error:
            raise InputError(f"--neutral {spec.description}: {error}") from None


def check_inputs(info: SourceInfo, use: Use | None, neutral: Baseline | None = None) -> None:
    """Refuses a `--use` or a `--neutral` that this source would silently ignore."""
    present = [name for name, has in (("depth", info.has_depth), ("color", info.has_color)) if has]
    used = present if use is None else ["depth", "color"] if use == "both" else [use]
    if lacking := set(used).difference(present):
        raise InputError(f"{info.description} has no {lacking.pop()} images. Leave out --use {use}.")
    if neutral and neutral.values.keys().isdisjoint(used):
        raise InputError(
            f"{info.description} is analysed from {used[0]}, and --neutral shows no face in {used[0]}. "
            "Take the neutral face with the same kind of camera."
        )


def _saved_baseline(path: Path) -> bytes | None:
    """A download may have any name, so the opening brace of a safetensors header counts too."""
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
    """All that can be read of a recording, or the first seconds from a camera."""
    first_s = None
    for frame in source:
        first_s = frame.time_s if first_s is None else first_s
        if source.info.live and frame.time_s - first_s > CAMERA_NEUTRAL_S:
            return
        if isinstance(frame, Frame):
            yield frame
