import pytest

from mien.outputs.staging import staged
from mien_sensors.errors import InputError


def test_a_failed_run_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), staged(path, force=True) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_file_that_appears_meanwhile_is_kept_and_so_is_the_result(tmp_path):
    path = tmp_path / "a.csv"
    with pytest.raises(InputError, match="result is in"), staged(path, force=False) as partial:
        partial.write_text("ours")
        assert not path.exists()
        path.write_text("theirs")
    assert (path.read_text(), partial.read_text()) == ("theirs", "ours")
