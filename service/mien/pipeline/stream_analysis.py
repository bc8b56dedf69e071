"""One stream inside a worker: its ring, its analyzer and its counters."""

import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass

from mien.fanout.rate_limit import RateLimit
from mien.pipeline.commands import ChangeBaseline, Feed, Open, Preview, Reply, TimedMessage
from mien.pipeline.neutral import check_inputs
from mien.pipeline.ring import Arrival, RingReader
from mien.protocol.messages import frame_message, new_run
from mien.protocol.preview import encode_preview
from mien.protocol.refusal import Refusal
from mien_models.analyzer import Analyzer
from mien_models.measure.baseline import (
    NoBaselineError,
    NoFaceError,
    SeveralFacesError,
    baseline_from_bytes,
    baseline_to_bytes,
)
from mien_models.model import Model
from mien_models.results import Face
from mien_sensors.errors import InputError
from mien_sensors.frame import BadFrame, Frame

PREVIEW_FPS = 15


@dataclass(frozen=True)
class _Capture:
    call: int
    run: str
    face: int


class StreamAnalysis:
    def __init__(self, opening: Open, model: Model) -> None:
        neutral = baseline_from_bytes(opening.baseline, "The baseline") if opening.baseline else None
        self.analyzer = Analyzer(
            model, opening.options.use, max_faces=opening.options.max_faces, neutral=neutral
        )
        self.reader: RingReader | None = None
        self.watched = False
        self._name = opening.stream
        self._options = opening.options
        self._neutral = neutral
        self._face_ids: list[int] = []
        self._capture: _Capture | None = None
        self._previews = RateLimit(PREVIEW_FPS)
        self._lap: int | None = None
        self._sequence: str | None = None
        self._failures = 0
        self._run, self._seq = new_run(), 0

    def feed(self, feed: Feed) -> bytes | Refusal:
        if self.reader:
            self.reader.close()
        self.reader = RingReader(feed.doorbell) if feed.doorbell else None
        self._lap, self._face_ids = None, []
        try:
            if feed.source:
                check_inputs(feed.source, self._options.use, self._neutral)
        except InputError as error:
            return Refusal(422, str(error))
        return b""

    def advance(self, model_name: str) -> Iterator[TimedMessage | Preview]:
        """Analyse the newest frame. Its message comes first, so that the preview adds no latency."""
        if not (self.reader and (taken := self.reader.take())):
            return
        arrival, skipped = taken
        started_s = time.perf_counter()
        reopened = arrival.lap != self._lap
        self._start_run_if_due(arrival)
        frame, faces = self._step(arrival.frame)
        message = frame_message(
            frame,
            faces,
            stream=self._name,
            seq=self._seq,
            run=self._run,
            model=model_name,
            arrived_at=arrival.unix_s,
            latency_ms=0.0,  # known only when it is published
            aus_only=self._options.aus_only,
        )
        self._seq += 1
        self._face_ids = [face.id for face in faces]
        yield TimedMessage(message, reopened, skipped, arrival.clock_s, started_s, time.perf_counter())
        if self.watched and isinstance(frame, Frame) and self._previews.admits(started_s):
            yield Preview(self._name, encode_preview(frame, faces, self.analyzer.views(), message["seq"]))

    def finished_capture(self) -> Reply | None:
        if self._capture is None or (self.analyzer.people.capturing and self.reader):
            return None
        capture, self._capture = self._capture, None
        if capture.run != self._run or capture.face not in self._face_ids:
            return Reply(capture.call, Refusal(409, "The face was lost during the capture. Try again."))
        return Reply(capture.call, baseline_to_bytes(self.analyzer.people.baseline(capture.face)))

    def change_baseline(self, call: int, change: ChangeBaseline) -> bytes | Refusal | None:
        """None means that a capture has begun, and `finished_capture` will answer."""
        if change.action == "capture" and (self._capture or not self.reader):
            return Refusal(
                409, "Another capture is under way." if self._capture else "No frames are arriving."
            )
        try:
            match change.action:
                case "download":
                    return baseline_to_bytes(self.analyzer.people.baseline(change.face))
                case "capture":
                    self.analyzer.people.capture_baseline(change.face)
                    face = next(iter(self._face_ids), -1) if change.face is None else change.face
                    self._capture = _Capture(call, self._run, face)
                    return None
                case "load":
                    self.analyzer.people.pin_baseline(
                        baseline_from_bytes(change.data, "The upload"), change.face
                    )
                case "forget":
                    self.analyzer.people.forget_baseline(change.face)
        except (NoFaceError, SeveralFacesError) as error:
            return Refusal(409, str(error))
        except NoBaselineError as error:
            return Refusal(404, str(error))
        except InputError as error:
            return Refusal(422, str(error))
        return b""

    def _start_run_if_due(self, arrival: Arrival) -> None:
        frame = arrival.frame
        sequence = frame.sequence if isinstance(frame, Frame) else self._sequence
        # One failure costs one frame. A second in a row suggests that the state is at fault.
        if (arrival.lap, sequence) != (self._lap, self._sequence) or self._failures == 2:
            self.analyzer.reset()
            self._run, self._seq = new_run(), 0
        self._lap, self._sequence = arrival.lap, sequence

    def _step(self, frame: Frame | BadFrame) -> tuple[Frame | BadFrame, list[Face]]:
        if isinstance(frame, BadFrame):
            return frame, []
        try:
            faces = self.analyzer.step(frame)
        except InputError as error:
            return BadFrame(frame.index, frame.time_s, str(error), frame.file), []
        except Exception as error:
            self._failures += 1
            cause = traceback.format_exception_only(error)[-1].strip()[:300]
            return BadFrame(frame.index, frame.time_s, f"The analysis failed: {cause}", frame.file), []
        self._failures = 0
        return frame, faces
