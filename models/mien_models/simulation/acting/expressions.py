"""Draws of what a face does: an expression, one action unit, or nothing much."""

import numpy as np

from mien_models.maths.arrays import Float32
from mien_models.simulation.people.controls import INDEX, JAW_DROP, JAW_STRETCH, vector
from mien_models.vocabulary import AUS

# Each expression has variants, as (share, chance of each AU). The first follows the 230 FACS-coded people of
# Du, Tao and Martinez (2014), Table 1, where an AU shown by over 70% of them is given 0.8 to 1. The others
# follow the lists of Ekman, Matsumoto, Keltner and Cordaro, and what people do when asked to pose.
VARIANTS: dict[str, tuple[tuple[float, dict[int, float]], ...]] = {
    "anger": (
        (0.4, {4: 1, 7: 0.85, 24: 0.8, 10: 0.26, 17: 0.52, 23: 0.29}),
        (0.16, {4: 1, 7: 0.85, 24: 0.8, 10: 0.26, 17: 0.97, 23: 0.85}),
        (0.22, {4: 1, 5: 0.6, 7: 0.6, 23: 0.8, 17: 0.45, 24: 0.4}),
        (0.12, {4: 1, 5: 0.6, 7: 0.7, 10: 0.5, 23: 0.5, 25: 1, 26: 0.3, 9: 0.15}),
        (0.03, {4: 1, 7: 0.6, 5: 0.6}),
        (0.07, {4: 1, 9: 0.7, 10: 0.9, 25: 1, 27: 1, 5: 0.3, 6: 0.4, 7: 0.6, 20: 0.25}),  # shouting
    ),
    "disgust": (
        (0.3, {9: 0.95, 10: 1, 17: 0.8, 4: 0.31, 24: 0.26, 7: 0.3, 6: 0.2}),
        (0.22, {9: 1, 4: 0.75, 7: 0.8, 6: 0.5, 17: 0.8, 24: 0.2, 15: 0.1}),
        (0.35, {9: 1, 10: 0.7, 4: 0.7, 6: 0.5, 7: 0.7, 25: 0.7, 26: 0.2, 15: 0.2, 20: 0.1}),
        (0.13, {10: 1, 9: 0.3, 4: 0.5, 7: 0.5, 15: 0.4, 17: 0.4, 25: 0.5}),
    ),
    "fear": (
        (0.63, {1: 0.95, 4: 0.85, 20: 1, 25: 0.92, 2: 0.57, 5: 0.63, 26: 0.33}),
        (0.27, {1: 1, 2: 0.7, 4: 1, 5: 1, 7: 0.3, 20: 0.65, 25: 0.8, 26: 0.4, 27: 0.15}),
        (0.1, {1: 1, 2: 0.7, 4: 0.85, 5: 1, 10: 0.4, 20: 1, 25: 1, 27: 1}),  # screaming
    ),
    "happiness": (
        (0.39, {12: 1, 25: 1, 6: 0.51, 7: 0.2}),
        (0.1, {12: 1, 25: 0.8, 1: 1, 2: 1, 6: 0.4, 5: 0.2}),
        (0.32, {12: 1, 6: 0.35, 7: 0.1, 14: 0.12, 24: 0.06, 17: 0.05}),
        (0.12, {12: 1, 6: 0.9, 7: 0.5, 25: 1, 26: 1, 10: 0.25, 1: 0.15, 2: 0.15}),
        (0.07, {12: 1, 6: 1, 7: 1, 25: 1, 26: 0.8, 45: 0.8, 10: 0.4}),  # laughing
    ),
    "sadness": (
        (0.5, {4: 0.85, 15: 1, 1: 0.6, 6: 0.5, 17: 0.67}),
        (0.3, {1: 1, 4: 0.75, 15: 0.8, 17: 0.7, 2: 0.15, 7: 0.1, 25: 0.05}),
        # Crying aloud, and holding it back with wide, pressed lips that could pass for a smile.
        (0.1, {4: 1, 1: 0.7, 6: 1, 7: 1, 20: 0.8, 15: 0.6, 12: 0.25, 10: 0.5, 25: 0.9, 26: 0.4, 45: 0.6}),
        (0.1, {4: 1, 1: 0.6, 6: 1, 7: 1, 12: 0.8, 17: 0.7, 20: 0.5, 24: 0.3, 15: 0.3, 45: 0.6}),
    ),
    "surprise": (
        (0.5, {1: 1, 2: 1, 25: 1, 26: 0.9, 5: 0.66}),
        (0.22, {1: 1, 2: 1, 5: 0.8, 25: 1, 27: 1}),
        (0.28, {1: 0.1, 2: 0.1, 5: 0.2, 25: 1, 27: 1}),
    ),
}

# Real brows, noses and lips reach well past the face model's full strength.
_STRONGEST = {1: 1.5, 2: 1.4, 4: 1.4, 5: 1.5, 9: 1.3, 15: 1.4, 17: 1.3, 20: 1.6}

_FIDGETS = (
    {"pucker": 0.45},
    {"puff": 0.45},
    {"jaw_forward": 0.45},
    {"jaw_sideways": 0.45},
    {"mouth_left": 0.45},
    {"mouth_right": 0.45},
    {"jaw": 0.2},
    {"AU14": 0.3, "AU24": 0.5, "spread": 0.4},  # pressed, with the corners tucked in
    {"upper_lip": 0.45, "lower_lip": 0.4, "spread": 0.3},  # showing teeth
    {"jaw_sideways": 1.0, "jaw": 0.15},  # a sliding jaw
    {"jaw_forward": 1.0, "jaw": 0.1},
    {"AU28": 1.1, "AU24": 0.2},  # rolled lips
    {"jaw_slack": 3.0, "jaw_sideways": 0.4, "puff": 0.2, "pucker": 0.2},  # chewing
    {"AU07": 0.9, "AU06": 0.5, "AU04": 0.2},  # squinting into the sun
    {"AU07": 0.8, "AU06": 0.6, "AU04": 0.15, "upper_lip": 0.5, "lower_lip": 0.2, "spread": 0.4},
)
# Shut, narrowed eyes and level brows are all that tell it from a gasp.
_YAWN = {"jaw": 1.1, "jaw_forward": 0.3, "funnel": 0.2, "AU45": 1.0, "AU07": 0.6, "AU06": 0.3}
_YAWN_SHARE = 0.06


def expression(rng: np.random.Generator, name: str) -> Float32:
    """Draw the controls at the apex of one showing of an expression."""
    shares, variants = zip(*VARIANTS[name], strict=True)
    chances = variants[rng.choice(len(variants), p=shares)]
    level = rng.triangular(0.45, 0.85, 1.4)
    shown = {
        au: float(np.clip(level * rng.lognormal(0, 0.22), 0.4, _STRONGEST.get(au, 1.2)))
        for au, chance in chances.items()
        if rng.random() < chance
    }
    controls = _smile(rng, shown) if name == "happiness" else _other_expression(rng, name, shown)
    # No two expressions are alike: other muscles stir, short of counting as present.
    for au in rng.choice(INDEX["AU24"], 3):
        controls[au] = max(controls[au], rng.uniform(0, 0.16))
    return controls


def single_au(rng: np.random.Generator, au: str) -> Float32:
    """Draw the controls that show one AU. AU25 follows whatever else parts the lips."""
    return _controls(rng, {int(au[2:]): 1.0 if au == "AU45" else rng.uniform(0.4, 1.2)})


def au_mix(rng: np.random.Generator) -> Float32:
    """Draw several AUs that need not belong together."""
    numbers = [int(au[2:]) for au in rng.choice(AUS[:-1], rng.integers(2, 5), replace=False)]
    if rng.random() < 0.6:  # parts of two expressions, as in a blend
        blended = [
            VARIANTS[name][rng.integers(len(VARIANTS[name]))][1] for name in rng.choice(list(VARIANTS), 2)
        ]
        numbers[1:] = [
            au for chances in blended for au, chance in chances.items() if rng.random() < 0.55 * chance
        ]
    return _controls(rng, {number: rng.uniform(0.3, 1.2) for number in numbers})


def fidget(rng: np.random.Generator) -> Float32:
    """Draw a movement that is no expression."""
    if rng.random() < _YAWN_SHARE:
        return vector(_YAWN) * np.float32(rng.uniform(0.7, 1.1))
    controls = vector(_FIDGETS[rng.integers(len(_FIDGETS))]) * np.float32(rng.uniform(0.25, 1))
    controls[INDEX["jaw_sideways"]] *= rng.choice((-1, 1))
    return controls


def _smile(rng: np.random.Generator, shown: dict[int, float]) -> Float32:
    """Many smiles are faint, with the lips shut or barely apart. The chin comes down and forward."""
    shown[12] = rng.triangular(0.42, 0.65, 1.15) if 25 in shown else rng.triangular(0.28, 0.4, 1.0)
    shown[6] = shown[12] * (rng.uniform(0.6, 1.1) if 6 in shown else rng.uniform(0, 0.22))
    shown |= {au: rng.uniform(0.25, 0.5) for au in (5, 7, 10, 14, 17, 24) if au in shown}
    if 1 in shown:  # under raised brows, only a plain smile says happiness
        shown[12] = max(shown[12], 0.55)
    if 25 in shown:
        shown[25] = rng.uniform(0.25, 1.05)
        if rng.random() < 0.35:  # a gummy smile
            shown |= {10: shown[12] * rng.uniform(0.15, 0.55), 9: shown[12] * rng.uniform(0, 0.35)}
    controls = _controls(rng, shown)
    if 25 in shown:
        controls[INDEX["jaw"]] = rng.uniform(JAW_DROP, 0.42) if 26 in shown else rng.uniform(0, 0.1)
    return controls + vector({"jaw_slack": rng.uniform(-0.1, 0.7), "jaw_forward": rng.uniform(-0.05, 0.35)})


def _other_expression(rng: np.random.Generator, name: str, shown: dict[int, float]) -> Float32:
    # Where the mouth says little, the brow or the nose has to say more.
    if name == "anger":
        pressed = 25 not in shown and shown.keys() & {23, 24}
        shown[4] = max(shown[4], rng.uniform(0.5, 0.9) if pressed else rng.uniform(0.7, 1.1))
    if name == "anger" and 10 in shown and 25 not in shown:
        shown[10] = rng.uniform(0.25, 0.5)
    if name == "disgust":
        sign = 9 if 9 in shown else 10
        shown[sign] = max(shown[sign], rng.uniform(0.5, 0.8))
    if name == "sadness" and not _is_crying(shown):
        shown |= {au: rng.uniform(0.25, 0.5) for au in (6, 7, 25) if au in shown}
    if name == "sadness" and 12 in shown:
        shown |= {12: rng.uniform(0.35, 0.75), 4: rng.uniform(0.9, 1.4)}
    if name == "surprise" and 27 in shown and rng.random() < 0.4:
        # A hard stretch drags the upper lip off the teeth, and may narrow the eyes.
        shown |= {10: rng.uniform(0.1, 0.5), 9: rng.uniform(0, 0.3)}
        shown |= {} if 5 in shown else {6: rng.uniform(0, 0.4), 7: rng.uniform(0, 0.4)}
    controls = _controls(rng, shown)
    # Even a shout stops well short of a gape.
    narrowest, widest = (0.6, 0.75) if 27 in shown else (0.27, 0.35)
    if name in ("anger", "disgust") and controls[INDEX["jaw"]] > widest:
        controls[[INDEX["jaw"], INDEX["jaw_forward"]]] *= (
            rng.uniform(narrowest, widest) / controls[INDEX["jaw"]]
        )
    if name == "surprise" and 27 in shown and rng.random() < 0.15:
        controls[[INDEX["jaw"], INDEX["jaw_forward"]]] *= rng.uniform(0.47, 0.65) / controls[INDEX["jaw"]]
    if name == "surprise":
        controls[INDEX["AU01"]] = max(controls[INDEX["AU01"]], rng.uniform(-0.1, 0.2))
    if name == "sadness":
        controls += vector({"gaze_down": max(0.0, rng.uniform(-0.4, 0.5)), "pucker": rng.uniform(0, 0.2)})
    return controls


def _is_crying(shown: dict[int, float]) -> bool:
    return {6, 7} <= shown.keys() and bool(shown.keys() & {10, 12, 20, 45})


def _controls(rng: np.random.Generator, shown: dict[int, float]) -> Float32:
    weights = {f"AU{au:02}": weight for au, weight in shown.items() if au not in (25, 26, 27)}
    if {1, 4} <= shown.keys():  # the frontalis holds the brows' heads up, and only the knit shows
        weights["AU04"] = max(0.3, 0.6 * shown[4])
    if 27 in shown:
        weights["jaw"] = rng.uniform(JAW_STRETCH + 0.05, 1.35)
    elif 26 in shown:
        weights["jaw"] = rng.uniform(JAW_DROP + 0.03, JAW_STRETCH - 0.03)
    if "jaw" in weights:
        # The jaw slides forward as it opens, and the mouth may be round or square.
        weights["jaw_forward"] = weights["jaw"] * rng.uniform(-0.1, 1.0)
        roundness = rng.normal(0.05, 0.25) * (not shown.keys() & {12, 20})
        weights |= {"funnel": roundness, "pucker": roundness / 2} if roundness > 0 else {}
        weights.setdefault("AU20", float(np.clip(-roundness, 0, 0.18)))
    if 25 in shown:
        # A smile bares the upper teeth, and stretched lips the lower ones.
        weights["upper_lip"] = shown[25] * (rng.uniform(0.3, 1.0) if 12 in shown else rng.uniform(0, 0.4))
        weights["lower_lip"] = shown[25] * rng.uniform(0.5, 1.3)
        if 20 in shown:
            weights["lower_lip"] += shown[20] * rng.uniform(0, 0.3)
            weights["upper_lip"] += shown[20] * rng.uniform(0, 0.4)
            weights["spread"] = shown[20] * rng.uniform(0.1, 0.9)
        weights.setdefault("jaw", rng.uniform(0.02, 0.17))
    if shown.keys() & {25, 26, 27}:
        weights.pop("AU24", None)
        weights.pop("AU28", None)
    for tilt, au in (("brow_tilt", 2), ("sneer_tilt", 10), ("smile_tilt", 12), ("dimple_tilt", 14)):
        weights[tilt] = shown.get(au, 0) * np.clip(rng.laplace(0, 0.07 if au == 12 else 0.14), -0.7, 0.7)
    return vector(weights)
