"""Where to find things in a script and in a picture."""

import numpy as np

from mien_models.vocabulary import AUS


def column(table, au):
    return table[:, AUS.index(au)]


def pixel_of(point_mm, camera):
    x, y, z = point_mm
    return np.array([x / z * camera.fx + camera.cx, y / z * camera.fy + camera.cy])
