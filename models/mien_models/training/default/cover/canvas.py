"""A face to paint on, which keeps count of how much of each part the paint hides."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from mien_models.maths.arrays import Float32, Float64, Int32, UInt8
from mien_models.observe.color.landmarks.mesh import CROP_SIZE, FaceMesh
from mien_models.observe.color.landmarks.topology import (
    LEFT_BROW,
    LEFT_LIDS,
    OUTER_LIPS,
    RIGHT_BROW,
    RIGHT_LIDS,
)
from mien_models.observe.grading import ramp

SIZE = (CROP_SIZE, CROP_SIZE)
FOREHEAD, NOSE_ROOT, NOSE_BASE, UPPER_LIP, LOWER_LIP, CHIN = 10, 168, 2, 13, 14, 152
_SKIN = [50, 280, 205, 425, 9, 195, 101, 330]


class Canvas:
    """The upright crop that a face's mesh was fitted to, with the landmarks in its pixels."""

    def __init__(self, mesh: FaceMesh, random: np.random.Generator) -> None:
        self.random = random
        self.pixels: UInt8 = mesh.crop
        to_crop = cv2.invertAffineTransform(mesh.to_picture)
        self.points: Float64 = mesh.points_px[:, :2] @ to_crop[:, :2].T + to_crop[:, 2]
        # About the width between the outer eye corners, or 9 cm. Sizes are given in these.
        self.span = 0.55 * float(np.linalg.norm(self.points[CHIN] - self.points[FOREHEAD]))
        self.skin: Float64 = np.median(self._at(self.pixels, _SKIN), axis=0)
        self.light = float(np.clip(self.skin.max() / random.uniform(130, 230), 0.1, 1.1))
        self._hidden = blank()
        # Paint that was sharper than its photo would give itself away.
        detail = cv2.Laplacian(self.pixels[56:136, 56:136, 1], cv2.CV_32F).std() / (self.skin[1] + 10)
        self._blur_px = float(np.interp(detail, (0.01, 0.07), (1.8, 0.5)))

    def middle(self, points: ArrayLike) -> Float64:
        """Give the mean place of some landmarks."""
        return np.asarray(self.points[np.asarray(points)].mean(axis=0))

    def near(self, place: Float64, spread: ArrayLike) -> Float64:
        """Draw a place about another, with a standard deviation in spans."""
        return np.asarray(place + self.span * self.random.normal(0, 1, 2) * np.asarray(spread))

    def paint(self, shape: UInt8, colors: UInt8, opacity: float = 1.0, hides: bool = True) -> None:
        """Lay colours on wherever the shape is 255, over the shadow that they cast."""
        random = self.random
        if hides:
            self._hidden = np.maximum(self._hidden, shape)
            fall = np.array([[1, 0, random.normal(0, 3)], [0, 1, random.normal(2, 3)]])
            shadow = cv2.blur(cv2.warpAffine(shape, fall, SIZE), (9, 9))
            self.shade(1 - shadow * np.float32(random.uniform(0, 0.55) / 255))
        blur_px = self._blur_px * random.uniform(0.6, 1.3)
        alpha = cv2.GaussianBlur(shape, (7, 7), blur_px) * np.float32(opacity / 255)
        soft = cv2.GaussianBlur(colors, (7, 7), blur_px)
        self.pixels = np.asarray(cv2.blendLinear(soft, self.pixels, alpha, 1 - alpha), np.uint8)

    def shade(self, gains: ArrayLike) -> None:
        """Multiply the picture by a gain for each pixel."""
        self.pixels = shaded(self.pixels, gains)

    def hidden(self) -> Float32:
        """Grade each part from 0, for readable, to 1. Both brows, one eye or a side of the mouth is 1."""
        left_brow, right_brow, left_eye, right_eye, mouth = (
            float(self._at(self._hidden, points).mean()) / 255
            for points in (LEFT_BROW, RIGHT_BROW, LEFT_LIDS, RIGHT_LIDS, OUTER_LIPS)
        )
        brows, eyes = (left_brow + right_brow) / 2, max(left_eye, right_eye)
        return np.array([ramp(brows, 0.5, 0.85), ramp(eyes, 0.4, 0.85), ramp(mouth, 0.2, 0.4)], np.float32)

    def _at(self, picture: UInt8, points: ArrayLike) -> UInt8:
        columns, rows = self.points[np.asarray(points)].round().clip(0, CROP_SIZE - 1).astype(int).T
        return np.asarray(picture[rows, columns])


def blank(level: int = 0) -> UInt8:
    return np.full(SIZE, level, np.uint8)


def whole(points: ArrayLike) -> Int32:
    """Round places to whole pixels."""
    return np.asarray(np.rint(np.asarray(points)), np.int32)


def polygon(corners: ArrayLike) -> UInt8:
    """Fill the shape with these corners."""
    return np.asarray(cv2.fillPoly(blank(), [whole(corners)], (255,)), np.uint8)


def stroke(picture: UInt8, path: ArrayLike, level: ArrayLike, width_px: float, closed: bool = False) -> None:
    """Draw a line with round ends through the places of a path."""
    color = np.atleast_1d(np.asarray(level, float)).tolist()
    cv2.polylines(picture, [whole(path)], closed, color, max(round(width_px), 1))


def oval(middle: Float64, radii_px: ArrayLike, squareness: float = 2.0, turn: float = 0.0) -> Float64:
    """Give the outline of an ellipse, which a `squareness` over 2 makes more like a box."""
    angles = np.linspace(0, 2 * np.pi, 28, endpoint=False)
    circle = np.column_stack((np.cos(angles), np.sin(angles)))
    outline = np.sign(circle) * np.abs(circle) ** (2 / squareness) * np.asarray(radii_px)
    return np.asarray(middle + outline @ np.array([heading(turn + np.pi / 2), heading(turn + np.pi)]))


def heading(angle: float) -> Float64:
    """Give the unit vector that is so many radians clockwise from straight up."""
    return np.array([np.sin(angle), -np.cos(angle)])


def mottle(random: np.random.Generator, cells: tuple[int, int], depth: float) -> Float32:
    """Draw gains about 1 that vary smoothly, over so many cells across and down."""
    coarse = np.exp(depth * random.standard_normal(cells[::-1], np.float32))
    return np.asarray(cv2.resize(coarse, SIZE, interpolation=cv2.INTER_CUBIC), np.float32)


def flat(color: ArrayLike) -> UInt8:
    """Fill a picture with one colour."""
    return np.asarray(cv2.merge([blank(level) for level in np.clip(np.asarray(color), 0, 255)]), np.uint8)


def shaded(colors: UInt8, gains: ArrayLike) -> UInt8:
    """Multiply a picture by a gain for each pixel."""
    each = np.asarray(gains, np.float32)
    return np.asarray(cv2.multiply(colors, cv2.merge([each] * 3), dtype=cv2.CV_8U), np.uint8)
