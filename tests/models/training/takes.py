"""Readings and takes for the tests of training."""

from dataclasses import replace
from functools import cache
from itertools import islice

from mien_models.maths.pose import Pose
from mien_models.results import Face
from mien_models.training.data.readings import Readings, observe
from mien_models.training.data.take import Take
from mien_models.training.evaluate.scoring import score_faces
from mien_sensors.frame import BadFrame
from mien_sensors.spec import parse_source

# Rows of the demo's takes, at 10 frames a second: rest, onset from row 5, apex from 10 to 23, then rest.
WHOLE, HELD, RESTING = slice(None), slice(11, 23), slice(0, 5)


@cache
def demo_readings():
    with parse_source("demo@45:255").open() as frames:
        both = observe(islice(frames, 0, None, 3))
    return {"grin": cut(both, slice(0, 35)), "surprise": cut(both, slice(35, 70))}


def cut(readings, rows):
    columns = {name: getattr(readings, name)[rows] for name in ("index", "time_s", "face_ids", "boxes")}
    quality, values = (
        {name: table[rows] for name, table in part.items()} for part in (readings.quality, readings.values)
    )
    columns["thumbnails"] = None if readings.thumbnails is None else readings.thumbnails[rows]
    return replace(readings, **columns, quality=quality, values=values)


def faceless(rows, **fields):
    return replace(Readings.of(range(rows), [row / 10 for row in range(rows)], {}), **fields)


def top(face):
    return max(face.expression, key=face.expression.get)


def face(wink=0.0, smile=0.0):
    expression = {"neutral": 1 - wink, "wink": wink}
    aus, active = {"AU12": smile, "AU05": None}, ("AU12",) * (smile > 0.5)
    return Face(
        id=0,
        box=(0, 0, 1, 1),
        evidence=("depth",),
        baseline="personal",
        quality=1,
        warnings=(),
        pose=Pose(0, 0, 0),
        expression=expression,
        phase="apex",
        aus=aus,
        active_aus=active,
        intensity={},
    )


def scored(faces, label=None, coding=None, bad=()):
    readings = faceless(len(faces), bad_frames=tuple(BadFrame(index, 0, "cut short") for index in bad))
    return score_faces(Take(readings, "ann", label, coding), faces, ["AU12"])
