import random
from pathlib import Path

import numpy as np
import pytest

from mien_sensors.errors import SourceError
from mien_sensors.recordings.bu4dfe import vrml
from mien_sensors.recordings.bu4dfe.number_lists import NumberLists
from mien_sensors.recordings.bu4dfe.view import Viewpoint, render
from mien_sensors.recordings.bu4dfe.vrml import parse_mesh, read_mesh
from tests.sensors.samples import mangle

VTK_MESH = Path(__file__).with_name("vtk_ellipsoid.wrl")
PLAIN = b"""#VRML V2.0 utf8
Shape { geometry IndexedFaceSet {
  coord Coordinate { point [ 0 0 0, 100 0 0, 100 100 -2.5, 0 100 0, 50 150 0 ] }
  texCoord TextureCoordinate { point [ 0 0, 1 0, 1 1, 0 1 ] }
  coordIndex [ 0, 1, 2, 3, -1, 3, 2, 4, -1 ]
  texCoordIndex [ 3, 2, 1, 0, -1, 0, 1, 1, -1 ]
} }
"""
ODD = b"""\xef\xbb\xbf#VRML V2.0 utf8 # point [ 9 9 9 ] }
WorldInfo { title "a \\" ] coordIndex [ {" info [ "point" ] }
DEF Scan Transform { children [ Shape {
  geometry DEF point IndexedFaceSet{
    texCoordIndex[3 2 1 0 -1 0 1 1]
    ccw TRUE creaseAngle 3e0
    coordIndex # a comment between a name and its list
    [ 0,1,2,3,-1,# ] 7
      3,2,+4,-1,]
    texCoord TextureCoordinate{point[0. .0,1 0,1e0 10E-1,-0 +1]}
    normal Normal { vector [ 0 0 1 ] }
    coord DEF xyz Coordinate { point [\t0,0,0,1e+002,0,0,100.0,100,-.25E1,0 100 0 50 150 0#]
    ] } }
  appearance Appearance { texture ImageTexture { url [ "000.jpg" ] } }
} ] }""".replace(b"\n", b"\r\n")


@pytest.mark.parametrize("text", [PLAIN, ODD], ids=["plain", "odd"])
def test_spelling_and_order_change_nothing(text):
    mesh = parse_mesh(text)
    assert mesh.vertices.tolist() == [[0, 0, 0], [100, 0, 0], [100, 100, -2.5], [0, 100, 0], [50, 150, 0]]
    assert mesh.triangles.tolist() == [[0, 1, 2], [0, 2, 3], [3, 2, 4]]
    assert mesh.texture_points.tolist() == [[0, 0], [1, 0], [1, 1], [0, 1]]
    assert mesh.texture_triangles.tolist() == [[3, 2, 1], [3, 1, 0], [0, 1, 1]]
    assert not mesh.simulated


def test_numbers_agree_with_python():
    rng = random.Random(0)
    forms = ["{:.6f}", "{:e}", "{:+.3E}", "{:.17g}", "{:.0f}", "{:.0f}.", "{:012.3f}"]
    words = [rng.choice(forms).format(rng.gauss(0, 1) * 10 ** rng.randint(-9, 8)) for _ in range(5000)]
    text = "".join(word + rng.choice([" ", ",", " ,\r\n\t"]) for word in words).encode() + b"] rest"
    values, after = NumberLists(text).floats(0)
    assert np.array_equal(values, np.array([float(word) for word in words], np.float32))
    assert text[after:] == b" rest"


def test_a_mesh_from_vtks_exporter():
    mesh = read_mesh(VTK_MESH)
    assert (len(mesh.vertices), len(mesh.triangles)) == (17 * 13, 2 * 16 * 12)
    assert np.array_equal(mesh.texture_triangles, mesh.triangles)
    in_scene = mesh.vertices @ mesh.to_scene.T
    assert np.linalg.norm(in_scene / (80, 110, 90), axis=1) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (PLAIN, b"", "it is empty"),
        (b"V2.0 utf8", b"V1.0 ascii", "doesn't begin with #VRML V2.0"),
        (b"-2.5", b"-2.5.1", "line 3 has b'-2.5.1"),
        (b"-2.5", b"nan", "where a number belongs"),
        (b"-2.5", b"1e", "where a number belongs"),
        (b"-2.5", b"1e999", "out of range"),
        (b"-2.5", b"", "groups of 3"),
        (b"2, 4,", b"2, 5,", "outside 0 to 4"),
        (b"2, 4,", b"2, 4294967297,", "where a number belongs"),
        (b"0, 1, 1, -1", b"0, 1, 1, 1, -1", "different polygons"),
        (b"TextureCoordinate", b"Other", "no texture coordinates"),
        (b"} }\n", b"} } IndexedFaceSet {}", "more than one"),
        (b"Shape", b"{}" * 30_000 + b"Shape", "names and brackets"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_named(old, new, cause):
    with pytest.raises(ValueError, match=cause):
        parse_mesh(PLAIN.replace(old, new))


def test_every_truncation_is_refused():
    for length in range(len(ODD)):
        with pytest.raises(ValueError, match=r"cut short|empty|begin|no vertex"):
            parse_mesh(ODD[:length])


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "000.wrl").open("wb") as file:
        file.truncate(vrml.MAX_FILE_BYTES + 1)
    with pytest.raises(SourceError, match="limit of 64 MB"):
        read_mesh(tmp_path / "000.wrl")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("clean", [ODD, VTK_MESH.read_bytes()], ids=["odd", "vtk"])
def test_mangled_meshes_render_or_are_cleanly_refused(tmp_path, clean):
    rng, path, rendered = random.Random(0), tmp_path / "000.wrl", 0
    for _ in range(250):
        path.write_bytes(mangle(clean, rng))
        try:
            mesh = read_mesh(path)
        except SourceError as error:
            assert "000.wrl is no usable mesh" in str(error)
            continue
        assert np.isfinite(mesh.vertices).all()
        assert 0 <= mesh.triangles.min() <= mesh.triangles.max() < len(mesh.vertices)
        try:
            render(mesh, Viewpoint.facing(mesh).place(mesh, mesh.vertices), np.zeros((2, 2, 3), np.uint8), 0)
            rendered += 1
        except ValueError as error:
            assert "expected in millimetres" in str(error)
    assert 20 < rendered < 240


def test_a_transform_with_a_broken_number():
    with pytest.raises(ValueError, match="malformed rotation or scale"):
        parse_mesh(PLAIN + b"Transform { scale 1 1 E1 }")
