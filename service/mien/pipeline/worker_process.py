"""The worker process: analyses its streams in turn, one frame each, so that overload falls on all alike."""

import gc
import math
import threading
import time
from multiprocessing.connection import wait

from mien.pipeline.commands import (
    Alive,
    ChangeBaseline,
    Close,
    Command,
    Feed,
    ModelFile,
    Open,
    Prepare,
    Reply,
    Swap,
    Swapped,
    Watch,
)
from mien.pipeline.stream_analysis import StreamAnalysis
from mien.protocol.refusal import Refusal
from mien_models.analyzer import warm_up
from mien_models.model import Model, load_model
from mien_models.threads import use_one_core
from mien_sensors.errors import InputError
from mien_sensors.isolation import Link

HEARTBEAT_S = 1.0


def analyse(link: Link, model: ModelFile) -> None:
    gc.disable()  # Numba makes a great many lasting objects as it loads, and collecting them is slow
    use_one_core()
    worker = _Worker(link, model)
    gc.collect()
    gc.freeze()
    gc.enable()
    worker.run()


class _Worker:
    def __init__(self, link: Link, model: ModelFile) -> None:
        self._link = link
        self._model_name = model.name
        self._model = load_model(model.path)
        self._prepared: tuple[ModelFile, Model] | None = None
        self._streams: dict[str, StreamAnalysis] = {}
        try:
            warm_up(self._model)
        except InputError as error:
            raise InputError(f"{model.path}: {error}") from None

    def run(self) -> None:
        heartbeat_s = -math.inf
        while True:
            if time.monotonic() - heartbeat_s >= HEARTBEAT_S:
                heartbeat_s = time.monotonic()
                self._link.send(Alive())
            fed = {
                stream.reader.doorbell: stream
                for stream in self._streams.values()
                if stream.reader and not stream.reader.writer_gone
            }
            ready = wait([self._link.commands, *fed], HEARTBEAT_S)
            commands = []
            while self._link.commands in ready and self._link.commands.poll():
                commands.append(self._link.commands.recv())
            for doorbell, stream in fed.items():
                # A command comes after every frame that was written before it.
                if commands or doorbell in ready:
                    for event in stream.advance(self._model_name):
                        self._link.send(event)
            for call, command in commands:
                self._obey(call, command)
            for stream in self._streams.values():
                if reply := stream.finished_capture():
                    self._link.send(reply)

    def _obey(self, call: int, command: Command) -> None:
        outcome: bytes | Refusal | None = b""
        match command:
            case Open():
                self._streams[command.stream] = StreamAnalysis(command, self._model)
            case Feed():
                outcome = self._streams[command.stream].feed(command)
            case Watch():
                self._streams[command.stream].watched = command.watched
            case Close():
                self._streams.pop(command.stream).feed(Feed(command.stream, None))
            case ChangeBaseline():
                outcome = self._streams[command.stream].change_baseline(call, command)
            case Prepare():
                threading.Thread(target=self._prepare, args=(call, command.model), daemon=True).start()
                outcome = None
            case Swap():
                self._swap(command.model)
        if outcome is not None:
            self._link.send(Reply(call, outcome))

    def _prepare(self, call: int, model: ModelFile) -> None:
        try:
            self._prepared = model, load_model(model.path)
        except Exception as error:  # unanswered, the activation would wait for ever
            self._link.send(Reply(call, Refusal(422, str(error).replace(str(model.path), model.name))))
        else:
            self._link.send(Reply(call, b""))

    def _swap(self, model: ModelFile) -> None:
        prepared, self._prepared = self._prepared, None
        # A worker that was still starting has missed the preparation.
        self._model = prepared[1] if prepared and prepared[0] == model else load_model(model.path)
        self._model_name = model.name
        for stream in self._streams.values():
            stream.analyzer.set_model(self._model)
        self._link.send(Swapped(model))
