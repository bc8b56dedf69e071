import csv

import numpy as np

from mien_models.simulation import demo
from mien_models.simulation.render import render
from mien_models.vocabulary import EXPRESSIONS
from mien_sensors.recordings.demo import DEMO_FOLDER, DemoRecording


def test_the_demo_is_small_and_shows_every_expression_with_a_smile_first():
    assert sum(path.stat().st_size for path in DEMO_FOLDER.iterdir()) <= 5_000_000
    with (DEMO_FOLDER / "truth.csv").open() as file, DemoRecording() as recording:
        labels = [row["expression"] for row in csv.DictReader(file)]
        assert len(labels) == recording.info.frame_count
    assert set(labels) == set(EXPRESSIONS) and labels[:61] == ["neutral"] * 60 + ["happiness"]


def test_the_demo_is_nobodys_face_and_is_what_its_command_makes(assets):
    person = demo.demo_person(assets)
    likeness = person.likeness
    assert len(likeness.portraits) >= 8 and likeness.shares.max() <= 1 / 8
    assert {portrait.split for portrait in likeness.portraits + likeness.smilers} == {"test"}
    (made,) = render(person, demo.demo_script(person), demo.CONDITIONS, [0])
    with DemoRecording() as recording:
        shipped = next(iter(recording))
    assert np.abs(shipped.color.pixels.astype(int) - made.color.pixels).mean() < 3
