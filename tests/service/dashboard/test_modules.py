"""The page's pure functions, run in the browser."""

import numpy as np
import pytest

from mien.outputs.openface_csv import describe_csv
from mien.protocol.preview import encode_preview
from mien_models.results import FaceView
from tests.service.dashboard.browser import chromium, open_page
from tests.service.dashboard.scripted import ADDRESS, ScriptedServer
from tests.service.made_up import face, frame, message


@pytest.fixture(scope="module")
def run():
    with chromium() as browser, open_page(browser) as page:
        ScriptedServer(page).streams = []
        page.goto(ADDRESS)
        yield lambda module, function, argument=None: page.evaluate(
            f"async (argument) => ({function})(await import('{ADDRESS}static/{module}'), argument)", argument
        )


def test_the_level_curves_of_a_cone_are_closed_circles(run):
    y, x = np.indices((41, 31))
    heights = -np.hypot(x - 15.2, y - 20.3)
    heights[heights < -14.5] = np.nan
    segments = run(
        "views/relief.js",
        """({ traceContours }, heights) => {
            const segments = [];
            traceContours(heights, 41, 31, 4, (...segment) => segments.push(segment.slice(0, 4)));
            return segments;
        }""",
        heights.ravel().tolist(),
    )
    ends = np.reshape(segments, (-1, 2, 2))
    radii = np.linalg.norm(ends - (15.2, 20.3), axis=2)
    lengths = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
    assert set(radii.round().ravel()) == {4, 8, 12}
    assert radii == pytest.approx(radii.round(), abs=0.05)
    for radius in (4, 8, 12):
        assert lengths[radii[:, 0].round() == radius].sum() == pytest.approx(2 * np.pi * radius, rel=0.02)


def test_smoothing_keeps_a_slope_and_a_hole(run):
    slope = np.add.outer(2.0 * np.arange(4), np.arange(8))
    slope[1, 6] = np.nan
    result = run("views/relief.js", "({ smoothed }, grid) => smoothed(grid, 4, 8)", slope.ravel().tolist())
    result = np.reshape(result, slope.shape)
    assert result[:, :5] == pytest.approx(slope[:, :5])
    assert (np.isnan(result) == np.isnan(slope)).all()


def test_a_preview_decodes_to_what_was_encoded(run):
    height_mm = np.array([[0.0, -12.5, np.nan], [-80.25, 1.0, 2.0]], np.float32)
    points = np.array([[1.5, 2.0]], np.float32)
    views = [FaceView(0, points, None, None), FaceView(1, points, height_mm, height_mm / 5)]
    size, faces = run(
        "app/preview.js",
        """async ({ decodePreview }, bytes) => {
            const { bitmap, faces } = await decodePreview(new Uint8Array(bytes).buffer);
            return [[bitmap.width, bitmap.height], faces];
        }""",
        list(encode_preview(frame(), [face(0), face(1)], views, 0)),
    )
    assert (size, faces[0]["relief"], faces[1]["points"]) == ([64, 48], None, [1.5, 2.0])
    np.testing.assert_allclose(faces[1]["relief"]["heightMm"], height_mm.ravel(), atol=0.005)
    np.testing.assert_allclose(faces[1]["relief"]["movedMm"], height_mm.ravel() / 5, atol=0.005)


@pytest.mark.parametrize(
    ("file_name", "name"),
    [
        ("Zoë's Model (2).MIEN", "zoe-s-model-2"),
        ("default.mien", "default-3"),
        ("模型.mien", "model"),
        ("x" * 200, "x" * 56),
    ],
)
def test_a_file_name_becomes_a_free_model_name(run, file_name, name):
    function = "({ freeName }, fileName) => freeName(fileName, ['default', 'default-2'])"
    assert run("views/models.js", function, file_name) == name


def test_a_full_recording_keeps_the_newest_rows_in_order(run):
    most, overflowed, numbers = run(
        "app/recording.js",
        """async ({ Recording, MAX_ROWS }, [table, frame]) => {
            const recording = new Recording();
            const model = { classes: [], aus: [] };
            for (let i = 0; i < MAX_ROWS + 7; i++) recording.add(table, { ...frame, frame: i }, model);
            const lines = (await recording.csv().text()).trim().split("\\n").slice(1);
            return [MAX_ROWS, recording.overflowed, lines.map((line) => parseInt(line)).join()];
        }""",
        [describe_csv(), message(0)],
    )
    assert overflowed
    assert numbers.split(",") == [str(number) for number in range(8, most + 8)]
