"""From a corpus to a model of either profile, with its card."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from mien_models.card import ModelCard
from mien_models.maths.arrays import Floats
from mien_models.model import LiveModel, Model
from mien_models.observe.readings import VALUE_COUNTS
from mien_models.training.data.corpus import Corpus, counted
from mien_models.training.data.datasets.dataset import subject_hash
from mien_models.training.data.datasets.labels import in_order
from mien_models.training.fit import recipe
from mien_models.training.fit.paper_recipe import Projected, adapt_paper_model
from mien_models.vocabulary import Input
from mien_sensors.errors import InputError

_MOST_HASHES = 35_000


def train_live(
    corpus: Corpus, base: Model, seed: int, fine_tunes: bool = False, relinks: bool = False
) -> Model:
    """Run the recipe on a corpus, on top of a base."""
    settings = recipe.Recipe(fine_tunes=fine_tunes, relinks=relinks)
    model = recipe.fit(corpus.with_faces().takes, base, seed, settings)
    return replace(model, card=_card("Fine-tuned" if fine_tunes else "Trained", corpus, seed, model.card))


def train_paper(corpus: Corpus, seed: int) -> Model:
    """Train the paper's classifier from nothing."""
    classes = in_order(take.label for take in corpus.with_faces().takes)
    if len(classes) < 2:
        raise InputError(f"the paper profile needs takes of two or more labels, and there are {len(classes)}")
    paper = Projected.of(*_motions(corpus, classes)).fit_ubm_map(seed)
    return Model("paper", classes, (), _card("Trained", corpus, seed, ModelCard("")), paper=paper)


def adapt_to_person(corpus: Corpus, base: Model) -> Model:
    """Adapt a model of either profile to one person's takes."""
    if base.paper:
        model = replace(base, paper=adapt_paper_model(base.paper, *_motions(corpus, base.classes)))
    else:
        model = recipe.adapt(corpus.with_faces().takes, base)
    return replace(model, card=_card("Adapted to one person", corpus, base.card.seed, base.card))


def changed_parts(model: LiveModel, base: LiveModel) -> tuple[list[str], list[str]]:
    """Name the parts that training has just changed, and those that it kept from the base."""
    changes: dict[str, dict[tuple[Input, bool], bool]] = defaultdict(dict)
    for name, (_, part) in model.inputs.items():
        old, actions = base.inputs[name][1], (model.actions.inputs.get(name), base.actions.inputs.get(name))
        for personal, now, before in (
            (False, part.population, old.population),
            (True, part.personal, old.personal),
        ):
            calibration, old_calibration = (one and one.calibration(personal) for one in actions)
            changes["the measuring networks"][name, personal] = now.network is not before.network
            changes["expressions"][name, personal] = now.expression.context is not before.expression.context
            changes["action units"][name, personal] = calibration is not old_calibration
    trained, kept = (
        [
            f"{title}{_where(own)}"
            for title, by_measurer in changes.items()
            if (own := [key for key, value in by_measurer.items() if value is side])
        ]
        for side in (True, False)
    )
    (kept if model.actions.network is base.actions.network else trained).append("the links between AUs")
    return trained, kept


def trained_subjects(model: Model, subjects: Iterable[str]) -> list[str]:
    """Those of these subjects that the model's card lists."""
    hashes = set(model.card.subject_hashes)
    return sorted(subject for subject in set(subjects) if subject_hash(subject) in hashes)


def lacking_labels(model: Model, labels: Iterable[str | None]) -> list[str]:
    """Those of these labels that the model has no class for."""
    return [label for label in in_order(labels) if label not in model.classes]


def _where(measurers: Sequence[tuple[Input, bool]]) -> str:
    """Words such as " (depth, color with a baseline)", or none for all four."""
    names = [
        name
        if (name, not personal) in measurers
        else f"{name} {'with' if personal else 'without'} a baseline"
        for name, personal in measurers
    ]
    return "" if len(measurers) == 2 * len(VALUE_COUNTS) else f" ({', '.join(dict.fromkeys(names))})"


def _motions(corpus: Corpus, classes: Sequence[str]) -> tuple[list[Floats], list[int]]:
    pairs = [(take.readings.motions[0.0], take.label) for take in corpus.with_faces().takes]
    return [motion for motion, label in pairs if label], [classes.index(label) for _, label in pairs if label]


def _card(how: str, corpus: Corpus, seed: int, base: ModelCard) -> ModelCard:
    """It names no path and no subject. The base's subjects stay listed, but its figures no longer hold."""
    takes = counted(len(corpus.takes), "simulated take" if corpus.simulated else "take")
    data = f"{takes} of {counted(len(corpus.subjects), 'subject')}, laid out as {corpus.layout}."
    # Of more subjects than a file's header holds, a sample still shows that a set was trained on.
    hashes = sorted(map(subject_hash, corpus.subjects))[: max(_MOST_HASHES - len(base.subject_hashes), 0)]
    return replace(
        base,
        description=f"{how} with `mien train`.",
        training_data=f"{data} Its base: {base.training_data}" if base.training_data else data,
        seed=seed,
        subject_hashes=tuple(sorted({*base.subject_hashes, *hashes})),
        metrics={},
    )
