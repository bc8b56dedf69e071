"""Square, rotated regions of a picture, which is all that the networks ever see."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mien_models.maths.arrays import Float64, UInt8

# Bilinear sampling aliases when it steps over more pixels than this.
_LONGEST_STEP_PX = 1.7


@dataclass(frozen=True, slots=True)
class Region:
    """A square part of a picture, at any angle."""

    x: float  # centre, in pixels
    y: float
    side: float
    angle: float = 0.0  # radians, clockwise

    def to_picture(self, size: int, mirrored: bool = False) -> Float64:
        """Give the (2, 3) map from the pixels of a `size` × `size` crop to the picture's."""
        step, middle = self.side / size, (size - 1) / 2
        cos, sin = step * math.cos(self.angle), step * math.sin(self.angle)
        across_x, across_y = (-cos, -sin) if mirrored else (cos, sin)
        return np.array(
            [
                [across_x, -sin, self.x - middle * (across_x - sin)],
                [across_y, cos, self.y - middle * (across_y + cos)],
            ]
        )

    def crop(
        self, pixels: UInt8, size: int, mirrored: bool = False, border: int = cv2.BORDER_REPLICATE
    ) -> UInt8:
        """Resample the region as an upright `size` × `size` picture, without aliasing."""
        to_source = self.to_picture(size, mirrored)
        step = self.side / size
        if step > _LONGEST_STEP_PX:
            times = math.ceil(math.log2(step / _LONGEST_STEP_PX))
            pixels, to_source = self._halved(pixels, to_source, times, mirrored)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(pixels, to_source, (size, size), flags=flags, borderMode=border))

    def offset_from(self, other: "Region") -> float:
        """Measure how far two regions differ: the largest of shift, growth and turn, in sides."""
        shift = math.hypot(self.x - other.x, self.y - other.y)
        turn = abs(math.remainder(self.angle - other.angle, math.tau))
        return max(shift / self.side, abs(self.side - other.side) / self.side / 2, turn / 2)

    def in_mirror(self, width: int) -> "Region":
        """Give the same region of the picture's mirror image."""
        return Region(width - 1 - self.x, self.y, self.side, -self.angle)

    def leaves(self, pixels: UInt8) -> bool:
        """Say whether any of the region lies outside the picture."""
        height, width = pixels.shape[:2]
        return min(self.x, self.y, width - 1 - self.x, height - 1 - self.y) < self._reach

    @property
    def _reach(self) -> float:
        return self.side / 2 * (abs(math.cos(self.angle)) + abs(math.sin(self.angle)))

    def _halved(self, pixels: UInt8, to_source: Float64, times: int, mirrored: bool) -> tuple[UInt8, Float64]:
        """Only this region's part of the picture, averaged over blocks of 2^times pixels."""
        block = 1 << times
        reach = self._reach + 2 * block
        height, width = pixels.shape[:2]
        # A mirrored crop's blocks count from the right, so it is the very crop that a mirror image gives.
        first = width % block if mirrored else 0
        left = first + max(0, int(self.x - reach) - first) // block * block
        top = max(0, int(self.y - reach)) // block * block
        columns = (min(width, int(self.x + reach)) - left) // block
        rows = (min(height, int(self.y + reach)) - top) // block
        if columns < 1 or rows < 1:
            return pixels, to_source
        part = pixels[top : top + rows * block, left : left + columns * block]
        for _ in range(times):
            part = np.asarray(cv2.resize(part, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        to_source[:, 2] -= (left + (block - 1) / 2, top + (block - 1) / 2)
        return part, to_source / block
