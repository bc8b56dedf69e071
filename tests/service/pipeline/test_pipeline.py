"""A pipeline with a real worker, in this process, where its time limits can be shortened."""

import asyncio
from dataclasses import replace

import pytest

from mien.models.catalogue import model_file
from mien.neutral import load_neutral
from mien.pipeline import pipeline as pipeline_module
from mien.pipeline.commands import AnalysisOptions
from mien.pipeline.pipeline import Pipeline, PipelineOptions
from mien.protocol import ingest as ingest_format
from mien.protocol.refusal import Refusal
from mien_models.card import DEFAULT_MODEL_PATH
from mien_models.measure.baseline import baseline_to_bytes
from mien_sensors.spec import parse_source
from tests.server import START_WITHIN_S, wait_for
from tests.service.recordings import demo_frames, save


class Running:
    """Runs a pipeline's event loop only while a test waits for something."""

    def __init__(self, pipeline, runner):
        self.pipeline, self.run, self.messages = pipeline, runner.run, []
        pipeline.sinks.append(self.messages.append)

    def last(self, type):
        return next(message for message in reversed(self.messages) if message["type"] == type)


@pytest.fixture(scope="module")
def face():
    return replace(demo_frames(1)[0], color=None)


@pytest.fixture(scope="module")
def running(tmp_path_factory, face):
    frames = (replace(face, time_s=index / 5) for index in range(20))
    sources = {"rest": parse_source(str(save(tmp_path_factory.mktemp("rest") / "take", frames)))}
    model = model_file("default", DEFAULT_MODEL_PATH)

    async def make():
        return Pipeline(PipelineOptions(sources, {}, False, AnalysisOptions(None, 4, False), model, 1, 4))

    with asyncio.Runner() as runner:
        pipeline = runner.run(make())
        running, context = Running(pipeline, runner), pipeline.running()
        runner.run(context.__aenter__())
        try:
            ended = asyncio.to_thread(
                wait_for, lambda: pipeline.streams()[0].state == "ended", START_WITHIN_S
            )
            runner.run(ended)
            yield running
        finally:
            runner.run(context.__aexit__(None, None, None))


def test_an_ended_stream_gives_its_learned_baseline_and_pins_a_loaded_one_to_no_face_of_the_past(running):
    def baseline(action, face=None, data=b""):
        return running.run(running.pipeline.baseline("rest", action, face, data))

    learned, other = baseline("download"), baseline_to_bytes(load_neutral("demo@90:91", "depth"))
    with pytest.raises(Refusal, match="face 0 is not in view"):
        baseline("load", 0, other)
    with pytest.raises(Refusal, match="not a usable"):
        baseline("load", None, other[:-1])
    assert baseline("download") == learned
    baseline("load", None, other)
    assert baseline("download") == other
    with pytest.raises(Refusal, match="face 0 is not in view"):
        baseline("download", 0)


def test_a_capture_that_timed_out_pins_nothing_when_the_frames_return(running, face, monkeypatch):
    monkeypatch.setattr(pipeline_module, "BASELINE_WITHIN_S", 0.1)

    async def pause_during_a_capture():
        async with running.pipeline.producer("pushed") as producer:
            await producer.push(ingest_format.encode(face, 1e9))
            with pytest.raises(Refusal, match="frames have stopped"):
                await running.pipeline.baseline("pushed", "capture", None, b"")
            for index in range(1, 10):
                await producer.push(ingest_format.encode(face, 1e9 + index / 10))

    running.run(pause_during_a_capture())
    assert not running.last("frame")["faces"][0]["pinned"]


def test_a_model_that_a_worker_cannot_load_is_named_nowhere(running, tmp_path):
    pool = running.pipeline.pool
    with pytest.raises(Refusal, match=r"^gone can't be read"):
        running.run(pool.swap(replace(pool.model, name="gone", path=tmp_path / "gone.mien")))
    assert pool.model.name == pool.least_busy().model.name == "default"
    assert {message["model"] for message in running.messages if "model" in message} == {"default"}
