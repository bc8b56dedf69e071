import numpy as np
import pytest

from mien_models.maths.pose import Pose
from mien_models.simulation import scripts
from mien_models.simulation.acting.script import PARTED_GAP_MM
from mien_models.simulation.person import make_person
from mien_models.vocabulary import AUS, EXPRESSIONS
from tests.models.simulation.looking_up import column


@pytest.mark.parametrize(
    "make",
    [
        lambda person, fps: scripts.take(person, "happiness", fps=fps, speaking=True),
        lambda person, fps: scripts.single_au(person, "AU04", fps=fps),
        lambda person, fps: scripts.speech(person, fps=fps),
        lambda person, fps: scripts.mixed(person, fps=fps, duration_s=30),
    ],
)
def test_the_frame_rate_only_samples_a_script(person, make):
    slow, fast = make(person, 15), make(person, 60)
    np.testing.assert_allclose(slow.controls, fast.controls[::4], atol=1e-4)
    np.testing.assert_allclose(slow.rotation, fast.rotation[::4], atol=1e-9)
    assert (slow.labels, slow.phases) == (fast.labels[::4], fast.phases[::4])


def test_a_take_passes_through_its_phases_and_holds_as_long_as_asked(person):
    script = scripts.take(person, "happiness", hold_s=60)
    phases = np.array(script.phases)
    changes = phases[np.flatnonzero(phases[1:] != phases[:-1]) + 1]
    assert changes.tolist() == ["onset", "apex", "offset", "neutral"]
    assert (phases == "apex").sum() == pytest.approx(1800, abs=1)
    np.testing.assert_allclose(script.strength[phases == "apex"], 1, atol=1e-5)
    assert {label for label, phase in zip(script.labels, phases, strict=True) if phase != "neutral"} == {
        "happiness"
    }
    assert column(script.aus, "AU12")[phases == "neutral"].max() < 1


@pytest.mark.parametrize("seed", range(4))
def test_labels_obey_facs_and_tell_the_truth_about_the_mesh(assets, seed):
    person = make_person(assets, seed)
    script = scripts.shuffle(person, frames=500)
    present = script.present
    assert present.any(axis=0).all() and set(script.labels) == {*EXPRESSIONS, None}
    for one, other in (("AU05", "AU45"), ("AU24", "AU25"), ("AU26", "AU27")):
        assert not (column(present, one) & column(present, other)).any()

    marks = np.array([person.vertices_mm(row)[assets.model.landmarks, 1] for row in script.controls])
    gap_mm = (marks[:, [67, 66, 65]] - marks[:, [61, 62, 63]]).mean(axis=1)
    clear = np.abs(gap_mm - PARTED_GAP_MM) > 0.25
    np.testing.assert_array_equal(column(present, "AU25")[clear], gap_mm[clear] > PARTED_GAP_MM)
    assert gap_mm.min() > -0.1
    opening_mm = (marks[:, [41, 40, 47, 46]] - marks[:, [37, 38, 43, 44]]).mean(axis=1)
    assert np.abs(opening_mm[column(script.aus, "AU45") == 5]).max() < 0.6
    assert opening_mm[column(script.aus, "AU45") == 0].min() > 1.4


def test_each_au_can_be_shown_alone(person):
    for au in AUS:
        script = scripts.single_au(person, au, hold_s=2)
        shown = {
            name for name, share in zip(AUS, script.present[60:85].mean(axis=0), strict=True) if share > 0.9
        }
        assert au in shown and shown <= {au, "AU25"}


def test_a_shuffle_opens_at_rest_and_turns_its_head_smoothly(person):
    script = scripts.shuffle(person, frames=300)
    assert not script.present[: scripts.OPENING_REST_FRAMES, : AUS.index("AU25")].any()
    others = [scripts.shuffle(person, seed, frames=36) for seed in range(40)]
    yaw = np.array([[Pose.of(rotation).yaw for rotation in other.rotation] for other in others])
    assert np.abs(yaw[:, 0]).max() < 36 and np.abs(np.diff(yaw)).max() < 8
    assert 2 <= (np.abs(yaw[:, -1]) > 38).sum() <= 12
    smile = column(script.aus, "AU12")
    assert abs(np.corrcoef(smile[1:], smile[:-1])[0, 1]) < 0.2


def test_speech_moves_the_lips_and_stays_neutral(person):
    script = scripts.speech(person, duration_s=30)
    assert set(script.labels) == {"neutral"}
    assert 0.4 < column(script.present, "AU25")[script.speaking].mean() < 0.97


def test_an_angry_speaker_opens_pressed_lips(person):
    quiet, talking = (
        [scripts.take(person, "anger", seed, speaking=way) for seed in range(8)] for way in (False, True)
    )
    assert sum(column(take.present, "AU24").any() for take in quiet) >= 3
    for take in talking:
        assert column(take.present, "AU25")[np.array(take.phases) == "apex"].mean() > 0.4


def test_the_cheeks_trail_a_smile(person):
    takes = [scripts.take(person, "happiness", seed, fps=120) for seed in range(30)]
    halfway = [
        [(curve > curve.max() / 2).argmax() for curve in (column(take.aus, "AU12"), column(take.aus, "AU06"))]
        for take in takes
        if column(take.present, "AU06").any()
    ]
    assert np.diff(halfway).mean() > 3
