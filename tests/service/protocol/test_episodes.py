import numpy as np
import pytest

from mien.protocol.episodes import EpisodeTracker
from mien_models.vocabulary import EXPRESSIONS
from tests.service.made_up import face, message, paper_face


def events_of(messages, tracker=None):
    tracker = tracker or EpisodeTracker()
    return [event for one in messages for event in tracker.update(one)]


def smiling(probabilities, fps=30):
    return [message(n, face(probability=float(p)), fps=fps) for n, p in enumerate(probabilities)]


@pytest.mark.parametrize("fps", [15, 30, 60])
def test_a_smile_has_the_same_times_at_any_frame_rate(fps):
    curve = np.interp(np.arange(4 * fps) / fps, [0, 1, 2, 3], [0, 0, 1, 0])
    start, end = events_of(smiling(curve, fps))
    assert (start["event"], start["class"], start["end"], start["reason"]) == (
        "start",
        "happiness",
        None,
        None,
    )
    assert (end["event"], end["id"], end["reason"], end["peak"]) == ("end", start["id"], "ended", 1.0)
    assert [end["start"], end["apex"], end["end"]] == pytest.approx([1.65, 2.0, 2.65], abs=1.01 / fps)


def test_flicker_neither_makes_nor_splits_an_episode():
    assert events_of(smiling([0, 0.99, 0.99, 0] * 20)) == []
    wavering = [0.9] * 10 + [0.4, 0.7] * 20 + [0.1] * 4 + [0.9] * 10 + [0.0] * 10
    assert [event["event"] for event in events_of(smiling(wavering))] == ["start", "end"]


@pytest.mark.parametrize("shows", ["happiness", "grin"])
def test_the_apex_is_the_strongest_frame_and_not_the_first_certain_one_or_a_blink(shows):
    strengths = [1, 2, 3, 4, 4.5, 4, 3, 3, 3, 3]
    faces = [
        face(shows=shows, probability=1.0, intensity={"AU12": strength, "AU06": None, "AU45": 5 * (n == 7)})
        for n, strength in enumerate(strengths)
    ]
    tracker = EpisodeTracker()
    events_of([message(n, one) for n, one in enumerate(faces)], tracker)
    assert tracker.open[0]["apex"] == pytest.approx(4 / 30, abs=1e-5)


def test_among_equally_strong_frames_the_apex_is_in_the_apex_phase():
    onset = [message(n, face(probability=1.0, phase="onset")) for n in range(10)]
    tracker = EpisodeTracker()
    events_of([*onset, message(10, face(probability=0.9))], tracker)
    assert (tracker.open[0]["apex"], tracker.open[0]["peak"]) == (pytest.approx(10 / 30, abs=1e-5), 1.0)


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        ([message(n) for n in range(10, 30)], "face_lost"),
        ([message(10, face(), model="other")], "model_changed"),
        ([message(10, face(), run="r2")], "source_ended"),
        ([message(10, error="failed"), message(11, face(), run="r2")], "source_lost"),
    ],
)
def test_reasons(after, reason):
    _, end = events_of(smiling([0.9] * 10) + after)
    assert (end["reason"], end["end"], end["run"]) == (reason, 0.3, "r1")


def test_a_bad_frame_or_a_missed_face_ends_nothing():
    frames = smiling([0.9] * 30)
    frames[12], frames[20] = message(12, error="damaged"), message(20)
    assert len(events_of(frames)) == 1


def test_aus_only_has_no_episodes():
    assert events_of(message(n, face(), aus_only=True) for n in range(30)) == []


def test_every_start_gets_one_end_and_a_face_shows_one_thing_at_a_time():
    rng, tracker, events, index = np.random.default_rng(1), EpisodeTracker(), [], 0
    for _ in range(300):
        ids = rng.permutation(3)[: rng.integers(4)].tolist()
        faces = [face(n, str(rng.choice(EXPRESSIONS[1:])), rng.random()) for n in ids]
        run = f"r{index // 500}"
        for _ in range(rng.integers(1, 15)):
            events += tracker.update(message(index, *faces, run=run))
            index += 1
    showing, ids = {}, set()
    for event in events + tracker.close("source_lost"):
        if event["event"] == "start":
            assert event["face"] not in showing and event["id"] not in ids
            showing[event["face"]] = event["id"]
            ids.add(event["id"])
        else:
            assert showing.pop(event["face"]) == event["id"]
            assert event["start"] <= event["apex"] <= event["end"]
    assert not showing and len(ids) > 50


@pytest.mark.parametrize(("other", "starts"), [("neutral", 1), ("sadness", 0)])
def test_a_paper_model_has_episodes_only_if_it_can_tell_rest(other, starts):
    tracker, shown = EpisodeTracker(), paper_face(expression={other: 0.1, "happiness": 0.9})
    assert sum(len(tracker.update(message(index, shown))) for index in range(10)) == starts
