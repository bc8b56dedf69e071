import cv2
import numpy as np
import pytest

from mien.outputs.plot import draw, plot_file
from mien.outputs.plot_series import MAX_COLUMNS, PlotSeries
from mien.protocol.episodes import EpisodeTracker
from mien_models.vocabulary import AUS, EXPRESSIONS
from mien_sensors.errors import InputError
from tests.service.made_up import PAPER_CLASSES, face, message, paper_face


def test_a_long_stream_is_averaged_into_a_bounded_series():
    series, count = PlotSeries(EXPRESSIONS, AUS), 2 * MAX_COLUMNS + 400
    frames = [message(0, face(probability=p)) for p in (0.2, 0.6)]
    for n in range(count):
        series.add_frame(frames[n % 2] | {"time": float(n)})
    expressions, aus = series.probabilities(0)
    np.testing.assert_allclose(series.times_s(), np.arange(0, count, 4) + 1.5)
    np.testing.assert_allclose(expressions[EXPRESSIONS.index("happiness")], 0.4)
    assert np.isnan(aus[AUS.index("AU45")]).all()


def test_each_face_keeps_its_panel_when_their_sizes_swap():
    series, pair = PlotSeries(EXPRESSIONS, AUS), [face(7), face(9, "fear")]
    for n in range(10):
        series.add_frame(message(n, *pair[:: 1 if n < 5 else -1]))
    panels = draw({"cam": series}, EXPRESSIONS, AUS).subfigs
    for panel, shown in zip(panels, ("happiness", "fear"), strict=True):
        assert list(panel.axes[0].lines[EXPRESSIONS.index(shown)].get_ydata()) == [0.9] * 10


def test_a_model_without_aus_gets_no_heat_map(tmp_path):
    series = PlotSeries(PAPER_CLASSES, ())
    series.add_frame(message(0, paper_face()))
    (axes,) = draw({"cam": series}, PAPER_CLASSES, ()).axes
    assert list(axes.lines[0].get_ydata()) == [0.9]
    with (
        pytest.raises(InputError, match="nothing to draw"),
        plot_file(tmp_path / "a.png", ["cam"], (), (), False),
    ):
        pass


ODD = ["neutral", r"_$\bad{$ 笑"]


@pytest.mark.parametrize(
    ("classes", "frames"),
    [
        (EXPRESSIONS, []),
        ((), [message(0, face(), aus_only=True)]),
        (ODD, [message(n, face(expression=dict(zip(ODD, (0.1, 0.9), strict=True)))) for n in range(9)]),
    ],
    ids=["no frames", "one still with AUs only", "an episode with an awkward name"],
)
def test_awkward_input_is_drawn(tmp_path, classes, frames):
    tracker = EpisodeTracker()
    with plot_file(tmp_path / "a.png", ["cam"], classes, AUS, force=False) as write:
        for sent in [m for one in frames for m in (one, *tracker.update(one))] + tracker.close("source_lost"):
            write(sent)
    assert cv2.imread(str(tmp_path / "a.png")).std() > 10
