"""The simulated and photographed people that the default model learns from."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mien_models.maths.arrays import Float32
from mien_models.simulation import scripts
from mien_models.simulation.acting.script import Script
from mien_models.simulation.assets import load_assets
from mien_models.simulation.conditions import draw_conditions
from mien_models.simulation.person import make_person
from mien_models.simulation.render import render
from mien_models.threads import use_one_core
from mien_models.training.data.takes import Take, observe
from mien_models.vocabulary import EXPRESSIONS, NEUTRAL, Use
from mien_sensors.frame import Frame

_SHUFFLE_FRAMES = 36
_TAKE_FPS = 15


@dataclass(frozen=True, eq=False)
class Filmed:
    """A take with its truth, row by row."""

    take: Take
    subject: str
    labels: tuple[str | None, ...]
    strength: Float32  # of the expression, from 0 to 1
    phases: tuple[str, ...]
    intensities: Float32  # (rows, AUs), NaN where unknown
    rest_rows: int  # so many at the start show the face at rest


def film_shuffle(data: Path, seed: int, use: Use) -> Filmed:
    """One person, whose every frame is another expression: the most variety for the rendering time."""
    use_one_core()
    person = make_person(load_assets(data), seed)
    script = scripts.shuffle(person, seed, frames=_SHUFFLE_FRAMES)
    take = observe(map(_slowed, render(person, script, draw_conditions(seed, use))))
    return _filmed(take, person.name, script, scripts.OPENING_REST_FRAMES)


def film_expression(data: Path, seed: int, use: Use) -> Filmed:
    """One person going from rest to an expression and back, or talking."""
    use_one_core()
    person = make_person(load_assets(data), seed)
    name = EXPRESSIONS[seed % len(EXPRESSIONS)]
    speaking = np.random.default_rng(seed).random() < (0.7 if name == NEUTRAL else 0.1)
    script = scripts.take(person, name, seed, fps=_TAKE_FPS, rest_s=0.5, hold_s=0.8, speaking=speaking)
    take = observe(render(person, script, draw_conditions(seed, use)))
    return _filmed(take, person.name, script, rest_rows=6)


def _slowed(frame: Frame) -> Frame:
    """Between close frames the colour tracker reuses its work on the eyes, which here have always changed."""
    return replace(frame, color=frame.color and replace(frame.color, time_s=4 * frame.time_s))


def _filmed(take: Take, subject: str, script: Script, rest_rows: int) -> Filmed:
    return Filmed(take, subject, script.labels, script.strength, script.phases, script.aus, rest_rows)
