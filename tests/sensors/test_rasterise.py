import numpy as np
import pytest

from mien_sensors.frame import Intrinsics
from mien_sensors.rasterise import interpolate, paint, rasterise

CAMERA = Intrinsics(48, 40, 60.0, 55.0, 22.3, 19.1)
SQUARE = np.array([[0, 2, 1], [1, 2, 3]], np.int32)


def cast_rays(vertices, triangles):
    """Möller and Trumbore's intersection, for every pixel and triangle."""
    rows, columns = np.indices((CAMERA.height, CAMERA.width))
    rays = np.dstack([(columns - CAMERA.cx) / CAMERA.fx, (rows - CAMERA.cy) / CAMERA.fy, np.ones(rows.shape)])
    depths = []
    for a, b, c in vertices[triangles].astype(float):
        p, q = np.cross(rays, c - a), np.cross(-a, b - a)
        u, v, z = np.array([p @ -a, rays @ q, np.full(rows.shape, (c - a) @ q)]) / (p @ (b - a))
        depths.append(np.where((u >= 0) & (v >= 0) & (u + v <= 1), z, np.inf))
    return np.nan_to_num(np.min(depths, axis=0), posinf=0), np.argmin(depths, axis=0), rays


def square(half_px, z=500.0):
    """Its corners and its diagonal lie exactly on the centres of pixels."""
    corners = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]]) * half_px + np.array([22, 19])
    across = (corners - (CAMERA.cx, CAMERA.cy)) / (CAMERA.fx, CAMERA.fy) * z
    return np.column_stack([across, np.full(4, z)]).astype(np.float32)


@pytest.mark.parametrize("seed", range(6))
def test_a_soup_of_triangles_matches_ray_casting(seed):
    rng = np.random.default_rng(seed)
    centres = rng.uniform((-250, -200, 400), (250, 200, 700), (60, 1, 3))
    vertices = (centres + rng.normal(size=(60, 3, 3)) * rng.uniform(5, 90, (60, 1, 1))).reshape(-1, 3)
    vertices, triangles = vertices.astype(np.float32), np.arange(180, dtype=np.int32).reshape(-1, 3)
    depth, nearest, rays = cast_rays(vertices, triangles)

    fragments = rasterise(vertices, triangles, CAMERA)

    same = fragments.triangle == np.where(depth > 0, nearest, -1)
    assert (~same).sum() <= 3 and (depth > 0).mean() > 0.3  # a centre within 0.001 px of an edge may differ
    np.testing.assert_allclose(fragments.depth_mm[same], depth[same], atol=0.05)
    points = interpolate(fragments, triangles, vertices)
    np.testing.assert_allclose(points[same], (rays * depth[..., None])[same], atol=0.05)


def test_a_shared_edge_leaves_no_crack():
    assert (rasterise(square(10), SQUARE, CAMERA).triangle[10:29, 13:32] >= 0).all()


def test_only_backs_are_culled():
    assert rasterise(square(10), SQUARE, CAMERA, cull_backs=True).depth_mm[19, 22] == pytest.approx(500)
    assert not rasterise(square(10), SQUARE[:, ::-1], CAMERA, cull_backs=True).depth_mm.any()
    assert rasterise(square(10), SQUARE[:, ::-1], CAMERA).depth_mm[19, 22] == pytest.approx(500)


def test_a_texture_lands_texel_for_pixel():
    texture = np.random.default_rng(0).integers(1, 255, (21, 21, 3), np.uint8)
    corners_px = np.array([[0, 0], [20, 0], [0, 20], [20, 20]], np.float32)

    picture = paint(rasterise(square(10), SQUARE, CAMERA), SQUARE, corners_px, texture)

    np.testing.assert_allclose(picture[10:29, 13:32], texture[1:20, 1:20], atol=1)
    assert not picture[:8].any()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -500.0, 0.0])
def test_a_triangle_with_a_corner_that_cannot_be_projected_is_left_out(bad):
    vertices = square(10)
    vertices[0, 2] = bad
    assert set(np.unique(rasterise(vertices, SQUARE, CAMERA).triangle)) == {-1, 1}


@pytest.mark.parametrize("corner", [-1, 4])
def test_a_corner_that_does_not_exist_is_refused(corner):
    with pytest.raises(ValueError, match="outside 0 to 3"):
        rasterise(square(10), np.array([[0, 1, corner]], np.int32), CAMERA)
