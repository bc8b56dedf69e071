from dataclasses import replace

import numpy as np
import pytest

from mien_models.maths.pose import Pose
from mien_models.observe.color.geometry import GEOMETRY_NAMES, geometry
from mien_models.observe.color.landmarks.topology import NOSE_TIP
from mien_models.observe.color.tracker import ColorTracker
from mien_models.simulation import scripts
from mien_models.simulation.acting.script import perform
from mien_models.simulation.conditions import SENSORS, SETTINGS, draw_conditions, setting
from mien_models.simulation.people.controls import vector
from mien_models.simulation.person import make_person
from mien_models.simulation.render import render
from tests.models.simulation.looking_up import pixel_of


def posing(person, *poses):
    """A still head that shows one set of controls a frame."""
    controls, aus = perform(person, np.array([vector(pose) for pose in poses]))
    return replace(scripts.rest(person, duration_s=len(poses) / 30, turn_deg=0), controls=controls, aus=aus)


@pytest.mark.parametrize("canvas", ["full", "tight"])
def test_both_cameras_see_the_nose_where_the_script_puts_it(person, canvas):
    script = scripts.rest(person, turn_deg=30)
    conditions = replace(setting("ideal", canvas=canvas), registered=False, offset_mm=(60, -30))
    for frame in render(person, script, conditions, [0, 45, 89]):
        nose_mm = conditions.place_mm + script.position_mm[frame.index]
        column, row = np.rint(pixel_of(nose_mm, frame.depth.intrinsics)).astype(int)
        assert frame.depth.pixels[row, column] * frame.depth.unit_mm == pytest.approx(nose_mm[2], abs=1)

        (face,) = ColorTracker().find(frame.color)
        expected_px = pixel_of((frame.depth_to_color @ [*nose_mm, 1])[:3], frame.color.intrinsics)
        assert np.linalg.norm(face.landmarks_px[NOSE_TIP, :2] - expected_px) < 6
        assert np.linalg.norm(frame.depth_to_color[:3, 3]) > 10


def test_a_turn_to_the_right_looks_like_one(person):
    turned = Pose(25, 10, 8)
    script = replace(posing(person, {}), rotation=turned.rotation()[None])
    (frame,) = render(person, script, setting("webcam", canvas="tight"))
    seen = Pose.of(ColorTracker().find(frame.color)[0].rotation)
    assert (seen.yaw, seen.pitch, seen.roll) == pytest.approx((25, 10, 8), abs=8)


@pytest.mark.parametrize("distance_mm", [500, 1000])
def test_stereo_noise_follows_the_makers_formula_and_is_correlated(person, distance_mm):
    errors = []
    for seed in range(12):
        noisy = replace(setting("D435 at 0.6 m", seed, "depth", "tight"), distance_mm=distance_mm)
        silent = replace(noisy, sensor=replace(noisy.sensor, noise_scale=1e-9))
        seen, true = (next(render(person, posing(person, {}), c)).depth for c in (noisy, silent))
        column, row = pixel_of((0, -68, distance_mm + 25), seen.intrinsics).astype(int)
        reach = 8000 // distance_mm
        forehead = np.s_[row - reach // 2 : row + reach // 2, column - reach : column + reach]
        errors.append((seen.pixels.astype(float) - true.pixels)[forehead])
    errors = np.array(errors)
    formula_mm = (distance_mm + 25) ** 2 * 0.08 / (424 * 50)
    assert 0.95 < errors.std() / formula_mm < 1.45
    assert np.corrcoef(errors[..., 1:].ravel(), errors[..., :-1].ravel())[0, 1] > 0.6


def test_only_a_stereo_camera_casts_a_shadow_beside_the_head(person):
    holes = {}
    for name in ("D435", "time-of-flight"):
        conditions = replace(setting("D435 at 0.6 m", use="depth"), sensor=SENSORS[name])
        lost = next(render(person, posing(person, {}), conditions)).depth.pixels[235:255] == 0
        holes[name] = lost[:, :320].sum(axis=1).mean() - lost[:, 320:].sum(axis=1).mean()
    assert holes["D435"] > 8 and abs(holes["time-of-flight"]) < 4


def test_the_landmark_networks_see_each_movement(person):
    moves = [
        ({"AU12": 1}, "mouth_width", 1),
        ({"jaw": 0.6}, "lip_gap", 1),
        ({"AU01": 1, "AU02": 1}, "left_outer_brow_height", 1),
        ({"AU04": 1}, "left_inner_brow_height", -1),
        ({"AU45": 1}, "left_lid_gap", -1),
    ]
    script = posing(person, {}, *(pose for pose, _, _ in moves))
    frames = render(person, script, setting("webcam", canvas="tight"))
    rest, *others = (geometry(ColorTracker().find(frame.color)[0]) for frame in frames)
    for (_, name, way), moved in zip(moves, others, strict=True):
        assert way * (moved - rest)[GEOMETRY_NAMES.index(name)] > 0.02, name


def test_every_setting_and_many_draws_show_a_face_and_repeat_exactly(assets):
    all_conditions = [*(setting(name, canvas="tight") for name in SETTINGS), *map(draw_conditions, range(15))]
    found = 0
    for seed, conditions in enumerate(all_conditions):
        person = make_person(assets, seed)
        script = scripts.shuffle(person, frames=8)
        frame, again = (next(render(person, script, conditions, [7])) for _ in range(2))
        assert frame.simulated and (frame.depth is None) == (conditions.sensor is None)
        np.testing.assert_array_equal(frame.color.pixels, again.color.pixels)
        if frame.depth:
            np.testing.assert_array_equal(frame.depth.pixels, again.depth.pixels)
            near_mm = np.percentile(frame.depth.pixels[frame.depth.pixels > 0], 2) * frame.depth.unit_mm
            assert near_mm == pytest.approx(conditions.distance_mm + script.position_mm[7, 2], abs=130)
        found += bool(ColorTracker().find(frame.color))
    assert found >= len(all_conditions) - 2
