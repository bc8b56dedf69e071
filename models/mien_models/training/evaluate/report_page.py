"""The report as one HTML page that loads nothing and runs nothing."""

import base64
import io
from collections.abc import Iterator, Sequence
from html import escape

from matplotlib.figure import Figure

from mien_models.training.evaluate.metrics import Reliability
from mien_models.training.evaluate.report import EvaluationReport, ReportTable, percent, tables

_MOST_ROWS = 200
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 54rem;
       margin: 2.5rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin-bottom: .3rem } h2 { font-size: 1.1rem; margin: 2.2rem 0 0 }
p { margin: .2rem 0 .7rem; color: #4c586a }
.warning { background: #fff4d6; border-left: 4px solid #d99a00; color: #1c2430; padding: .5rem .8rem }
.scroll { overflow-x: auto } img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .35rem .8rem; border-bottom: 1px solid #dde2e9; text-align: right; vertical-align: top }
th:first-child, .words th, .words td { text-align: left }
tbody th { font-weight: 500 } thead th { color: #4c586a; font-weight: 600 }
"""


def to_html(report: EvaluationReport) -> str:
    """The whole page, with its pictures inside it."""
    title = escape(f"Mien evaluation: {report.data}")
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{title}</title><style>{_STYLE}</style><main><h1>{title}</h1><p>{escape(report.summary)}</p>",
        *(f'<p class="warning">{escape(warning)}</p>' for warning in report.warnings),
        *map(_table, tables(report)),
        *_calibration(report),
        *(_table(table, "words") for table in _lists(report)),
        "</main></html>\n",
    ]
    return "\n".join(parts)


def _table(table: ReportTable, kind: str = "figures") -> str:
    header = "".join(f'<th scope="col">{escape(name)}</th>' for name in table.header)
    rows = []
    for at, (name, *cells) in enumerate(table.rows):
        shades = dict(enumerate(table.shades[at])) if table.shades else {}
        shown = (
            f"<td{_shade(shades.get(column, 0))}>{escape(cell)}</td>" for column, cell in enumerate(cells)
        )
        rows.append(f'<tr><th scope="row">{escape(name)}</th>{"".join(shown)}</tr>')
    return (
        f'<h2>{escape(table.title)}</h2><p>{escape(table.note)}</p><div class="scroll"><table class="{kind}">'
        f"<thead><tr>{header}</tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
    )


def _shade(share: float) -> str:
    return f' style="background: rgb(56 132 232 / {0.08 + 0.5 * share:.2f})"' if share else ""


def _calibration(report: EvaluationReport) -> Iterator[str]:
    parts = {
        "Answers for takes": report.expressions,
        "Live profile's answers": report.protocol and report.protocol.live,
        "AUs in frames": report.actions,
    }
    curves = {name: part.calibration for name, part in parts.items() if part and part.calibration}
    if curves:
        yield "<h2>Calibration</h2><p>How often a probability came true. Larger dots hold more cases.</p>"
    for name, calibration in curves.items():
        caption = f"{name}: mean gap {percent(calibration.expected_error)}"
        picture = base64.b64encode(_reliability_svg(caption, calibration)).decode()
        yield f'<img alt="{escape(caption)}" src="data:image/svg+xml;base64,{picture}">'


def _reliability_svg(caption: str, calibration: Reliability) -> bytes:
    figure = Figure(figsize=(4, 3.8), layout="constrained")
    axes = figure.add_subplot(xlabel="Stated probability", ylabel="Share that came true")
    axes.set_title(caption, fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)
    axes.plot((0, 1), (0, 1), color="#b6bfcc", linestyle="--", linewidth=1, zorder=0)
    bins, most = calibration.bins, max(one.count for one in calibration.bins)
    sizes = [12 + 140 * one.count / most for one in bins]
    axes.scatter([one.mean_probability for one in bins], [one.share_true for one in bins], sizes, "#3884e8")
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def _lists(report: EvaluationReport) -> Iterator[ReportTable]:
    wrong = [one for one in report.takes if one.label not in (None, one.answer)]
    lists: Sequence[tuple[str, Sequence[str], Sequence[Sequence[str]]]] = (
        (
            "Wrong answers",
            ("Take", "Label", "Answer"),
            [(one.name, one.label or "", one.answer or "no face") for one in wrong],
        ),
        ("Skipped takes", ("Take", "Cause"), [(one.name, one.cause) for one in report.skipped_takes]),
        ("Skipped frames", ("Frame", "Cause"), [(one.name, one.cause) for one in report.skipped_frames]),
    )
    for title, header, rows in lists:
        if rows:
            note = f"The first {_MOST_ROWS}; the JSON has them all." if len(rows) > _MOST_ROWS else ""
            yield ReportTable(f"{title}: {len(rows)}", note, header, rows[:_MOST_ROWS])
