"""Stream names, and the `NAME=SOURCE` arguments that give them."""

import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator

from mien.protocol.discretion import is_numbering
from mien_sensors.errors import InputError
from mien_sensors.spec import SourceSpec, parse_source

MAX_NAME_LENGTH = 64
NAME_PATTERN = rf"[a-z0-9_-]{{1,{MAX_NAME_LENGTH}}}"


def check_name(name: str, kind: str = "stream") -> str:
    """Return `name` if it can name a stream or a model, and otherwise say why not."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(
            f"{name[:80]!r} can't name a {kind}. Use 1 to {MAX_NAME_LENGTH} of a-z, 0-9, '_' and '-'."
        )
    return name


def split_name(text: str) -> tuple[str | None, str]:
    """Split `NAME=REST`. There is no name where the "=" belongs to a path or a URL."""
    name, equals, rest = text.partition("=")
    is_path = os.path.lexists(re.sub(r"@\d*:\d*$", "", text))
    if not equals or is_path or re.search(r"[/\\:]", name):
        return None, text
    return check_name(name), rest


def name_sources(texts: Iterable[str], hide_paths: bool = False) -> dict[str, SourceSpec]:
    """Parse and name sources, in order. A derived name is numbered until unique, and takes no given one.

    With `hide_paths`, a recording whose path has words in it is named after its kind.
    """
    sources = [(name, parse_source(rest)) for name, rest in map(split_name, texts)]
    taken: set[str] = set()
    for name, _ in sources:
        if name in taken:
            raise InputError(f"Two sources are named {name!r}. Give each its own name.")
        if name is not None:
            taken.add(name)
    named = {}
    untried: dict[str, Iterator[str]] = {}
    for name, spec in sources:
        hidden = hide_paths and not spec.live and not is_numbering(spec.default_name)
        derived = spec.kind if hidden else spec.default_name
        candidates = untried.setdefault(derived, _numbered(derived))
        name = name or next(candidate for candidate in candidates if candidate not in taken)
        taken.add(name)
        named[name] = spec
    return named


def assign_neutrals(texts: Iterable[str], streams: Collection[str]) -> dict[str, str]:
    """Say which stream each `--neutral` is for. Opens nothing."""
    assigned = {}
    for name, source in map(split_name, texts):
        choices = ", ".join(streams)
        if name is None and len(streams) != 1:
            raise InputError(f"With several sources, write --neutral NAME=SOURCE. The names are {choices}.")
        name = name or next(iter(streams))
        if name not in streams:
            raise InputError(f"--neutral names {name!r}, which is not a stream. The names are {choices}.")
        if name in assigned:
            raise InputError(f"--neutral is given twice for {name!r}.")
        assigned[name] = source
    return assigned


def _numbered(name: str) -> Iterator[str]:
    yield name
    for number in itertools.count(2):
        suffix = f"-{number}"
        yield name[: MAX_NAME_LENGTH - len(suffix)] + suffix
