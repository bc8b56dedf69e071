from functools import partial

from mien_models.training.data.workers import Workers
from mien_models.training.default.stages import Stages


def logged_square(log, number):
    with log.open("a") as file:
        file.write(".")
    return number**2


def test_finished_blocks_are_kept_until_the_code_changes(tmp_path):
    log, folder = tmp_path / "log", tmp_path / "cache"
    (folder / "stages-mine").mkdir(parents=True)

    def run(count, digest):
        log.write_text("")
        results = Stages(Workers(), folder, digest * 16).map(partial(logged_square, log), range(count), "")
        assert results == [number**2 for number in range(count)]
        return len(log.read_text())

    assert [run(50, "a"), run(60, "a"), run(60, "a"), run(60, "b")] == [50, 10, 0, 60]
    assert {path.name for path in folder.iterdir()} == {"stages-mine", "stages-" + "b" * 16}
