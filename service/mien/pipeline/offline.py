"""Every frame of some sources, in order and in this process: the core of `mien analyze`."""

import time
from collections.abc import Generator, Iterable, Sequence
from os import PathLike, fspath
from pathlib import Path

from mien.pipeline.neutral import check_inputs, load_neutral
from mien.protocol.messages import FrameMessage, frame_message, new_run
from mien.protocol.naming import assign_neutrals, name_sources
from mien.session import Analysed
from mien_models.analyzer import Analyzer
from mien_models.model import load_model
from mien_models.vocabulary import Use
from mien_sensors.errors import InputError
from mien_sensors.frame import BadFrame, Frame
from mien_sensors.source import Source

Location = str | PathLike[str]


class Analysis:
    """Making one checks all that can be checked, so that a bad last source doesn't waste the first."""

    def __init__(
        self,
        sources: Iterable[str],
        *,
        model: Path | None,
        use: Use | None,
        neutrals: Iterable[str],
        stills: bool,
        max_faces: int,
        aus_only: bool,
    ) -> None:
        self.sources = name_sources(sources)
        self.live = any(spec.live for spec in self.sources.values())
        if self.live and len(self.sources) > 1:
            raise InputError(
                "A camera never ends, so it is analysed alone. `mien serve` takes several at once."
            )
        neutral_sources = assign_neutrals(neutrals, self.sources)
        self._use, self._stills, self._max_faces, self._aus_only = use, stills, max_faces, aus_only
        self.model = load_model(model)
        self._model_name = "default" if model is None else model.stem
        self.classes = () if aus_only else self.model.classes
        self._baselines = {stream: load_neutral(text, use) for stream, text in neutral_sources.items()}
        self.frame_counts = [] if self.live else [self._count(stream) for stream in self.sources]

    def frames(self, stream: str, source: Source) -> Generator[Analysed]:
        """`source` is that stream's, already entered."""
        check_inputs(source.info, self._use, self._baselines.get(stream))
        analyzer = Analyzer(self.model, self._use, self._stills, self._max_faces, self._baselines.get(stream))
        run, seq, sequence = new_run(), 0, None
        for frame in source:
            arrived_at, started_s = time.time(), time.perf_counter()
            faces = []
            if isinstance(frame, Frame):
                if sequence is not None and frame.sequence != sequence:
                    run, seq = new_run(), 0
                sequence = frame.sequence
                try:
                    faces = analyzer.step(frame)
                except Exception as error:  # one frame must not cost hours of work, or what a camera saw
                    frame = BadFrame(frame.index, frame.time_s, f"The analysis failed: {error!r}", frame.file)
            message = frame_message(
                frame,
                faces,
                stream=stream,
                seq=seq,
                run=run,
                model=self._model_name,
                arrived_at=arrived_at,
                latency_ms=1000 * (time.perf_counter() - started_s),
                aus_only=self._aus_only,
            )
            yield Analysed(frame, faces, analyzer.views, message)
            seq += 1

    def _count(self, stream: str) -> int | None:
        with self.sources[stream].open() as source:
            check_inputs(source.info, self._use, self._baselines.get(stream))
            return source.info.frame_count


def analyze(
    *sources: Location,
    model: Location | None = None,
    use: Use | None = None,
    neutral: Location | Sequence[Location] = (),
    stills: bool = False,
    max_faces: int = 4,
    aus_only: bool = False,
) -> Generator[FrameMessage]:
    """The frame message of every frame of each source in turn. The options are those of `mien analyze`.

    Bad input raises `InputError`. A frame that can't be read has an `error`, and None for `faces`.
    """
    if not sources:
        raise InputError("Name a source to analyse, such as 'demo'.")
    if use not in (None, "depth", "color", "both"):
        raise InputError(f"use={use!r}: expected 'depth', 'color' or 'both'.")
    if max_faces < 1:
        raise InputError(f"max_faces={max_faces}: expected 1 or more.")
    analysis = Analysis(
        [fspath(source) for source in sources],
        model=None if model is None else Path(model),
        use=use,
        neutrals=[fspath(one) for one in ([neutral] if isinstance(neutral, str | PathLike) else neutral)],
        stills=stills,
        max_faces=max_faces,
        aus_only=aus_only,
    )

    def messages() -> Generator[FrameMessage]:
        for stream, spec in analysis.sources.items():
            with spec.open() as source:
                for analysed in analysis.frames(stream, source):
                    yield analysed.message

    return messages()
