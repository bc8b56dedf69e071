"""Makes the `demo` recording: `python -m mien_models.simulation.demo`, with MIEN_DATA set."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from mien_models.maths.pose import Pose
from mien_models.simulation.acting import motion
from mien_models.simulation.acting.script import Script
from mien_models.simulation.acting.stage import Act, Stage
from mien_models.simulation.assets import DEFAULT_DATA, Assets, load_assets
from mien_models.simulation.conditions import Conditions, Light, Video
from mien_models.simulation.people.body import Style
from mien_models.simulation.people.controls import vector
from mien_models.simulation.people.likeness import Likeness
from mien_models.simulation.person import Person, make_person
from mien_models.simulation.render import render
from mien_models.simulation.truth import write_truth
from mien_sensors.recordings.demo import DEMO_FOLDER, write_demo

SEED = 0
FPS = 30
CONDITIONS = Conditions(
    video=Video(blur_px=0.3, noise=0.6, saturation=1.08, finest_face_px=400),
    light=Light((-0.4, -0.4, -0.82), contrast=0.3, exposure=1.14),
    distance_mm=450,
    offset_mm=(0, 4),
    wall_mm=None,
    plain_room=True,
    size_px=(400, 300),
    seed=SEED,
)
_OPENING_S, _ONSET_S, _HOLD_S, _OFFSET_S, _REST_S = 2.0, 0.5, 1.4, 0.6, 1.0
_APEXES = {
    "happiness": {"AU12": 0.95, "AU06": 0.65, "upper_lip": 0.55, "lower_lip": 0.6, "jaw": 0.06},
    "surprise": {"AU01": 0.95, "AU02": 0.95, "AU05": 0.7, "jaw": 0.52, "lower_lip": 0.3, "upper_lip": 0.15},
    "sadness": {"AU01": 0.95, "AU04": 0.45, "AU15": 0.85, "AU17": 0.55},
    "anger": {"AU04": 1.05, "AU07": 0.75, "AU24": 0.8, "AU23": 0.4, "AU17": 0.35},
    "fear": {
        "AU01": 0.95,
        "AU02": 0.45,
        "AU04": 0.5,
        "AU05": 0.8,
        "AU20": 0.9,
        "jaw": 0.14,
        "lower_lip": 0.8,
    },
    "disgust": {"AU09": 0.9, "AU10": 0.65, "AU17": 0.5, "AU04": 0.4, "AU07": 0.4},
}


def demo_person(assets: Assets) -> Person:
    """Make the demo's face: a blend of all the photographs that training never sees."""
    likeness = Likeness.of_everyone(assets.portraits, "test")
    style = Style(hair_thickness_mm=13, hairline_mm=50)
    return make_person(assets, SEED, "test", style=style, likeness=likeness, individuality=0.25)


def demo_script(person: Person) -> Script:
    """Script the demo: rest, then each expression in turn, ending as it began."""
    each_s = _ONSET_S + _HOLD_S + _OFFSET_S + _REST_S
    duration_s = _OPENING_S + len(_APEXES) * each_s
    stage = Stage(np.random.default_rng(SEED), duration_s, FPS)
    for place, (label, apex) in enumerate(_APEXES.items()):
        stage.play(Act(label, vector(apex), _OPENING_S + place * each_s, _ONSET_S, _HOLD_S, _OFFSET_S))
    # Whole numbers of swings bring the head back to where it began, so that the loop has no jump.
    swings = np.sin(2 * np.pi * stage.time_s[:, None] / duration_s * (3, 4, 2)) * (9, 3, 2.5)
    rotation = np.array([Pose(*angles).rotation() for angles in swings])
    position_mm = motion.NECK_MM - rotation @ motion.NECK_MM
    return replace(stage.script(person, 0, gaze_reach=0.08), rotation=rotation, position_mm=position_mm)


def build_demo(assets: Assets, folder: Path) -> None:
    """Render the demo, and write it with its truth to `folder`."""
    person = demo_person(assets)
    script = demo_script(person)
    write_demo(render(person, script, CONDITIONS), folder, FPS, color_crf=19)
    write_truth(folder, script, CONDITIONS)


if __name__ == "__main__":
    build_demo(load_assets(Path(os.environ.get("MIEN_DATA", DEFAULT_DATA))), DEMO_FOLDER)
