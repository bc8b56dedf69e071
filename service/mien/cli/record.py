"""`mien record`: any source as an RGB-D folder, or as a guided set of labelled takes."""

import gc
import math
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from threading import Event
from typing import Annotated

import typer
from rich.console import Console

from mien.cli import guide
from mien.cli.guide import Prompt
from mien.cli.interruption import stop_request
from mien.cli.report import EXIT_INTERRUPTED, EXIT_SKIPPED_FRAMES, MAX_ERRORS_SHOWN
from mien.protocol.text import printable
from mien_models.vocabulary import EXPRESSIONS
from mien_sensors.errors import InputError
from mien_sensors.frame import BadFrame, Frame
from mien_sensors.recordings.recorder import Recorder
from mien_sensors.recordings.rgbd.writer import require_unused
from mien_sensors.source import Source
from mien_sensors.spec import SourceSpec, parse_source


def record(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A camera or a recording.")],
    output: Annotated[
        Path,
        typer.Option("-o", "--output", metavar="DIR", help="A new folder, or the root of a labelled set."),
    ],
    seconds: Annotated[
        float | None,
        typer.Option(min=0.1, help="How long to record; with --guided, how long to hold each expression."),
    ] = None,
    guided: Annotated[bool, typer.Option("--guided", help="Prompt for each expression in turn.")] = False,
    label: Annotated[
        list[str] | None,
        typer.Option(help="Save as DIR/SUBJECT/LABEL/takeNN. With --guided, repeat it for each expression."),
    ] = None,
    subject: Annotated[str | None, typer.Option(help="Who is recorded.", show_default="me")] = None,
    takes: Annotated[int, typer.Option(min=1, max=100, help="With --guided, how many rounds.")] = 1,
) -> None:
    """Save a source with its timestamps, until it ends or Ctrl-C. Nothing is ever overwritten.

    Exits with 2 for bad input, and with 3 if some frames couldn't be read.
    """
    spec = parse_source(source)
    labels = label or (list(EXPRESSIONS) if guided else [])
    if not guided and (len(labels) > 1 or takes > 1):
        raise InputError("several labels or takes need --guided, which says when each begins")
    if subject is not None and not labels:
        raise InputError("--subject needs --label or --guided")
    subject = "me" if subject is None else subject
    guide.require_folder_name(subject, "--subject")
    for name in labels:
        guide.require_folder_name(name, "--label")
    if not labels:
        require_unused(output)
    if spec.driver and spec.driver.two_viewpoints:
        # Numba loads slowly, and other cameras don't need it.
        from mien_sensors.recordings.rgbd import registration

        registration.warm_up()
        gc.freeze()  # collecting among Numba's objects would hold up frames, and the exit

    with stop_request(graceful=True) as stop, spec.open(stop) as opened:
        for note in opened.info.notes:
            _say(note)
        # The demo starts again as often as needed, so that the prompts can be rehearsed without a camera.
        with closing(_frames(spec, opened, repeat=guided and spec.kind == "demo")) as frames:
            sitting = _Sitting(opened, takewhile(lambda _: not stop.is_set(), frames), stop)
            if guided:
                sitting.guided(output, subject, labels * takes, seconds or guide.HOLD_S)
            else:
                folder = guide.next_take(output, subject, labels[0]) if labels else output
                ending = " Ctrl-C stops." if spec.live else ""
                sitting.take(folder, [Prompt(f"Recording {spec.description}.{ending}", seconds or math.inf)])
    # Ctrl-C is how a camera's recording usually ends. Anything else that it stops is incomplete.
    if stop.is_set() and (guided or not spec.live):
        raise typer.Exit(EXIT_INTERRUPTED)
    if sitting.unreadable:
        raise typer.Exit(EXIT_SKIPPED_FRAMES)


class _Sitting:
    """Records takes from one open source. Prompts follow the frames' times, so every take has them alike."""

    def __init__(self, source: Source, frames: Iterator[Frame | BadFrame], stop: Event) -> None:
        self.unreadable = 0
        self._info = source.info
        self._frames = frames
        self._stop = stop

    def guided(self, root: Path, subject: str, labels: Sequence[str], hold_s: float) -> None:
        if not self._info.live:
            _say("A recording can't follow prompts: each label is right only if it kept to their timing.")
        for number, label in enumerate(labels, 1):
            _say(f"Take {number} of {len(labels)}. Get ready for {guide.instruction(label)}", "bold")
            if self._info.live:
                self._let_pass(guide.LEAD_IN_S)
            folder = guide.next_take(root, subject, label)
            if not self.take(folder, guide.prompts(label, hold_s)):
                if folder.exists():
                    _say(f"{folder} is cut short. Delete it before training if it lacks the expression.")
                if self._stop.is_set():
                    return
                raise InputError(f"{self._info.description} ended after {number - 1} of {len(labels)} takes")
        # Adapting is to one person, and can't add a class.
        data = f"{root / subject} --adapt" if set(labels) <= set(EXPRESSIONS) else root
        _say(f"Done. To learn from these takes: mien train {data} -o mine.mien")

    def take(self, folder: Path, prompts: Sequence[Prompt]) -> bool:
        """Record one take, and return whether the source lasted through every prompt."""
        recorder, due_s = Recorder(folder, self._info), 0.0
        try:
            with recorder:
                for prompt in prompts:
                    due_s += prompt.duration_s
                    if not self._record_until(recorder, due_s, prompt.text):
                        return False
            return True
        finally:
            if recorder.saved:
                _say(
                    f"Saved {recorder.saved} frames ({recorder.duration_s:.1f} s) in {folder}; "
                    f"dropped: {recorder.dropped}, unreadable: {recorder.unreadable}"
                )

    def _record_until(self, recorder: Recorder, due_s: float, prompt: str) -> bool:
        if not self._stop.is_set():
            _say(prompt)
        for frame in self._frames:
            recorder.add(frame)
            if isinstance(frame, BadFrame):
                self.unreadable += 1
                if self.unreadable <= MAX_ERRORS_SHOWN:
                    _say(f"Frame {frame.index} is skipped: {frame.error}")
            if recorder.duration_s > due_s - 0.5 / self._info.fps:
                return True
        return False

    def _let_pass(self, duration_s: float) -> None:
        start_s = math.inf
        for frame in self._frames:
            start_s = min(start_s, frame.time_s)
            if frame.time_s - start_s >= duration_s:
                return


def _frames(spec: SourceSpec, opened: Source, repeat: bool) -> Generator[Frame | BadFrame, None, None]:
    for frame in opened:
        yield frame
    while repeat:
        with spec.open() as again:
            for following in again:
                frame = replace(following, index=frame.index + 1, time_s=frame.time_s + 1 / again.info.fps)
                yield frame


def _say(text: str, style: str | None = None) -> None:
    Console(stderr=True).out(printable(text), style=style, highlight=False)
