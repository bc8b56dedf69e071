"""A model with the `paper` profile, trained on simulated takes, on a server and in `analyze`."""

import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import mien
from mien.cli.main import app
from mien.neutral import load_neutral
from mien_models.maths.projection import Projection
from mien_models.measure.baseline import baseline_to_bytes
from mien_models.model import load_model, model_to_bytes
from mien_sensors.errors import InputError
from tests import needs
from tests.models.filming import recorded
from tests.server import Server
from tests.service.cli.test_serve import refusal
from tests.service.pipeline.children.test_stream_analysis import PUSHED, pushed_stream
from tests.service.recordings import demo_frames

LABELS = ("happiness", "surprise")


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output


def hedged(model):
    """With wide emissions. As trained, it is so sure that any two posteriors would round to the same."""
    paper = model.paper
    scale = 0.2 / float(max(hmm.emissions.means.std() for hmm in paper.hmms))

    def widened(mixtures):
        return replace(mixtures, means=scale * mixtures.means, variances=np.ones_like(mixtures.variances))

    hmms = tuple(replace(hmm, emissions=widened(hmm.emissions)) for hmm in paper.hmms)
    projection = Projection(scale * paper.projection.matrix, scale * paper.projection.offset)
    return replace(model, paper=replace(paper, projection=projection, hmms=hmms))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds `takes`, and `paper.mien` that was trained on them."""
    folder = tmp_path_factory.mktemp("paper")
    takes, model = folder / "takes", folder / "paper.mien"
    cast = ("--subjects", 1, "--frames", 20, "--use", "depth", *(f"--label={label}" for label in LABELS))
    run("simulate", "-o", takes, "--data", needs.data(), *cast)
    run("train", takes, "--profile", "paper", "-o", model, "--cache", folder / "cache", "-j", 1)
    model.write_bytes(model_to_bytes(hedged(load_model(model))))
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with Server("--no-demo", "--workers", 1, state_dir=folder / "state") as server:
        assert server.http.put("/v1/models/paper", content=(folder / "paper.mien").read_bytes()).is_success
        yield server


@pytest.fixture(scope="module")
def webcam_frame():
    return replace(demo_frames(1)[0], depth=None)


@pytest.fixture(scope="module")
def baseline():
    return baseline_to_bytes(load_neutral("demo@0:1", "depth"))


def activate(server, name):
    return server.http.post(f"/v1/models/{name}/activate")


def test_at_the_end_of_a_take_the_stream_and_analyze_agree_with_evaluate(folder, server):
    takes, model = folder / "takes", folder / "paper.mien"
    options = ("--model", model, "--allow-trained-subjects", "--cache", folder / "cache", "-j", 1)
    run("evaluate", takes, "-o", folder / "report", *options)
    evaluated = json.loads((folder / "report.json").read_bytes())["takes"]
    assert activate(server, "paper").is_success
    for take in evaluated:
        assert 0.001 < take["posterior"][take["label"]] < 0.999
        with pushed_stream(server) as show:
            streamed = [show(frame) for frame in recorded(takes / take["name"])]
        for messages in (streamed, list(mien.analyze(takes / take["name"], model=model))):
            (face,) = messages[-1]["faces"]
            assert face["expression"] == pytest.approx(take["posterior"], abs=1e-4)
            assert (face["phase"], face["aus"], face["evidence"]) == (None, {}, ["depth"])
    assert sorted(take["label"] for take in evaluated) == list(LABELS)


def test_a_stream_is_told_what_the_model_cannot_do(server, webcam_frame, baseline):
    assert activate(server, "paper").is_success
    with pushed_stream(server) as show:
        assert "depth" in show(webcam_frame)["error"]
        assert show(demo_frames(1)[0])["faces"]
        for response in (server.http.put(PUSHED, content=baseline), server.http.post(PUSHED)):
            assert response.status_code == 422 and "paper profile" in response.json()["error"]


def test_it_is_not_activated_under_a_stream_that_it_would_break(server, webcam_frame, baseline):
    assert activate(server, "default").is_success
    with pushed_stream(server) as show:
        show(webcam_frame)
        assert "pushed has no depth" in activate(server, "paper").json()["error"]
        assert show(webcam_frame)["model"] == "default"
    with pushed_stream(server) as show:
        assert server.http.put(PUSHED, content=baseline).is_success
        assert "pinned baseline" in activate(server, "paper").json()["error"]
        assert server.http.delete(PUSHED).is_success and activate(server, "paper").is_success
        assert show(demo_frames(1)[0])["model"] == "paper"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"aus_only": True}, "--aus-only"),
        ({"neutral": "demo@0:1"}, "--neutral"),
        ({"stills": True}, "--stills"),
        ({"use": "color"}, "--use color"),
        ({"use": "both"}, "--use both"),
    ],
)
def test_analyze_refuses_an_option_that_it_cannot_honour(folder, options, cause):
    with pytest.raises(InputError, match=f"paper profile.*{cause}"):
        mien.analyze("demo", model=folder / "paper.mien", **options)


def test_analyze_refuses_a_colour_source_and_writes_every_kind_of_file(folder, webcam_frame, tmp_path):
    cv2.imwrite(str(photo := tmp_path / "photo.png"), webcam_frame.color.pixels)
    with pytest.raises(InputError, match="has no depth images"):
        mien.analyze(photo, model=folder / "paper.mien")
    files = ("-o", tmp_path / "a.csv", "--plot", tmp_path / "a.svg", "--overlay", tmp_path / "a.mp4")
    run("analyze", "demo@60:66", "--model", folder / "paper.mien", *files)
    assert "surprise" in (tmp_path / "a.csv").read_text() and "surprise" in (tmp_path / "a.svg").read_text(
        "utf-8"
    )


def test_serve_exits_over_an_option_that_it_cannot_honour(folder, baseline, tmp_path):
    (saved := tmp_path / "me.baseline").write_bytes(baseline)
    for option in (["--aus-only"], ["--neutral", saved]):
        assert f"Leave out {option[0]}" in refusal(
            "--model", folder / "paper.mien", *option, state_dir=tmp_path
        )
