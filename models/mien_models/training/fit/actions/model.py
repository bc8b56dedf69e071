"""Fitting the facial action model to labelled frames and sequences."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mien_models.maths.dbn.cases import Cases, TimedLabels
from mien_models.maths.dbn.learning import fit_dbn, unlinked_dbn
from mien_models.maths.dbn.structure import find_clusters
from mien_models.measure.actions.model import MAX_CLUSTER_AUS, ActionModel
from mien_models.training.fit.actions.appearance import fit_appearance
from mien_models.training.fit.actions.calibration import calibrate, silent_input
from mien_models.training.fit.actions.crosstalk import no_crosstalk
from mien_models.training.fit.actions.table import MIN_EXAMPLES, ActionFrames, has_both_states
from mien_models.vocabulary import AUS, Input

# FACS never codes these together.
EXCLUSIONS = (("AU05", "AU45"), ("AU24", "AU25"), ("AU26", "AU27"))
_STRONG_LINKS = (("AU01", "AU02"), ("AU06", "AU12"), ("AU25", "AU26"))
_STEP_S = 1 / 30


def fit_action_model(
    frames: ActionFrames,
    sequences: Sequence[TimedLabels],
    base: ActionModel | None = None,
    seed: int = 0,
    keeps_links: bool = False,
) -> ActionModel:
    """Learn whatever has enough labels. The rest stays as in `base`, or without one can't be seen.

    The static network and the measurements learn from `frames`, and the transitions from `sequences`.
    `keeps_links` leaves the base's DBN and crosstalk, which every input shares.
    """
    if base is not None and base.aus != AUS:
        raise ValueError("the base model must have all of Mien's AUs")
    count = len(AUS)
    slices = Cases(frames.labels)
    start = base or _untrained(slices)
    network = start.network
    if not keeps_links:
        network = fit_dbn(network, slices, Cases.of_transitions(sequences, count, network.step_s))

    aus = measurable_aus(frames)
    appearance = start.appearance
    if frames.appearance is not None and "color" in aus:
        random = np.random.default_rng(seed)
        appearance = fit_appearance(frames, frames.appearance, aus["color"], appearance, random)
    model = replace(
        start,
        network=network,
        inputs={name: silent_input(count) for name in aus} | start.inputs,
        appearance=appearance,
    )
    return calibrate(model, frames, aus, keeps_links)


def measurable_aus(frames: ActionFrames) -> dict[Input, dict[bool, list[int]]]:
    """The AUs whose measurements these frames can teach, by input and by whether the baseline is personal."""
    aus: dict[Input, dict[bool, list[int]]] = {}
    for name in frames.inputs:
        modes = {}
        for personal in (False, True):
            enough = has_both_states(frames.labels[frames.calibration_rows(name, personal)], MIN_EXAMPLES)
            if name == "color":
                boosted = frames.readable(name, personal) & ~frames.held_out
                enough &= has_both_states(frames.labels[boosted], MIN_EXAMPLES)
            modes[personal] = np.flatnonzero(enough).tolist()
        if any(modes.values()):
            aus[name] = modes
    return aus


def _untrained(slices: Cases) -> ActionModel:
    exclusions, links = (
        tuple(tuple(map(AUS.index, pair)) for pair in pairs) for pairs in (EXCLUSIONS, _STRONG_LINKS)
    )
    clusters = find_clusters(slices, len(AUS), MAX_CLUSTER_AUS, exclusions + links)
    network = unlinked_dbn(clusters, exclusions, _STEP_S)
    # Until rows with both inputs say better, each counts for a little over half.
    fusion = np.repeat([[0.6], [0.6], [0.0]], len(AUS), axis=1)
    return ActionModel(AUS, network, {}, fusion, no_crosstalk(len(AUS)), None)
