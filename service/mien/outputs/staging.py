"""An output is written under a hidden name, and gets its own only when it is complete."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mien_sensors.errors import InputError


@contextmanager
def staged(path: Path, force: bool) -> Iterator[Path]:
    """Yield a hidden file to write and close. It becomes `path` if the block ends well, and else goes."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file.")
        if path.exists() and not force:
            raise InputError(f"{path} exists. Choose another name, or add --force to replace it.")
        target = path.resolve()  # a link keeps pointing at the result
        partial = target.with_name(f".mien-{secrets.token_hex(4)}.partial")
        partial.touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror}.") from None
    try:
        yield partial
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    if target.exists() and not force:
        raise InputError(f"{path} appeared during the run, and was left alone. The result is in {partial}.")
    try:
        partial.replace(target)
    except OSError as error:  # on Windows, while a spreadsheet has it open
        raise InputError(f"{path} can't be replaced: {error.strerror}. The result is in {partial}.") from None
