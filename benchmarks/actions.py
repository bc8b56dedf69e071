"""Action unit accuracy on simulated, unseen people: the comparison of Tong, Chen and Ji, and single AUs.

Run: python benchmarks/actions.py
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from joblib import Parallel, delayed

from mien_models.maths.arrays import Float64
from mien_models.maths.dbn.cases import Cases
from mien_models.maths.dbn.learning import fit_node
from mien_models.maths.dbn.network import Dbn, DbnNode
from mien_models.measure.actions.model import ActionModel
from mien_models.model import Model, load_model
from mien_models.simulation import scripts
from mien_models.simulation.assets import load_assets
from mien_models.simulation.conditions import Conditions, draw_conditions, setting
from mien_models.simulation.person import make_person
from mien_models.simulation.render import render
from mien_models.threads import use_one_core
from mien_models.training.data.readings import observe, replay
from mien_models.training.data.take import Take
from mien_models.training.default.build import Groups
from mien_models.training.default.films import behaviour, coding_of, film_shuffle
from mien_models.training.evaluate.metrics import au_figures
from mien_models.training.fit.actions.calibration import calibrate
from mien_models.training.fit.actions.crosstalk import no_crosstalk
from mien_models.training.fit.actions.frames import action_frames
from mien_models.training.fit.actions.table import ActionFrames
from mien_models.training.fit.annotation import with_neutrals
from mien_models.training.fit.measuring import networks_of
from mien_models.vocabulary import AUS

DATA = Path(os.environ.get("MIEN_DATA", "../shared/data"))
REST_ROWS = 12
ALONE = "AdaBoost alone"
VIDEOS: dict[str, Callable[[int], Conditions]] = {
    "video of every quality": lambda seed: draw_conditions(seed, "color"),
    "poor webcam": lambda seed: setting("poor webcam", seed, "color", "tight"),
}


def film_behaviour(seed: int, video: str) -> Take:
    """Expressions, single AUs and speech, with the head turning to 25°."""
    use_one_core()
    person = make_person(load_assets(DATA), seed, "test")
    script = scripts.mixed(person, seed, duration_s=10, turn_deg=25)
    readings = observe(render(person, script, VIDEOS[video](seed)))
    return Take(readings, person.name, coding=coding_of(script), rest_rows=REST_ROWS)


def film_single_au(seed: int) -> Take:
    use_one_core()
    person = make_person(load_assets(DATA), seed, "test")
    script = scripts.single_au(person, AUS[seed % len(AUS)], seed, rest_s=0.5, hold_s=0.8)
    frames = render(person, script, setting("D435 at 0.6 m", seed, "both", "tight"))
    return Take(observe(frames), person.name, coding=coding_of(script), rest_rows=REST_ROWS)


def without_networks(model: Model, takes: Sequence[Take]) -> ActionFrames:
    """Frames for calibration in which the networks say nothing."""
    frames = action_frames([], with_neutrals(takes, {}), networks_of(model.live))
    frames.inputs["color"].personal.logits[:] *= 0
    return frames


def without_shapes(model: ActionModel) -> ActionModel:
    mute = tuple(replace(component, weight=0.0) for component in model.appearance.components)
    return replace(model, appearance=replace(model.appearance, components=mute))


def without_links(model: ActionModel) -> ActionModel:
    """Each AU on its own, as common as before, and with no memory."""
    count, priors = len(AUS), 1 / (1 + np.exp(-model.prior_log_odds))
    alone = Dbn(
        tuple(DbnNode((), (), priors[[au]]) for au in range(count)),
        tuple(DbnNode((au,), (), priors[[au, au]]) for au in range(count)),
        model.network.step_s,
        tuple((au,) for au in range(count)),
        (),
    )
    return replace(model, network=alone, crosstalk=no_crosstalk(count))


def variants(full: ActionModel, frames: ActionFrames, transitions: Cases) -> dict[str, ActionModel]:
    """The paper's three models. They share the full model's stumps, and each is calibrated for itself."""
    count, network, shapeless = len(AUS), full.network, without_shapes(full)
    own = tuple(fit_node(transitions, au, count, [au], network.static[au].parents) for au in range(count))
    models = {
        ALONE: without_links(shapeless),
        "Static links": replace(shapeless, network=replace(network, transition=own)),
        "Full, no network": full,
    }
    return {name: calibrate(one, frames, {"color": {True: range(count)}}) for name, one in models.items()}


def rates(model: Model, takes: Sequence[Take], given_neutral: bool = True, stills: bool = False) -> Float64:
    """(3, AUs): false negative rate, false positive rate and F1. A missed face has no AUs."""
    said = []
    for take in takes:
        neutral = take.readings.baseline(range(take.rest_rows)) if given_neutral else None
        for face in replay(take.readings, model, neutral, stills):
            said.append([face is not None and au in face.active_aus for au in AUS])
    present = np.concatenate([take.coding.present == 1 for take in takes])
    figures = map(au_figures, present.T, np.transpose(said))
    return np.array([(au.false_negative_rate, au.false_positive_rate, au.f1) for au in figures], float).T


def print_table(columns: dict[str, list[str]]) -> None:
    rows = [
        ["AU", *columns],
        ["---"] * (len(columns) + 1),
        *zip([*AUS, "Mean"], *columns.values(), strict=True),
    ]
    print("\n".join(f"| {' | '.join(row)} |" for row in rows), end="\n\n")


def compare(model: Model, films: dict[str, list[Take]], calibration: Sequence[Take]) -> None:
    """Print the paper's comparison for each kind of video."""
    live = model.live
    minutes = behaviour(load_assets(DATA), Groups().behaviour)
    transitions = Cases.of_transitions(minutes, len(AUS), live.actions.network.step_s)
    models = variants(live.actions, without_networks(model, calibration), transitions) | {
        "Full": live.actions
    }
    for video, takes in films.items():
        columns = {}
        for name, actions in models.items():
            table = rates(replace(model, live=replace(live, actions=actions)), takes, stills=name == ALONE).T
            table = np.vstack([table, np.nanmean(table, axis=0)])
            columns[name] = [f"{missed:.1%} / {false:.1%} / {f1:.2f}" for missed, false, f1 in table]
        frames = sum(len(take) for take in takes)
        found = sum(len(take.readings.rows("color")) for take in takes)
        print(f"Simulated {video}: {len(takes)} unseen people, a face found in {found} of {frames} frames.")
        print(
            "False negatives / false positives / F1 of the most probable joint state, neutral face given:\n"
        )
        print_table(columns)


def single_aus(model: Model, takes: Sequence[Take]) -> None:
    """Print each AU's F1 by input, with the neutral face given and learned."""
    columns = {}
    for use in ("color", "depth", "both"):
        seen = [replace(take, readings=take.readings.using(use)) for take in takes]
        visible = np.isin(AUS, model.live.actions.visible("depth")) | (use != "depth")
        for given_neutral in (True, False):
            f1 = np.where(visible, rates(model, seen, given_neutral)[2], np.nan)
            cells = [f"{value:.2f}".replace("nan", "null") for value in (*f1, np.nanmean(f1))]
            columns[f"{use}, neutral {'given' if given_neutral else 'learned'}"] = cells
    print(f"Simulated D435 at 0.6 m, {len(takes)} unseen people with one AU each.")
    print("F1 over the frames of all the sequences, so that mistaking one AU for another counts:\n")
    print_table(columns)


def main(
    model: Annotated[Path | None, typer.Option(help="Instead of the built-in model.")] = None,
    people: Annotated[
        int, typer.Option(min=20, help="For the comparison; thrice as many for the rest.")
    ] = 60,
) -> None:
    loaded, parallel = load_model(model), Parallel(n_jobs=-1)
    films = {
        video: parallel(delayed(film_behaviour)(seed, video) for seed in range(people)) for video in VIDEOS
    }
    seeds = Groups().calibration[: 3 * people]
    compare(loaded, films, parallel(delayed(film_shuffle)(DATA, "color", (), seed) for seed in seeds))
    single_aus(loaded, parallel(map(delayed(film_single_au), range(1000, 1000 + 3 * people))))


if __name__ == "__main__":
    typer.run(main)
