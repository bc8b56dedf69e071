"""The table of camera drivers. A driver's module, and so its libraries, load only when it is used."""

import pkgutil
import re
from dataclasses import dataclass

from mien_sensors.errors import InputError
from mien_sensors.source import Source

_URL = re.compile(r"(\w+://)(?:[^/?#]*@)?((?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?)(?:[/?][^@]*)?", re.I)
_MALFORMED_URL = (
    "a camera's URL reads {scheme}://[USER:PASSWORD@]HOST[:PORT]/PATH, and this one doesn't (it isn't shown, "
    "as it may hold a password). Within a password or path, write @ as %40, / as %2F, ? as %3F, # as %23"
)


@dataclass(frozen=True, slots=True)
class CameraDriver:
    """One kind of camera: how a user names it, and where the code that reads and finds it is."""

    name: str  # a camera is `name`, or `name:TARGET`
    reader: str  # `module:callable`, from the target (or "", or the whole URL) to a `Source`
    finder: str | None = None  # `module:callable` that yields a `Finding` for each camera, or for their lack
    target_name: str = "SERIAL"
    target_pattern: str = r"[\w-]+"
    url_schemes: tuple[str, ...] = ()  # a network camera is named by a URL instead
    stall_s: float = 1.5  # a camera that is silent for this long is lost
    two_viewpoints: bool = False  # depth and colour, so that recording has to register one to the other

    @property
    def usage(self) -> str:
        return f"{self.url_schemes[0]}://HOST" if self.url_schemes else f"{self.name}[:{self.target_name}]"

    def open(self, target: str) -> Source:
        """Return a camera to enter, in this process."""
        camera: Source = pkgutil.resolve_name(self.reader)(target)
        return camera


DRIVERS = [
    CameraDriver(
        "realsense",
        reader="mien_sensors.cameras.realsense.camera:RealSenseCamera",
        finder="mien_sensors.cameras.realsense.camera:find_realsense",
        two_viewpoints=True,
    ),
    CameraDriver(
        "webcam",
        reader="mien_sensors.cameras.webcam:Webcam",
        finder="mien_sensors.cameras.webcam:find_webcams",
        target_name="INDEX",
        target_pattern=r"[0-9]{1,2}",
    ),
    CameraDriver(
        "rtsp",
        reader="mien_sensors.cameras.rtsp:RtspCamera",
        url_schemes=("rtsp", "rtsps"),
        stall_s=5.0,  # networks pause; USB doesn't
    ),
]


def parse_camera(text: str) -> tuple[CameraDriver, str] | None:
    """Return the driver and target that `name` or `name:TARGET` names, or None if it is no driver's name."""
    name, colon, target = text.partition(":")
    driver = next((driver for driver in DRIVERS if driver.name == name and not driver.url_schemes), None)
    if driver and colon and not re.fullmatch(driver.target_pattern, target):
        raise InputError(f"{text}: expected {name}:{driver.target_name}. `mien doctor` lists the cameras")
    return (driver, target) if driver else None


def driver_for_url(url: str) -> CameraDriver:
    """Return the driver of a network camera. Raises `InputError` for a malformed or foreign URL."""
    networked = [driver for driver in DRIVERS if driver.url_schemes]
    for driver in networked:
        if _URL.fullmatch(url) and url.partition("://")[0].lower() in driver.url_schemes:
            return driver
    raise InputError(_MALFORMED_URL.format(scheme="|".join(driver.url_schemes[0] for driver in networked)))


def public_address(url: str) -> str:
    """Return a valid URL's scheme, host and port alone: a path or a query can hold a password too."""
    match = _URL.fullmatch(url)
    assert match
    return f"{match[1].lower()}{match[2]}"
