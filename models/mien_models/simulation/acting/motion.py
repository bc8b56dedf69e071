"""Movements as functions of continuous time. No draw depends on the times at which they are sampled."""

import numpy as np
from scipy.spatial.transform import Rotation

from mien_models.maths.arrays import Float32, Float64
from mien_models.simulation.people.controls import CONTROLS, INDEX, vector
from mien_models.simulation.people.mesh import smoothstep

NECK_MM = np.array([0.0, 55.0, 135.0])  # what the head turns about
_TREMOR = vector(
    dict.fromkeys(("AU01", "AU02", "AU04", "AU05", "AU07", "AU12"), 0.035)
    | dict.fromkeys(("AU06", "AU14", "AU15", "AU17", "AU20"), 0.025)
    | {
        "jaw": 0.005,
        "jaw_slack": 0.2,
        "jaw_forward": 0.08,
        "jaw_sideways": 0.03,
        "pucker": 0.05,
        "throat": 0.35,
    }
)


def wander(rng: np.random.Generator, time_s: Float64, period_s: float, count: int) -> Float64:
    """Draw (frames, count) smooth noise of unit variance."""
    rates = 2 * np.pi / period_s * rng.lognormal(0, 0.6, (count, 5))
    angles = time_s[:, None, None] * rates + rng.uniform(0, 2 * np.pi, rates.shape)
    return np.asarray(np.sin(angles).sum(axis=-1) * np.sqrt(2 / 5))


def tremor(noise: Float64) -> Float32:
    """Scale (frames, controls) noise of unit variance to the small movements of any living face."""
    return (np.clip(noise, -4, 4) * _TREMOR).astype(np.float32)


def head(
    rng: np.random.Generator, time_s: Float64, turn_deg: float, period_s: float, aside: float = 0.0
) -> tuple[Float64, Float64]:
    """Draw rotations and nose positions. Yaw stays within `turn_deg`, pitch 0.7 of it and roll 0.4.

    With `aside`, yaw instead settles near that many times `turn_deg` during the first second.
    """
    swing = np.tanh(rng.normal(0, 0.4, 3) + rng.uniform(0.15, 0.7) * wander(rng, time_s, period_s, 3))
    if aside:
        swing[:, 0] += smoothstep(time_s, 0.1, 0.8) * (aside - 0.8 * swing[:, 0])
    yaw, pitch, roll = (
        swing * (1, 0.7, 0.4) * turn_deg + 0.2 * wander(rng, time_s, 1.2, 3) * (turn_deg > 0)
    ).T
    rotation = Rotation.from_euler("YXZ", np.column_stack([-yaw, -pitch, roll]), degrees=True).as_matrix()
    sway_mm = wander(rng, time_s, 1.5 * period_s, 3) * (0.3, 0.15, 0.5) * turn_deg
    return rotation, NECK_MM - rotation @ NECK_MM + sway_mm


def blinks(rng: np.random.Generator, time_s: Float64, duration_s: float, first_s: float) -> Float64:
    """Draw how shut the eyes are at each time, from 0 to 1. No blink starts before `first_s`."""
    closure = np.zeros(len(time_s))
    mean_gap_s = rng.uniform(2, 6)
    start = first_s + rng.exponential(mean_gap_s)
    while start < duration_s:
        shut = start + rng.uniform(0.06, 0.11)
        reopen = shut + (rng.uniform(0.2, 1.0) if rng.random() < 0.06 else rng.uniform(0.01, 0.07))
        end = reopen + rng.uniform(0.11, 0.22)
        span = slice(*np.searchsorted(time_s, (start, end)))
        closure[span] = smoothstep(time_s[span], start, shut) * smoothstep(time_s[span], end, reopen)
        start = end + 0.2 + rng.exponential(mean_gap_s)
    return closure


def gaze(directions: Float64) -> Float32:
    """Turn (frames, 2) directions, right and down, into controls."""
    controls = np.zeros((len(directions), len(CONTROLS)), np.float32)
    sideways, down = np.clip(directions, -0.9, 0.9).T
    controls[:, INDEX["gaze_sideways"]] = sideways
    controls[:, INDEX["gaze_down"]] = np.maximum(down, 0)
    controls[:, INDEX["gaze_up"]] = np.maximum(-down, 0)
    return controls


def glances(rng: np.random.Generator, time_s: Float64, duration_s: float, reach: float) -> Float64:
    """Draw (frames, 2) directions of gaze: fixations joined by saccades."""
    moments = np.cumsum(0.25 + rng.exponential(1.0, int(duration_s * 4) + 2)) - 0.5
    targets = reach * (rng.normal((0, 0.25), 0.35) + rng.laplace(0, (0.6, 0.4), (len(moments), 2)))
    knots = np.column_stack([moments - 0.06, moments]).ravel()[1:]
    return np.column_stack([np.interp(time_s, knots, np.repeat(axis, 2)[:-1]) for axis in targets.T])
