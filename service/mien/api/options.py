"""How a server is reached, and by whom."""

import ipaddress
import os
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from mien.models.state_folder import write_atomically
from mien_sensors.errors import InputError

TOKEN_VARIABLE, READ_TOKEN_VARIABLE = "MIEN_TOKEN", "MIEN_READ_TOKEN"
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Tokens:
    """The secrets that grant full and read access."""

    full: str = field(repr=False)
    read: str | None = field(repr=False)
    file: Path | None  # where the full token is kept, if it was generated

    @classmethod
    def load(cls, state_dir: Path) -> "Tokens":
        """Take the tokens from the environment, or else keep a generated one in the state folder.

        They are no options, because a command line is visible to every user of the machine.
        """
        full, read = (
            _checked(os.environ.get(name, ""), name) for name in (TOKEN_VARIABLE, READ_TOKEN_VARIABLE)
        )
        if full and full == read:
            raise InputError(
                f"{READ_TOKEN_VARIABLE} must differ from {TOKEN_VARIABLE}, or it grants everything."
            )
        if full:
            return cls(full, read, None)
        file = state_dir / "token"
        try:
            if not (file.exists() and (full := _checked(file.read_text("latin-1"), str(file)))):
                full = secrets.token_urlsafe(32)
                write_atomically(file, f"{full}\n".encode())
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}. Give a writable folder with --state-dir.") from None
        return cls(full, read, file)


@dataclass(frozen=True)
class ServerOptions:
    """The address, access rules and limits that `mien serve` and `mien gateway` share."""

    host: str
    port: int
    tokens: Tokens
    public_url: str | None
    allowed_origins: tuple[str, ...]
    allowed_hosts: tuple[str, ...]
    max_subscribers: int
    stuck_after_s: float
    send_buffer_kb: int

    def __post_init__(self) -> None:
        for origin in self.allowed_origins:
            if not origin_of(origin) or urlsplit(origin).path.strip("/"):
                raise InputError(
                    f"--allow-origin {origin!r}: expected one site's scheme, host and port, such as "
                    "http://localhost:3000. A page opened from a file has none, so serve it over HTTP."
                )
        for host in self.allowed_hosts:
            if not re.fullmatch(r"[\w.-]+", host):
                raise InputError(
                    f"--allow-host {host!r}: expected a host name alone, such as camera.example.org."
                )
        if self.public_url and not (
            origin_of(self.public_url) and re.fullmatch(r"[\w./~-]*", self.prefix, re.ASCII)
        ):
            raise InputError(
                "--public-url: expected the address that users open, such as https://example.org/mien."
            )

    @property
    def prefix(self) -> str:
        return urlsplit(self.public_url).path.rstrip("/") if self.public_url else ""

    @property
    def always_needs_token(self) -> bool:
        chosen = self.tokens.file is None or self.tokens.read is not None
        return chosen or bool(self.public_url) or not is_loopback(self.host)


def origin_of(url: str) -> str | None:
    """Give a URL's origin as a browser writes it: lower case, and without a default port."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if not host or parts.scheme not in _DEFAULT_PORTS or "*" in host or parts.username is not None:
        return None
    host = f"[{host}]" if ":" in host else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}")


def is_loopback(host: str) -> bool:
    return host == "localhost" or (is_address(host) and ipaddress.ip_address(host).is_loopback)


def is_address(host: str) -> bool:
    """Say whether a host is an IP address, and not a name."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _checked(token: str, origin: str) -> str | None:
    if not re.fullmatch(r"[!-~]*", token := token.strip()):
        raise InputError(f"{origin}: a token is printable ASCII without spaces.")
    return token or None
