"""Faces in colour pictures: found now and then by a detector, and followed by the mesh in between."""

import math
from collections.abc import Iterable
from dataclasses import replace

from mien_models.arrays import UInt8
from mien_models.color.detector import FAR, NEAR, detect, whole
from mien_models.color.face import ColorFace
from mien_models.color.likeness import same_face
from mien_models.color.mesh import Mesh, fit_mesh
from mien_models.color.region import Region
from mien_models.color.track import Track, measure
from mien_sensors.frame import ColorImage

_SEARCH_EVERY_S = 0.5
_REMEMBER_S = 2.0
# The mesh copes with a face that has moved by this share of its region. Beyond it, it runs again.
_FOLLOW_TOLERANCE = 0.06
_NEW = -1


class ColorTracker:
    def __init__(self, max_faces: int = 4) -> None:
        self._max_faces = max_faces
        self.reset()

    def reset(self) -> None:
        """Forget every face. Ids start again from 0."""
        self._tracks: list[Track] = []
        self._lost: list[Track] = []
        self._next_id = 0
        self._searched_s = -math.inf

    def find(self, image: ColorImage) -> list[ColorFace]:
        """The faces of an unrelated picture, largest first and numbered from 0. Tracking is left as it is."""
        meshes = _search(image.pixels, [])[: self._max_faces]
        return [measure(image.pixels, mesh, image.time_s, rank).face for rank, mesh in enumerate(meshes)]

    def step(self, image: ColorImage) -> list[ColorFace]:
        """The faces of the next frame, largest first. An id is never given to a second person."""
        followed = len(self._tracks)
        self._follow(image)
        due = not 0 <= image.time_s - self._searched_s < _SEARCH_EVERY_S
        if due or len(self._tracks) < followed or not self._tracks:
            self._searched_s = image.time_s
            self._admit(image)
        self._tracks.sort(key=lambda track: -track.region.side)
        return [track.face for track in self._tracks]

    def _follow(self, image: ColorImage) -> None:
        self._lost = [track for track in self._lost if abs(image.time_s - track.seen_s) <= _REMEMBER_S]
        kept: list[Track] = []
        for old in self._tracks:
            mesh = fit_mesh(image.pixels, old.region, _FOLLOW_TOLERANCE)
            new = mesh and measure(image.pixels, mesh, image.time_s, old.face.id, old)
            if new and same_face(old.face, new.face) and not _taken(new.region, (t.region for t in kept)):
                kept.append(new)
            else:
                self._lost.append(old)
        self._tracks = kept

    def _admit(self, image: ColorImage) -> None:
        for mesh in _search(image.pixels, [track.region for track in self._tracks]):
            if len(self._tracks) < self._max_faces:
                self._tracks.append(self._identify(measure(image.pixels, mesh, image.time_s, _NEW)))

    def _identify(self, track: Track) -> Track:
        for place, lost in enumerate(self._lost):
            if track.region.offset_from(lost.region) < 1 and same_face(lost.face, track.face):
                del self._lost[place]
                return replace(track, face=replace(track.face, id=lost.face.id))
        self._next_id += 1
        return replace(track, face=replace(track.face, id=self._next_id - 1))


def _search(pixels: UInt8, known: list[Region]) -> list[Mesh]:
    """The faces that lie in none of the known regions, largest first."""
    taken, meshes = list(known), []
    for detector in (FAR, NEAR):
        for region in detect(detector, pixels, whole(pixels)):
            mesh = None if _taken(region, taken) else fit_mesh(pixels, region)
            if mesh and not _taken(mesh.next_region, taken):
                taken.append(mesh.next_region)
                meshes.append(mesh)
        if taken:
            break
    return sorted(meshes, key=lambda mesh: -mesh.next_region.side)


def _taken(region: Region, others: Iterable[Region]) -> bool:
    return any(
        math.hypot(region.x - other.x, region.y - other.y) < 0.25 * max(region.side, other.side)
        for other in others
    )
