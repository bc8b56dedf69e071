"""Lays acts and speech on a clock, over the blinks, glances and head movements that never stop."""

from dataclasses import dataclass

import numpy as np

from mien_models.maths.arrays import Float32
from mien_models.simulation.acting import motion
from mien_models.simulation.acting.script import Script, perform
from mien_models.simulation.acting.speech import utterance, while_speaking
from mien_models.simulation.people.controls import CONTROLS, INDEX, vector
from mien_models.simulation.people.mesh import smoothstep
from mien_models.simulation.person import Person
from mien_models.vocabulary import NEUTRAL, PHASES

# The share of an onset that passes before a control starts: the cheeks and the parting lips trail a smile.
_LAGS = vector({"AU06": 0.25, "AU07": 0.15, "AU17": 0.15, "upper_lip": 0.2, "lower_lip": 0.2, "jaw": 0.12})
_MIDDLE_HEAD_PERIOD_S = 6.0


@dataclass(frozen=True, slots=True)
class Act:
    """One movement of the face, from rest through its apex and back."""

    label: str | None
    controls: Float32  # at the apex
    start_s: float
    onset_s: float
    hold_s: float
    offset_s: float

    @property
    def end_s(self) -> float:
        return self.start_s + self.onset_s + self.hold_s + self.offset_s


class Stage:
    """Gathers acts and speech over a stretch of time, and makes a script of them."""

    def __init__(self, rng: np.random.Generator, duration_s: float, fps: float) -> None:
        self._rng = rng
        self._duration_s = duration_s
        self.time_s = np.arange(max(1, int(np.ceil(duration_s * fps - 1e-6)))) / fps
        frames = len(self.time_s)
        self.controls = np.zeros((frames, len(CONTROLS)), np.float32)
        self.labels = np.full(frames, NEUTRAL, object)
        self.speaking = np.zeros(frames, bool)
        self._phases = np.zeros(frames, int)
        self._strength = np.zeros(frames, np.float32)

    def play(self, act: Act) -> None:
        """Add an act, in which each control rises and falls at its own pace."""
        span = slice(*np.searchsorted(self.time_s, (act.start_s, act.end_s)))
        time_s = self.time_s[span]
        apex_s, release_s = act.start_s + act.onset_s, act.end_s - act.offset_s
        late_in, early_in, late_out, early_out = self._rng.uniform(0, 0.2, (4, len(CONTROLS)))
        rise = smoothstep((time_s[:, None] - act.start_s) / act.onset_s, _LAGS + late_in, 1 - early_in)
        fall = smoothstep((time_s[:, None] - release_s) / act.offset_s, 1 - early_out - _LAGS / 2, late_out)
        waver = 1 + 0.035 * motion.wander(self._rng, time_s, 2.0, 1)
        self.controls[span] += rise * fall * waver * act.controls
        if act.label == NEUTRAL:
            return
        self.labels[span] = act.label
        self._phases[span] = 1 + np.searchsorted((apex_s, release_s), time_s, side="right")
        self._strength[span] = rise * fall @ np.abs(act.controls) / np.abs(act.controls).sum()

    def speak(self, start_s: float, end_s: float) -> None:
        """Add talk between two times, over whatever the face does then."""
        span = slice(*np.searchsorted(self.time_s, (start_s, end_s)))
        time_s = self.time_s[span]
        fade = smoothstep(time_s, start_s, start_s + 0.12) * smoothstep(time_s, end_s, end_s - 0.15)
        sounds = utterance(self._rng, time_s, start_s, end_s)
        self.controls[span] = while_speaking(self.controls[span], sounds, fade)
        self.speaking[span] = True

    def script(self, person: Person, turn_deg: float, gaze_reach: float = 0.3) -> Script:
        """Have a person perform it all, with tremor, glances, blinks and head movements added."""
        rng, time_s = self._rng, self.time_s
        intended = self.controls + motion.tremor(motion.wander(rng, time_s, 4.0, len(CONTROLS)))
        intended += motion.gaze(motion.glances(rng, time_s, self._duration_s, gaze_reach))
        blink = intended[:, INDEX["AU45"]]
        np.maximum(blink, motion.blinks(rng, time_s, self._duration_s, first_s=0.3), out=blink)
        return Script(
            time_s,
            *perform(person, intended),
            tuple(self.labels),
            tuple(PHASES[phase] for phase in self._phases),
            self._strength,
            self.speaking,
            *motion.head(rng, time_s, turn_deg, _MIDDLE_HEAD_PERIOD_S * rng.uniform(0.6, 1.6)),
        )
