"""An evaluation's report, its JSON, and the tables in which the terminal and the page show it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from mien_models.training.data.corpus import Corpus, counted
from mien_models.training.data.datasets.dataset import Skipped
from mien_models.training.evaluate.evaluation import Folds
from mien_models.training.evaluate.metrics import (
    ActionFigures,
    ExpressionFigures,
    ProtocolFigures,
    action_figures,
    expression_figures,
)
from mien_models.training.evaluate.scoring import Score

_HEADER = {"format": "mien-evaluation", "version": 1}


@dataclass(frozen=True)
class EvaluationMethod:
    """How the scores came about."""

    description: str
    profile: str
    seed: int
    folds: Folds  # empty for a given model
    notes: list[str]


@dataclass(frozen=True)
class TakeAnswer:
    """What the model said of one take."""

    name: str
    subject: str
    label: str | None
    answer: str | None
    posterior: dict[str, float]


@dataclass(frozen=True)
class EvaluationReport:
    """All that an evaluation found. Its fields are those of the JSON."""

    data: str
    layout: str
    simulated: bool
    subjects: int
    method: EvaluationMethod
    expressions: ExpressionFigures | None
    actions: ActionFigures | None
    protocol: ProtocolFigures | None
    skipped_takes: list[Skipped]
    skipped_frames: list[Skipped]
    takes: list[TakeAnswer]

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        method: EvaluationMethod,
        scores: Sequence[Score],
        protocol: ProtocolFigures | None,
    ) -> "EvaluationReport":
        return cls(
            corpus.path.name,
            corpus.layout,
            corpus.simulated,
            len(corpus.subjects),
            method,
            expression_figures(scores),
            action_figures(scores),
            protocol,
            corpus.skipped_takes,
            corpus.skipped_frames,
            [TakeAnswer(one.name, one.subject, one.label, one.answer, one.posterior) for one in scores],
        )

    def to_json(self) -> str:
        return json.dumps(_HEADER | asdict(self), indent=1, allow_nan=False) + "\n"

    @property
    def summary(self) -> str:
        return (
            f"{self.method.description}, {self.method.profile} profile. "
            f"{counted(len(self.takes), 'take')} of {counted(self.subjects, 'subject')}, "
            f"laid out as {self.layout}. Skipped: {counted(len(self.skipped_takes), 'take')} and "
            f"{counted(len(self.skipped_frames), 'frame')}."
        )

    @property
    def warnings(self) -> list[str]:
        simulated = "These faces are simulated. The figures don't predict accuracy on real people."
        return [simulated] * self.simulated + self.method.notes


@dataclass(frozen=True)
class ReportTable:
    """A table of text, in which the first cell of a row names it."""

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    shades: Sequence[Sequence[float]] = ()  # 0 to 1, for the cells after each row's name


def tables(report: EvaluationReport) -> Iterator[ReportTable]:
    """The report's figures as tables, in the order in which they are shown."""
    if report.protocol and report.expressions:
        yield from _protocol_tables(report.protocol, report.expressions)
    elif report.expressions:
        yield _accuracy_table(report.expressions)
        yield _confusion_table("Confusion matrix", report.expressions)
        yield from _delay_tables("Delay to detection", report.expressions)
    if report.actions:
        yield _action_table(report.actions)


def percent(share: float | None, digits: int = 1) -> str:
    """A share as a percentage, or a dash for None."""
    return "–" if share is None else f"{share:.{digits}%}"


def _interval(figures: ExpressionFigures) -> str:
    return " to ".join(map(percent, figures.accuracy_interval))


def _accuracy_table(figures: ExpressionFigures) -> ReportTable:
    rows = [
        ("Takes right", percent(figures.accuracy)),
        ("95% interval", _interval(figures)),
        ("Mean over classes", percent(figures.balanced_accuracy)),
    ]
    for phase, share in (("Apex", figures.apex_frame_accuracy), ("Rest", figures.rest_frame_accuracy)):
        rows += [(f"{phase} frames right", percent(share))] * (share is not None)
    return ReportTable("Accuracy", "A missed face counts as a wrong answer.", (), rows)


def _confusion_table(title: str, figures: ExpressionFigures) -> ReportTable:
    missed = any(figures.no_face.values())
    header = ["Label", *next(iter(figures.confusion.values())), *["no face"] * missed, "Right"]
    rows, shades = [], []
    for label, answers in figures.confusion.items():
        counts, takes = [*answers.values(), *[figures.no_face[label]] * missed], figures.takes_of(label)
        rows.append([label, *map(str, counts), percent(answers[label] / takes)])
        shades.append([count / takes for count in counts])
    return ReportTable(
        title, "Takes by their label, and in columns by the model's answer.", header, rows, shades
    )


def _delay_tables(title: str, figures: ExpressionFigures) -> Iterator[ReportTable]:
    rows = [
        [
            "First apex frame" if delay.since == "apex" else "Start of the take",
            f"{delay.detected} of {delay.takes}",
            *(
                "–" if at_s is None else f"{1000 * at_s:.0f} ms"
                for at_s in (delay.median_s, delay.slowest_tenth_s)
            ),
        ]
        for delay in figures.delays
    ]
    if rows:
        note = "Until the label first becomes the top class. A negative delay comes before the apex."
        yield ReportTable(title, note, ("Counted from", "Detected", "Median", "90th percentile"), rows)


def _action_table(actions: ActionFigures) -> ReportTable:
    rows = [
        [
            name,
            f"{au.frames:,}",
            f"{au.present:,}",
            *("–" if value is None else f"{value:.2f}" for value in (au.auc, au.f1)),
            percent(au.false_negative_rate),
            percent(au.false_positive_rate),
        ]
        for name, au in actions.aus.items()
    ]
    means = {"AUC": actions.mean_auc, "F1": actions.mean_f1}
    mean = "".join(f"Mean {name} is {value:.2f}. " for name, value in means.items() if value is not None)
    note = f"{mean}Coded frames only; an AU that the evidence can't see is left out."
    return ReportTable(
        "Action units",
        note,
        ("AU", "Frames", "Present", "AUC", "F1", "False negatives", "False positives"),
        rows,
    )


def _protocol_tables(protocol: ProtocolFigures, ours: ExpressionFigures) -> Iterator[ReportTable]:
    runs = {
        "This run, paper profile": ours,
        "This run, live profile": protocol.live,
        "This run, paper profile, six classes": protocol.six_classes,
    }
    rows = [["Le, Tang and Huang, on BU-4DFE", percent(protocol.published_accuracy, 2), "–"]]
    rows += [[name, percent(run.accuracy, 2), _interval(run)] for name, run in runs.items() if run]
    note = "Happiness, sadness and surprise, unless it says six. A missed face counts as a wrong answer."
    yield ReportTable("Accuracy", note, ("", "Sequences right", "95% interval"), rows)

    published = protocol.published_confusion
    shares = [
        [ours.confusion[label][answer] / ours.takes_of(label) for answer in published] for label in published
    ]
    rows = [
        [label, *(f"{share:.4f} ({theirs:.4f})" for share, theirs in zip(row, table.values(), strict=True))]
        for row, (label, table) in zip(shares, published.items(), strict=True)
    ]
    note = "Shares of each label's sequences. The paper's Table I is in brackets."
    yield ReportTable("Confusion matrix", note, ("Label", *published), rows, shares)
    if protocol.live:
        yield _confusion_table("Live profile, which may also answer neutral", protocol.live)
        yield from _delay_tables("Live profile's delay to detection", protocol.live)
    if protocol.six_classes:
        yield _confusion_table("Six classes", protocol.six_classes)
    if protocol.fewer_subjects:
        rows = [
            [str(one.training_subjects), percent(one.ubm_map), percent(one.baum_welch)]
            for one in protocol.fewer_subjects
        ]
        note = "Both learners get the same projection, fitted on those subjects alone."
        yield ReportTable(
            "Less training data", note, ("Training subjects", "UBM and MAP", "Baum-Welch"), rows
        )
    if protocol.noise:
        rows = [
            [f"{one.noise_mm:g} mm", percent(one.trained_without), percent(one.trained_with)]
            for one in protocol.noise
        ]
        note = "Correlated noise, added to each depth image before alignment. A D435 at 0.6 m has 1.4 mm."
        yield ReportTable(
            "Sensor noise", note, ("Added noise", "Trained without it", "Trained with it"), rows
        )
