"""Camera URLs, which hold passwords."""

import re

from mien_sensors.errors import InputError

_URL = re.compile(r"(rtsps?://)(?:[^/?#]*@)?((?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?)(?:[/?][^@]*)?", re.I)


def public_address(url: str) -> str:
    """Scheme, host and port alone: some cameras take their password in the path or the query."""
    if match := _URL.fullmatch(url):
        return f"{match[1].lower()}{match[2]}"
    raise InputError(
        "a camera's URL reads rtsp://[USER:PASSWORD@]HOST[:PORT]/PATH, and this one doesn't (it isn't shown, "
        "as it may hold a password). Within a password or path, write @ as %40, / as %2F, ? as %3F, # as %23"
    )
