"""From a corpus to a model of either profile, with its card."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mien_models.card import ModelCard
from mien_models.maths.arrays import Floats
from mien_models.model import Model
from mien_models.training.data.corpus import Corpus, counted
from mien_models.training.data.datasets.dataset import subject_hash
from mien_models.training.data.datasets.labels import in_order
from mien_models.training.fit import recipe
from mien_models.training.fit.paper_recipe import Projected, adapt_paper_model
from mien_sensors.errors import InputError

_MOST_HASHES = 35_000


def train_live(corpus: Corpus, base: Model, seed: int) -> Model:
    """Run the recipe on a corpus, keeping the base's networks."""
    model = recipe.fit(corpus.with_faces().takes, base, seed)
    return replace(model, card=_card("Trained", corpus, seed, model.card))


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


def trained_subjects(model: Model, subjects: Iterable[str]) -> list[str]:
    """Those of these subjects that the model's card lists."""
    hashes = set(model.card.subject_hashes)
    return sorted(subject for subject in set(subjects) if subject_hash(subject) in hashes)


def lacking_labels(model: Model, labels: Iterable[str | None]) -> list[str]:
    """Those of these labels that the model has no class for."""
    return [label for label in in_order(labels) if label not in model.classes]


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
