"""What a simulated face can do. A control is 0 at rest and about 1 at full strength."""

from collections.abc import Mapping

import numpy as np

from mien_models.maths.arrays import Float32

# Each person mixes a control from blendshapes with weights of their own, drawn from these ranges.
# AU25, AU26 and AU27 have no control: they are read from the gap between the lips and from the jaw.
RECIPES: dict[str, dict[str, tuple[float, float]]] = {
    "AU01": {"browInnerUp": (0.8, 1.45), "browOuterUp": (-0.1, 0.1)},
    "AU02": {"browOuterUp": (0.6, 1.1), "browInnerUp": (-0.1, 0.15)},
    "AU04": {
        "browDown": (0.6, 1.2),
        "browInnerUp": (-0.45, 0.0),
        "browKnit": (0.3, 1.2),
        "browDrop": (0.2, 1.1),
    },
    "AU05": {"eyeWide": (0.8, 1.4)},
    "AU06": {
        "cheekSquint": (0.3, 0.8),
        "cheekRaiser": (0.3, 0.7),
        "cheekBulge": (-0.25, 0.0),
        "eyeRetract": (1.0, 1.0),
    },
    "AU07": {"eyeSquint": (0.9, 1.4), "eyeBlink": (0.05, 0.25), "eyeRetract": (1.0, 1.0)},
    "AU09": {"noseSneer": (0.7, 1.15), "mouthUpperUp": (-0.35, 0.0), "browDown": (-0.2, 0.1)},
    "AU10": {"mouthUpperUp": (0.5, 0.95), "mouthShrugUpper": (0.0, 0.4)},
    "AU12": {
        "mouthSmile": (0.75, 1.2),
        "mouthStretch": (0.0, 0.3),
        "mouthDimple": (-0.1, 0.2),
        "cheekBulge": (-1.0, 0.15),
        "lipsFlatten": (0.2, 1.8),
        "throatSag": (0.0, 1.0),
    },
    "AU14": {"mouthDimple": (0.7, 1.15), "mouthPress": (0.0, 0.3), "mouthSmile": (-0.15, 0.0)},
    "AU15": {"mouthFrown": (0.85, 1.5), "mouthStretch": (-0.15, 0.15)},
    "AU17": {"mouthShrugLower": (0.6, 1.1), "mouthFrown": (0.0, 0.2)},
    "AU20": {"mouthStretch": (0.75, 1.25), "mouthFrown": (-0.3, 0.1), "lipsFlatten": (0.0, 0.8)},
    "AU23": {
        "mouthPucker": (0.35, 0.65),
        "mouthRollLower": (0.25, 0.45),
        "mouthRollUpper": (0.3, 0.5),
        "lipsNarrow": (0.4, 1.0),
    },
    "AU24": {"mouthPress": (0.9, 1.4), "mouthRollLower": (0.05, 0.25), "mouthRollUpper": (0.05, 0.25)},
    "AU28": {"mouthRollLower": (0.8, 1.15), "mouthRollUpper": (0.7, 1.15), "mouthPress": (0.0, 0.4)},
    "AU45": {"eyeBlink": (1.0, 1.0)},
    "jaw": {
        "jawOpen": (0.9, 1.15),
        "jawForward": (-0.1, 1.1),
        "mouthStretch": (-0.1, 0.3),
        "tongueLift": (0.0, 1.0),
    },
    "upper_lip": {"mouthShrugUpper": (0.6, 0.9), "mouthUpperUp": (0.1, 0.3)},
    "lower_lip": {"mouthLowerDown": (0.9, 1.1)},
    "seal": {"mouthClose": (1.0, 1.0)},
    # Wider lips with level corners, as in "see": neither a smile nor AU20.
    "spread": {
        "mouthSmile": (0.15, 0.35),
        "mouthStretch": (0.4, 0.6),
        "mouthDimple": (0.0, 0.3),
        "lipsFlatten": (0.0, 0.6),
    },
    "pucker": {"mouthPucker": (0.8, 1.1)},
    "funnel": {"mouthFunnel": (0.8, 1.1)},
    "puff": {"cheekPuff": (0.6, 1.0)},
    "thin_lips": {"mouthRollLower": (0.2, 0.3), "mouthRollUpper": (0.2, 0.3), "lipsThin": (1.0, 1.0)},
    "throat": {"throatSag": (1.0, 1.0)},
    "jaw_slack": {"jawOpen": (0.12, 0.12), "mouthClose": (0.093, 0.093), "jawForward": (0.0, 0.3)},
    "jaw_forward": {"jawForward": (0.8, 1.0)},
    "jaw_sideways": {"jawLeft": (0.8, 1.0)},
    "mouth_left": {"mouthLeft": (0.7, 1.0)},
    "mouth_right": {"mouthRight": (0.7, 1.0)},
    "brow_tilt": {"browOuterUp_L": (0.8, 0.8), "browOuterUp_R": (-0.8, -0.8)},
    "sneer_tilt": {"mouthUpperUp_L": (0.7, 0.7), "mouthUpperUp_R": (-0.7, -0.7)},
    "smile_tilt": {"mouthSmile_L": (0.9, 0.9), "mouthSmile_R": (-0.9, -0.9)},
    "dimple_tilt": {"mouthDimple_L": (0.9, 0.9), "mouthDimple_R": (-0.9, -0.9)},
    "gaze_down": {"eyeLookDown": (0.7, 1.0)},
    "gaze_up": {"eyeLookUp": (0.7, 1.0)},
    "gaze_sideways": {"eyeLookOut_L": (1.0, 1.0), "eyeLookIn_R": (1.0, 1.0)},
}
CONTROLS = tuple(RECIPES)
INDEX = {name: index for index, name in enumerate(CONTROLS)}

# Values of "jaw" from which it counts as dropped (AU26) and as stretched (AU27).
JAW_DROP = 0.25
JAW_STRETCH = 0.6
# A control of 1 turns the eyes this far.
GAZE_DEGREES = 30.0


def vector(weights: Mapping[str, float]) -> Float32:
    """Make a row of controls from the weights of some, by name."""
    controls = np.zeros(len(CONTROLS), np.float32)
    for name, weight in weights.items():
        controls[INDEX[name]] = weight
    return controls
