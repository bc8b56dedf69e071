import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it checks Unix permissions")


@pytest.mark.parametrize("squatted", [False, True])
def test_kernels_run_where_neither_the_install_nor_the_home_can_be_written(tmp_path, squatted):
    (tmp_path / "adding.py").write_text(
        "from mien_sensors.jit import kernel\nprint(kernel(lambda a, b: a + b)(2, 3))\n"
    )
    # A file in a folder's place stops even root.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    cache = tmp_path / f"mien-kernels-{os.getuid()}"
    if squatted:
        cache.mkdir()
        cache.chmod(0o777)
    others = {key: value for key, value in os.environ.items() if "CACHE" not in key}
    environment = others | {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    result = subprocess.run([sys.executable, tmp_path / "adding.py"], env=environment, capture_output=True)
    assert (result.stdout, result.stderr) == (b"5\n", b"")
    assert any(cache.rglob("*.nbi")) != squatted
