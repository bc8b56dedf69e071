"""Whether two nearby frames show the same face. The mesh alone would follow a stranger across a cut.

This is no face recognition: it compares blocks of the two aligned patches, and asks only that the best
of them match closely. A blink, a smile or a hand spoils some blocks, and another person spoils them all.
"""

import math

import numpy as np

from mien_models.arrays import Float32, Float64
from mien_models.color.face import ColorFace
from mien_sensors.jit import kernel

# Blocks of about 4 cm on the patch's coarsest level, from the hairline to the chin.
_BLOCK, _TOP, _LEFT, _ROWS, _COLUMNS = 6, 2, 6, 5, 4
_BEST_BLOCKS = 8
_FLAT_VARIANCE = 5e-5
_NOISE_LEVELS = 0.12
# Under 0.2% of pairs of strangers, photographed alike, come this close.
_ALLOWED_MISMATCH = 0.04
_ALLOWED_PER_DEGREE = 0.003
_FREE_TURN_DEG, _WIDEST_TURN_DEG = 6.0, 20.0


def strangeness(one: ColorFace, other: ColorFace) -> float:
    """Below 1 for the same face."""
    noise = _NOISE_LEVELS / max(min(one.patch.mean_level, other.patch.mean_level), 1.0)
    matches = _correlate_blocks(one.patch.levels[2], other.patch.levels[2], _FLAT_VARIANCE + noise**2)
    mismatch = 1 - sum(sorted(matches.tolist())[-_BEST_BLOCKS:]) / _BEST_BLOCKS
    # A patch is upright but not frontal, so it changes as the head turns.
    turn_deg = math.degrees(math.acos(min(float(one.rotation[2] @ other.rotation[2]), 1.0)))
    excused_deg = min(max(turn_deg, _FREE_TURN_DEG), _WIDEST_TURN_DEG) - _FREE_TURN_DEG
    return float(mismatch / (_ALLOWED_MISMATCH + _ALLOWED_PER_DEGREE * excused_deg))


@kernel
def _correlate_blocks(one: Float32, other: Float32, flat_variance: float) -> Float64:
    """Each block's correlation, once its mean and slope, which the light sets, are taken out."""
    matches = np.empty(_ROWS * _COLUMNS)
    count, middle = _BLOCK**2, (_BLOCK - 1) / 2
    slope_norm = count * (count - 1) / 12
    for block in range(len(matches)):
        top, left = _TOP + block // _COLUMNS * _BLOCK, _LEFT + block % _COLUMNS * _BLOCK
        a_sum = a_x = a_y = b_sum = b_x = b_y = aa = ab = bb = 0.0
        for row in range(_BLOCK):
            for column in range(_BLOCK):
                a, b = float(one[top + row, left + column]), float(other[top + row, left + column])
                x, y = column - middle, row - middle
                a_sum, a_x, a_y = a_sum + a, a_x + a * x, a_y + a * y
                b_sum, b_x, b_y = b_sum + b, b_x + b * x, b_y + b * y
                aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
        aa -= a_sum * a_sum / count + (a_x * a_x + a_y * a_y) / slope_norm
        ab -= a_sum * b_sum / count + (a_x * b_x + a_y * b_y) / slope_norm
        bb -= b_sum * b_sum / count + (b_x * b_x + b_y * b_y) / slope_norm
        floor = count * flat_variance
        matches[block] = (ab + floor) / math.sqrt((aa + floor) * (bb + floor))
    return matches
