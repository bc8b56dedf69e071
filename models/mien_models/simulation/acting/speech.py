"""The mouth of someone who talks."""

import numpy as np

from mien_models.maths.arrays import Float32, Float64, Floats
from mien_models.simulation.acting.motion import wander
from mien_models.simulation.people.controls import INDEX, vector
from mien_models.simulation.people.mesh import smoothstep

_YIELDS_TO_SPEECH = vector({"AU24": 1, "AU28": 1, "AU17": 0.7, "AU23": 0.5, "AU15": 0.3, "jaw": 0.5})
# Weights of the lips and jaw in the common shapes of speech.
_VISEMES = (
    {"jaw": 0.34, "lower_lip": 0.3, "upper_lip": 0.15, "spread": 0.1},  # father
    {"jaw": 0.2, "lower_lip": 0.45, "upper_lip": 0.45, "spread": 0.6, "AU12": 0.08},  # bed
    {"jaw": 0.07, "lower_lip": 0.55, "upper_lip": 0.5, "spread": 0.85, "AU12": 0.15},  # see
    {"jaw": 0.24, "funnel": 0.4, "pucker": 0.35},  # go
    {"jaw": 0.08, "funnel": 0.3, "pucker": 0.7},  # too
    {"jaw": 0.02, "lower_lip": 0.55, "upper_lip": 0.35, "spread": 0.45},  # s, t
    {"jaw": 0.04, "funnel": 0.5, "upper_lip": 0.2},  # sh
    {"jaw": 0.12, "lower_lip": 0.3, "upper_lip": 0.15, "spread": 0.25},  # l, k
    {"jaw": 0.05, "AU28": 0.12, "upper_lip": 0.4, "spread": 0.25},  # f, v
    {"AU24": 0.18, "AU14": 0.15, "thin_lips": 0.45, "spread": 0.25},  # m, b, p
)


def visemes(rng: np.random.Generator, count: int) -> Float32:
    """Draw (count, controls) sounds of one speaker, who may spread or purse the lips, or raise brows."""
    vigour = rng.uniform(0.4, 1.6) * rng.uniform(0.7, 1.2, (count, 1))
    spread, brows = rng.normal(0.08, 0.24), max(0.0, rng.normal(0, 0.13))
    habit = {"spread": spread, "AU12": spread / 3} if spread > 0 else {"pucker": -spread}
    habit |= {
        "AU01": brows,
        "AU02": brows,
        "smile_tilt": rng.normal(0, 0.04),
        "jaw_sideways": rng.normal(0, 0.08),
    }
    accent = rng.lognormal(0, 0.3, len(INDEX))
    sounds = np.array([vector(_VISEMES[sound]) for sound in rng.integers(len(_VISEMES), size=count)])
    controls = (sounds * vigour * accent + vector(habit)).astype(np.float32)
    controls[:, INDEX["jaw"]] = np.minimum(controls[:, INDEX["jaw"]], 0.43)
    actions = controls[:, : INDEX["AU45"]]
    np.minimum(actions, 0.18, out=actions)
    return controls


def while_speaking(controls: Float32, sounds: Float32, share: Floats) -> Float32:
    """Join rows of controls and of sounds. Talk opens shut lips, and is bolder under an expression."""
    boldness = 1 + 0.35 * np.minimum(np.abs(controls[:, : INDEX["AU45"]]).max(axis=1, keepdims=True), 1)
    return np.asarray(
        controls * (1 - share[:, None] * _YIELDS_TO_SPEECH) + share[:, None] * boldness * sounds, np.float32
    )


def utterance(rng: np.random.Generator, time_s: Float64, start_s: float, end_s: float) -> Float32:
    """Draw the controls of the mouth, with the brows' emphasis, at times within a span of talk."""
    pace_s = rng.uniform(0.085, 0.14)
    moments = (
        start_s
        + np.cumsum(pace_s * rng.uniform(0.6, 1.5, int((end_s - start_s) / pace_s / 0.6) + 3))
        - pace_s
    )
    sounds = visemes(rng, len(moments))
    # Each sound glides into the next.
    place = np.interp(time_s, moments, np.arange(len(moments)))
    before = np.minimum(place.astype(int), len(moments) - 2)
    glide = smoothstep(place - before, 0, 1)[:, None]
    emphasis = np.clip(wander(rng, time_s, 1.5, 1) - 0.5, 0, 1) * rng.uniform(0, 0.17)
    mouth = sounds[before] + glide * (sounds[before + 1] - sounds[before])
    return np.asarray(mouth + emphasis * vector({"AU01": 1, "AU02": 1}), np.float32)
