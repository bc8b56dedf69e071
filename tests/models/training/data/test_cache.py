import os
import shutil
import sys
from dataclasses import asdict, replace
from pathlib import Path

import grimp
import numpy as np
import pytest

from mien_models.observe.color.landmarks.networks import WEIGHTS
from mien_models.observe.depth.template import TEMPLATE_PATH
from mien_models.training.data.cache import (
    READER_PATHS,
    CacheError,
    FeatureCache,
    content_digest,
    reader_digest,
)
from mien_models.training.data.extraction import Wanted
from mien_sensors.frame import BadFrame
from mien_sensors.spec import parse_source
from tests.models.training.takes import faceless
from tests.sensors.samples import rgbd_folder

BOTH = Wanted(live=True, paper_noises_mm=(0.0,))


def made():
    table = faceless(2, quality={"depth": np.ones(2)}, values={"depth": np.eye(2, dtype=np.float16)})
    bad = (BadFrame(1, 0.5, "cut short", "1.png"),)
    return replace(
        table, offered=("depth",), smaller=(table,), motions={0.0: np.eye(3)}, bad_frames=bad, simulated=True
    )


def test_the_digest_follows_the_content_and_not_the_place(tmp_path):
    folder = rgbd_folder(tmp_path / "here")
    first = content_digest(parse_source(str(folder)))
    moved = shutil.copytree(folder, tmp_path / "there")
    (moved / "truth.csv").write_text("frame,AU12\n0,1\n")
    assert content_digest(parse_source(str(moved))) == first
    shutil.copy(moved / "depth" / "0.png", moved / "depth" / "1.png")
    assert content_digest(parse_source(str(moved))) != first


def test_an_entry_comes_back_whole_and_serves_only_its_content_and_profile(tmp_path):
    cache = FeatureCache(tmp_path)
    assert not cache.get("a", BOTH, made)[1]
    again, cached = FeatureCache(tmp_path).get("a", BOTH, made)
    assert cached
    np.testing.assert_equal(asdict(again), asdict(made()))
    assert not cache.get("b", BOTH, made)[1]
    assert not cache.get("a", Wanted(live=True), made)[1]


@pytest.mark.parametrize("changed", ["observer.py", "depth/face_template.safetensors"])
def test_a_change_to_the_observer_makes_the_readings_again(tmp_path, changed):
    ignored = shutil.ignore_patterns("*.tflite", "__pycache__")
    observe = shutil.copytree(TEMPLATE_PATH.parents[1], tmp_path / "observe", ignore=ignored)

    def is_cached():
        return FeatureCache(tmp_path / "cache", reader=reader_digest([observe])).get("a", BOTH, made)[1]

    assert not is_cached()
    (observe / "__pycache__").mkdir()
    (observe / "__pycache__" / "observer.pyc").write_bytes(b"compiled")
    assert is_cached()
    with (observe / changed).open("ab") as file:
        file.write(b"\n")
    assert not is_cached()


def test_the_key_covers_the_weights_the_template_and_all_that_the_observer_imports():
    graph = grimp.build_graph("mien_models", "mien_sensors", cache_dir=None)
    modules = graph.find_upstream_modules("mien_models.observe.observer") | {"mien_sensors.spec"}
    files = [Path(sys.modules[name].__file__) for name in modules if name in sys.modules]
    assert len(files) > 20
    outside = [
        path for path in (*files, WEIGHTS, TEMPLATE_PATH) if not any(map(path.is_relative_to, READER_PATHS))
    ]
    assert not outside


@pytest.mark.parametrize("kept_bytes", [0, 30, -30])
def test_an_entry_that_was_cut_short_is_made_again(tmp_path, kept_bytes):
    cache = FeatureCache(tmp_path)
    cache.get("a", BOTH, made)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:kept_bytes])
    assert [cache.get("a", BOTH, made)[1] for _ in range(2)] == [False, True]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
def test_entries_are_private_even_in_a_folder_that_is_not(tmp_path):
    tmp_path.chmod(0o755)
    for folder in (tmp_path, tmp_path / "new"):
        FeatureCache(folder).get("a", BOTH, made)
    assert [path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")] == [0, 0, 0]


def test_pruning_drops_what_was_used_longest_ago_and_nothing_of_the_users(tmp_path):
    cache, entries = FeatureCache(tmp_path), set()
    for age_s, content in enumerate("abc"):
        cache.get(content, BOTH, made)
        (entry,) = set(tmp_path.iterdir()) - entries
        os.utime(entry, (age_s, age_s))
        entries.add(entry)
    (tmp_path / "notes.npz").write_bytes(bytes(100_000))
    cache.get("a", BOTH, made)
    replace(cache, max_bytes=2 * entry.stat().st_size).prune()
    assert [cache.get(content, BOTH, made)[1] for content in "abc"] == [True, False, True]
    assert (tmp_path / "notes.npz").exists()


def test_a_cache_that_cannot_be_written_says_so(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(CacheError, match="--cache"):
        FeatureCache(tmp_path / "file").get("a", BOTH, made)
