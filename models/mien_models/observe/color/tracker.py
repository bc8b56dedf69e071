"""Faces in colour pictures: found now and then by a detector, and followed by the mesh in between."""

import itertools
from dataclasses import replace

from mien_models.observe.color.face import ColorFace
from mien_models.observe.color.landmarks.mesh import refit_both_ways
from mien_models.observe.color.landmarks.photo import find_meshes
from mien_models.observe.color.landmarks.search import SearchSchedule, SearchView, overlaps, search
from mien_models.observe.color.strangeness import strangeness
from mien_models.observe.color.track import ColorTrack, measure
from mien_models.observe.identities import TRACK_MEMORY_S
from mien_sensors.frame import ColorImage

_MOST_REMEMBERED = 16
# For this long after a loss, every frame is searched.
_HUNT_S = 0.3
# With no room left, a face this much larger than the smallest takes its place.
_DISPLACING_SIZE = 1.4
_UNNAMED = -1


class ColorTracker:
    """Finds and follows up to `max_faces` faces in one stream's colour images."""

    def __init__(self, max_faces: int = 4) -> None:
        self._max_faces = max_faces
        self.reset()

    def reset(self) -> None:
        """Forget every face. Tracks are numbered again from 0."""
        self._tracks: list[ColorTrack] = []
        self._lost: list[ColorTrack] = []
        self._numbers = itertools.count()
        self._schedule = SearchSchedule()

    def find(self, image: ColorImage) -> list[ColorFace]:
        """Find the faces of an unrelated picture, largest first and numbered from 0. Tracks stay."""
        pixels = image.pixels
        meshes = find_meshes(pixels, self._max_faces)
        return [measure(pixels, mesh, image.time_s, rank).face for rank, mesh in enumerate(meshes)]

    def step(self, image: ColorImage) -> list[ColorFace]:
        """Follow the faces into the next frame, and return them largest first. A cut ends a track.

        A face that hasn't moved is the very object that the last frame gave, for a few frames at most.
        """
        followed = len(self._tracks)
        self._follow(image)
        lately_lost = len(self._tracks) < followed or self._is_hunting(image.time_s)
        for view in self._schedule.views(image.pixels, image.time_s, bool(self._tracks), lately_lost):
            self._admit(image, view)
            if self._tracks:
                break
        self._tracks.sort(key=lambda track: -track.region.side)
        return [track.face for track in self._tracks]

    def _is_hunting(self, time_s: float) -> bool:
        """Whether a face was lost a moment ago, and no other has taken its place."""
        return any(
            abs(time_s - lost.measured_s) <= _HUNT_S
            and not overlaps(lost.region, (one.region for one in self._tracks))
            for lost in self._lost
        )

    def _follow(self, image: ColorImage) -> None:
        recent = [track for track in self._lost if abs(image.time_s - track.measured_s) <= TRACK_MEMORY_S]
        self._lost = recent[-_MOST_REMEMBERED:]
        fits = []
        for old in self._tracks:
            if old.still_holds(image.pixels, image.time_s):
                fits.append((0.0, old, old))
            elif mesh := old.refit(image.pixels, image.time_s):
                new = measure(image.pixels, mesh, image.time_s, old.face.track, old)
                fits.append((strangeness(old.face, new.face, old.turn_deg), old, new))
            else:
                self._lost.append(old)
        # Where one head passes before another, both tracks land on it, and its own is the less strange.
        self._tracks = []
        for strange, old, new in sorted(fits, key=lambda fit: fit[0]):
            if strange < 1 and not overlaps(new.region, (track.region for track in self._tracks)):
                self._tracks.append(new)
            else:
                self._lost.append(old)

    def _admit(self, image: ColorImage, view: SearchView) -> None:
        regions = [track.region for track in self._tracks]
        room = self._max_faces - len(regions)
        least_side = 0 if room else _DISPLACING_SIZE * min(region.side for region in regions)
        for mesh in search(image.pixels, view, regions, max(room, 1), least_side):
            if not room:
                if mesh.next_region.side < least_side:
                    continue
                self._tracks.sort(key=lambda track: -track.region.side)
                self._lost.append(self._tracks.pop())
            settled = refit_both_ways(image.pixels, mesh)
            self._tracks.append(self._named(measure(image.pixels, settled, image.time_s, _UNNAMED)))

    def _named(self, track: ColorTrack) -> ColorTrack:
        nearby = [
            (strangeness(lost.face, track.face), place)
            for place, lost in enumerate(self._lost)
            if track.region.offset_from(lost.region) < 1
        ]
        if nearby and min(nearby)[0] < 1:
            number = self._lost.pop(min(nearby)[1]).face.track
        else:
            number = next(self._numbers)
        return replace(track, face=replace(track.face, track=number))
