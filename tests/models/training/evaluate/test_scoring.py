import pytest

from mien_models.maths.hmm.loop import APEX, ONSET, REST
from mien_models.model import load_model
from mien_models.training.data.datasets.coding import COLUMN_OF_AU, Coding
from mien_models.training.data.take import Take
from mien_models.training.evaluate.metrics import action_figures, expression_figures
from mien_models.training.evaluate.scoring import score
from mien_models.vocabulary import AUS
from tests.models.training.takes import face, faceless, scored


def test_a_missed_face_is_wrong_and_an_unreadable_frame_is_left_out():
    coding = Coding.blank(range(4))
    coding.present[:, COLUMN_OF_AU[12]] = 1
    smile = action_figures([scored([face(smile=1), None, None, None], coding=coding, bad=[2, 3])]).aus["AU12"]
    assert (smile.frames, smile.false_negative_rate) == (2, 0.5)
    figures = expression_figures([scored([None] * 3, "neutral"), scored([face()] * 3, "neutral")])
    assert (figures.accuracy, figures.no_face) == (0.5, {"neutral": 1})


def test_a_take_is_judged_at_its_peak_and_not_by_a_flicker():
    rest = [face()] * 20
    assert scored(rest + [face(0.9)] * 5 + rest).posterior["wink"] == pytest.approx(0.9)
    assert scored([*rest, face(1.0), *rest]).answer == "neutral"


def test_delay_counts_from_the_apex_and_ignores_false_alarms():
    coding = Coding.blank(range(8))
    coding.phases[:] = [REST, REST, ONSET, ONSET, APEX, APEX, APEX, APEX]
    faces = [face(wink) for wink in (1, 0, 0, 0, 0, 0, 1, 1)]
    takes = [scored(faces, "wink", coding), scored([face()] * 8, "wink", coding), scored(faces[1:], "wink")]
    figures = expression_figures(takes)
    delays = [
        (delay.since, delay.takes, delay.detected, round(delay.median_s, 6)) for delay in figures.delays
    ]
    assert delays == [("apex", 2, 1, 0.2), ("start", 1, 1, 0.5)]
    assert (figures.apex_frame_accuracy, figures.rest_frame_accuracy) == (0.25, 0.75)


def test_a_missed_face_counts_against_no_au_that_the_take_never_shows():
    coding = Coding.blank(range(4))
    coding.present[:, COLUMN_OF_AU[12]] = coding.present[:, COLUMN_OF_AU[5]] = 1
    figures = action_figures([scored([face(smile=1)] * 3 + [None], coding=coding)])
    assert list(figures.aus) == ["AU12"]
    assert figures.mean_f1 == pytest.approx(6 / 7)


@pytest.mark.parametrize("name", ["depth", "color"])
def test_a_take_without_any_face_is_wrong_about_all_that_its_input_sees(name):
    model, coding = load_model(), Coding.blank(range(3))
    coding.present[:] = 1
    figures = action_figures([score(Take(faceless(3, offered=(name,)), "ann", None, coding), model)])
    assert tuple(figures.aus) == tuple(au for au in AUS if au not in model.card.unseen_aus[name])
    assert figures.mean_f1 == 0
