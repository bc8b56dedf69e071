import cv2
import numpy as np
import pytest

from mien_models.simulation.assets import load_assets
from mien_models.simulation.people import ict, london
from mien_models.simulation.person import make_person
from mien_sensors.errors import InputError
from tests import needs

TEAR_FILM = "v 0 0 0\n" * 3


def write_obj(path, vertices_mm, faces=""):
    rows = "v %.5f %.5f %.5f\n" * len(vertices_mm) % tuple((vertices_mm / 10).ravel().tolist())
    path.write_text(f"# Wavefront\nmtllib m.mtl\n{rows}{TEAR_FILM}vt 0 0\nvn 0 0 1\n{faces}", newline="\r\n")


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """Both data sets in the folders, names, sizes and units in which they are published."""
    assets, root = load_assets(needs.data()), tmp_path_factory.mktemp("published")
    kit, objs = ict.read_face_kit(assets.kit_path), root / "ICT-FaceKit-master" / "FaceXModel"
    objs.mkdir(parents=True)
    faces = "f %d/1 %d/1 %d/1\n" * len(kit.triangles) % tuple((kit.triangles + 1).ravel().tolist())
    write_obj(objs / ict.NEUTRAL_NAME, kit.neutral_mm, faces + "f 24592/1 24593/1 24594/1 1/1\n")
    identities = {f"identity{mode:03}": offsets for mode, offsets in enumerate(kit.identity_mm[:2])}
    for name, offsets in (identities | kit.blendshapes_mm).items():
        write_obj(objs / f"{name}.obj", kit.neutral_mm + offsets)
    for folder, suffix, pose in (("neutral_front", "03", "neutral"), ("smiling_front", "08", "smiling")):
        (root / folder).mkdir()
        (root / folder / f"006_{suffix}.jpg").write_text("kept for tests on real faces, so never opened")
        (root / folder / f"002_{suffix}.tem").write_text("189")
        for sitter in assets.sitters[:4]:
            photo = cv2.resize(cv2.imread(str(getattr(sitter, pose))), (1350, 1350))
            cv2.imwrite(str(root / folder / f"{sitter.number:03}_{suffix}.jpg"), photo)
    return root


def test_the_published_forms_give_the_same_face_model_and_portraits(assets, published):
    other = load_assets(published)

    ours, theirs = ict.read_face_kit(assets.kit_path), ict.read_face_kit(other.kit_path)
    np.testing.assert_array_equal(theirs.triangles, ours.triangles)
    np.testing.assert_allclose(theirs.identity_mm, ours.identity_mm[:2], atol=1e-3)
    np.testing.assert_allclose(theirs.blendshapes_mm["jawOpen"], ours.blendshapes_mm["jawOpen"], atol=1e-3)
    assert [portrait.number for portrait in other.portraits] == [2, 3, 4, 7]
    assert np.abs(other.portraits[1].skin.astype(int) - assets.portraits[1].skin).mean() < 6
    assert np.isfinite(make_person(other, 0).rest_mm).all()


def test_a_truncated_obj_is_named(tmp_path):
    write_obj(tmp_path / ict.NEUTRAL_NAME, np.zeros((10, 3)))
    with pytest.raises(InputError, match=r"generic_neutral_mesh\.obj does not hold 24591"):
        ict.read_face_kit(tmp_path / ict.NEUTRAL_NAME)


def test_a_damaged_packed_model_or_photograph_is_named(tmp_path):
    for name, read in ((ict.PACKED_NAME, ict.read_face_kit), ("002.jpg", london.read_photo)):
        (tmp_path / name).write_bytes(b"PK\x03\x04 cut short")
        with pytest.raises(InputError, match=name):
            read(tmp_path / name)


def test_a_missing_data_set_says_where_to_get_it(tmp_path):
    with pytest.raises(InputError, match=r"github\.com/ICT-VGL/ICT-FaceKit"):
        load_assets(tmp_path)
    (tmp_path / ict.PACKED_NAME).touch()
    with pytest.raises(InputError, match="figshare"):
        load_assets(tmp_path)


def test_no_photograph_is_in_both_splits_and_none_is_of_a_real_test_person(assets):
    used = {}
    for split in london.SPLITS:
        likenesses = [make_person(assets, seed, split).likeness for seed in range(25)]
        used[split] = {p.number for likeness in likenesses for p in likeness.portraits + likeness.smilers}
    assert len(used["train"]) > 20 and len(used["test"]) >= 8
    assert not used["train"] & used["test"]
    assert all(sitter.number % 5 != 1 for sitter in assets.sitters)
