import shutil

import numpy as np
import pytest

from mien_models.training.data import cache
from mien_models.training.data.cache import CacheError, FeatureCache, content_digest
from mien_models.training.data.extraction import Extracted, Wanted, _with_noise
from mien_models.training.data.takes import Take
from mien_sensors.frame import BadFrame, DepthImage, Frame, Intrinsics
from mien_sensors.spec import parse_source
from tests.sensors.samples import rgbd_folder

BOTH = Wanted(live=True, paper_noises_mm=(0.0,))


def made():
    take = Take(np.arange(2), np.zeros(2), {"depth": np.ones(2)}, {"depth": np.eye(2, dtype=np.float16)})
    return Extracted(take, {0.0: np.eye(3)}, (BadFrame(1, 0.5, "cut short", "1.png"),), True)


def test_the_digest_follows_the_content_and_not_the_place(tmp_path):
    folder = rgbd_folder(tmp_path / "here")
    first = content_digest(parse_source(str(folder)))
    moved = shutil.copytree(folder, tmp_path / "there")
    (moved / "truth.csv").write_text("frame,AU12\n0,1\n")
    assert content_digest(parse_source(str(moved))) == first
    shutil.copy(moved / "depth" / "0.png", moved / "depth" / "1.png")
    assert content_digest(parse_source(str(moved))) != first


def test_an_entry_serves_only_its_content_profile_and_version(tmp_path, monkeypatch):
    features = FeatureCache(tmp_path)
    assert not features.get("a", BOTH, made)[1]
    again, cached = features.get("a", BOTH, made)
    assert cached and again.simulated and again.bad_frames == made().bad_frames
    np.testing.assert_equal((again.motions, again.take.values), (made().motions, made().take.values))
    assert not features.get("b", BOTH, made)[1]
    assert not features.get("a", Wanted(live=True), made)[1]
    monkeypatch.setattr(cache, "FEATURE_VERSION", -1)
    assert not features.get("a", BOTH, made)[1]


@pytest.mark.parametrize("name", ["live.npz", "paper.npz", "notes.json"])
@pytest.mark.parametrize("kept_bytes", [0, 30])
def test_an_entry_that_was_cut_short_is_made_again(tmp_path, name, kept_bytes):
    features = FeatureCache(tmp_path)
    features.get("a", BOTH, made)
    (path,) = tmp_path.glob(f"*/{name}")
    path.write_bytes(path.read_bytes()[:kept_bytes])
    assert [features.get("a", BOTH, made)[1] for _ in range(2)] == [False, True]


def test_a_cache_that_cannot_be_written_says_so(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CacheError, match="--cache"):
        FeatureCache(tmp_path / "file").get("a", BOTH, made)


def test_added_noise_has_the_stated_size_and_fills_no_hole():
    pixels = np.full((480, 640), 6000, np.uint16)
    pixels[:10] = 0
    frame = Frame(0, 0, DepthImage(pixels, 0.1, Intrinsics.assumed(640, 480), 0))
    noisy = _with_noise(frame, 1.4, np.random.default_rng(0)).depth.pixels
    assert 0.1 * noisy[10:].std() == pytest.approx(1.4, rel=0.05)
    assert not noisy[:10].any()
