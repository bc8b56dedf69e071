"""The kinds of script. Each is fixed by its person and seed, and `fps` only samples it.

`turn_deg` bounds the head's yaw; pitch and roll stay within 0.7 and 0.4 of it, and 0 holds the head still.
"""

import zlib

import numpy as np

from mien_models.maths.arrays import Float32, Float64
from mien_models.simulation.acting import expressions, motion
from mien_models.simulation.acting.script import Script, perform
from mien_models.simulation.acting.speech import visemes, while_speaking
from mien_models.simulation.acting.stage import Act, Stage
from mien_models.simulation.people.controls import CONTROLS, INDEX
from mien_models.simulation.person import Person
from mien_models.vocabulary import AUS, EXPRESSIONS, NEUTRAL, Phase

OPENING_REST_FRAMES = 6  # of a shuffle
# Alone, these say nothing of emotion.
_NEUTRAL_AUS = ("AU25", "AU45")
# Expressions seldom show these, so a shuffle shows them alone more often.
_SHUFFLED_AUS = np.array([{"AU06": 2, "AU14": 5, "AU23": 4, "AU24": 2, "AU28": 3}.get(au, 1.0) for au in AUS])
_SHUFFLED_AUS /= _SHUFFLED_AUS.sum()


def take(
    person: Person,
    expression: str,
    seed: int = 0,
    *,
    fps: float = 30,
    rest_s: float = 1.0,
    hold_s: float = 1.0,
    duration_s: float | None = None,
    speaking: bool = False,
    turn_deg: float = 15,
) -> Script:
    """Script rest, onset, apex, offset and rest. `duration_s` fixes the length, and the hold fills it."""
    rng = _rng(person, seed, expression)
    onset_s, offset_s = _onset_and_offset_s(rng, expression)
    if duration_s is not None:
        squeeze = min(1.0, duration_s / (2 * rest_s + onset_s + offset_s) * 0.7)
        rest_s, onset_s, offset_s = squeeze * rest_s, squeeze * onset_s, squeeze * offset_s
        hold_s = duration_s - 2 * rest_s - onset_s - offset_s
    controls = expressions.fidget(rng) if expression == NEUTRAL else expressions.expression(rng, expression)
    act = Act(expression, controls, rest_s, onset_s, hold_s, offset_s)
    stage = Stage(rng, act.end_s + rest_s, fps)
    stage.play(act)
    if speaking:
        stage.speak(act.start_s, act.end_s)
    return stage.script(person, turn_deg)


def single_au(
    person: Person,
    au: str,
    seed: int = 0,
    *,
    fps: float = 30,
    rest_s: float = 1.0,
    hold_s: float = 1.0,
    turn_deg: float = 15,
) -> Script:
    """Script one AU, from rest through its apex and back."""
    rng = _rng(person, seed, au)
    onset_s, offset_s = _onset_and_offset_s(rng, au)
    act = Act(_label_of(au), expressions.single_au(rng, au), rest_s, onset_s, hold_s, offset_s)
    stage = Stage(rng, act.end_s + rest_s, fps)
    stage.play(act)
    return stage.script(person, turn_deg)


def rest(
    person: Person, seed: int = 0, *, fps: float = 30, duration_s: float = 3, turn_deg: float = 15
) -> Script:
    """Script blinks and glances only."""
    return Stage(_rng(person, seed, "rest"), duration_s, fps).script(person, turn_deg)


def speech(
    person: Person, seed: int = 0, *, fps: float = 30, duration_s: float = 4, turn_deg: float = 15
) -> Script:
    """Script plain talk with pauses, labelled neutral."""
    rng = _rng(person, seed, "speech")
    stage = Stage(rng, duration_s, fps)
    start_s = 0.5
    while start_s < duration_s:
        end_s = start_s + rng.uniform(1.5, 4)
        stage.speak(start_s, end_s)
        start_s = end_s + rng.uniform(0.2, 0.9)
    return stage.script(person, turn_deg)


def mixed(
    person: Person, seed: int = 0, *, fps: float = 30, duration_s: float = 60, turn_deg: float = 25
) -> Script:
    """Script expressions, single AUs, mixes, fidgets and speech, with rests between them."""
    rng = _rng(person, seed, "mixed")
    stage = Stage(rng, duration_s, fps)
    start_s = rng.uniform(0.7, 1.5)
    while start_s < duration_s:
        label, controls = _anything(rng, shares=(0.5, 0.22, 0.08, 0.2))
        onset_s, offset_s = _onset_and_offset_s(rng, label)
        act = Act(label, controls, start_s, onset_s, rng.lognormal(0.1, 0.6), offset_s)
        stage.play(act)
        if label is not None and rng.random() < (0.75 if label == NEUTRAL else 0.15):
            stage.speak(act.start_s, act.end_s)
        start_s = act.end_s + 0.2 + rng.exponential(0.9)
    return stage.script(person, turn_deg)


def shuffle(person: Person, seed: int = 0, *, frames: int = 50, turn_deg: float = 35) -> Script:
    """Script an opening rest, then an unrelated face in each frame, on a head moving smoothly at 30 fps.

    An expression at full strength is in its apex, and a weaker one in its onset. In 15% of shuffles
    the head then turns aside, to as much as 1.6 times `turn_deg`.
    """
    rng = _rng(person, seed, "shuffle")
    intended = np.zeros((frames, len(CONTROLS)), np.float32)
    labels: list[str | None] = [NEUTRAL] * frames
    phases: list[Phase] = ["neutral"] * frames
    strength, speaking = np.zeros(frames, np.float32), np.zeros(frames, bool)
    for frame in range(OPENING_REST_FRAMES, frames):
        if rng.random() < 0.3:
            speaking[frame] = rng.random() < 0.68
        else:
            labels[frame], intended[frame] = _anything(rng, (0.54, 0.2, 0.16, 0.1), _SHUFFLED_AUS)
            speaking[frame] = labels[frame] in EXPRESSIONS and rng.random() < 0.13
        if labels[frame] != NEUTRAL:
            strength[frame] = 1 if rng.random() < 0.75 else rng.uniform(0.1, 1)
            phases[frame] = "apex" if strength[frame] == 1 else "onset"
            intended[frame] *= strength[frame] ** rng.uniform(0.7, 1.4, len(CONTROLS))
        if speaking[frame]:
            sounds = visemes(rng, 2)
            between = sounds[:1] + np.float32(rng.uniform(0, 0.5)) * (sounds[1] - sounds[0])
            intended[frame] = while_speaking(intended[frame, None], between, np.ones(1))[0]
        if rng.random() < (0.2 if labels[frame] == NEUTRAL else 0.04):
            intended[frame, INDEX["AU45"]] = min(1.0, rng.uniform(0.35, 2))
    settled = np.where(np.arange(frames) < OPENING_REST_FRAMES, 0.5, 1)[:, None]
    intended += motion.tremor(1.5 * settled * rng.normal(size=intended.shape))
    intended += motion.gaze(settled * rng.laplace((0, 0.06), (0.22, 0.16), (frames, 2)))
    time_s = np.arange(frames) / 30
    aside = rng.choice((-1, 1)) * rng.uniform(1.1, 1.6) * (rng.random() < 0.15)
    head = motion.head(rng, time_s, turn_deg, period_s=3.0, aside=aside)
    return Script(time_s, *perform(person, intended), tuple(labels), tuple(phases), strength, speaking, *head)


def _anything(
    rng: np.random.Generator, shares: tuple[float, ...], au_shares: Float64 | None = None
) -> tuple[str | None, Float32]:
    """`shares` are those of expressions, single AUs, mixes and fidgets."""
    match rng.choice(4, p=shares):
        case 0:
            name = EXPRESSIONS[rng.integers(1, len(EXPRESSIONS))]
            return name, expressions.expression(rng, name)
        case 1:
            au = AUS[rng.choice(len(AUS), p=au_shares)]
            return _label_of(au), expressions.single_au(rng, au)
        case 2:
            return None, expressions.au_mix(rng)
        case _:
            return NEUTRAL, expressions.fidget(rng)


def _label_of(au: str) -> str | None:
    return NEUTRAL if au in _NEUTRAL_AUS else None


def _onset_and_offset_s(rng: np.random.Generator, name: str | None) -> tuple[float, float]:
    pace = {"surprise": 0.7, "fear": 0.85, "sadness": 1.35}.get(name or "", 1.0)
    return pace * rng.uniform(0.3, 0.8), rng.uniform(0.4, 1.0)


def _rng(person: Person, seed: int, kind: str) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(f"{person.name} {kind}".encode()), seed])
