"""What an input says about one face in one frame."""

from dataclasses import dataclass

from mien_models.maths.arrays import Float32
from mien_models.vocabulary import FacePart


@dataclass(frozen=True, slots=True)
class Appearance:
    """The measurements of a colour face that the stumps and shapes read."""

    geometry: Float32  # the landmark measurements
    gabor: Float32  # the responses at `ActionModel.gabor_indices`
    shape_2d: Float32  # (28, 2)
    yaw: float  # degrees


@dataclass(frozen=True, slots=True)
class RestingAppearance:
    """The same person's neutral face."""

    geometry: Float32
    gabor: Float32
    shape_3d: Float32  # (28, 3)


@dataclass(frozen=True, slots=True)
class Evidence:
    """What one input measured of the AUs, before calibration."""

    quality: float  # 0 to 1
    personal: bool  # measured from the person's own baseline, not the population's
    logits: Float32  # (AUs,) from the input's network, uncalibrated
    intensities: Float32  # (AUs,) from the same network, 0 to 5
    appearance: Appearance | None = None  # colour only
    resting: RestingAppearance | None = None  # colour only, with a personal baseline
    hidden: tuple[FacePart, ...] = ()  # what was measured of these parts means nothing
