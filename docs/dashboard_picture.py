"""Retake docs/dashboard.webp from the running demo: python -m docs.dashboard_picture"""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import expect

from mien_sensors.spec import parse_source
from tests.server import Server
from tests.service.dashboard.browser import chromium, open_page, wait_for_bar
from tests.service.recordings import save

PICTURE = Path(__file__).with_name("dashboard.webp")
WINDOW = {"width": 1360, "height": 820}
WEBP_QUALITY = 85
FPS = 30
# The timeline starts afresh with each loop, so the demo is played from the rest after its opening smile.
AFTER_SMILE_S = 5.0
SMILE_FORMS_MS = 600


def save_with_smile_last(folder: Path) -> Path:
    with parse_source("demo").open() as source:
        frames = sorted(source, key=lambda frame: frame.time_s < AFTER_SMILE_S)
    return save(folder, (replace(frame, index=at, time_s=at / FPS) for at, frame in enumerate(frames)))


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(
            f"demo={save_with_smile_last(Path(folder, 'demo'))}", "--loop", state_dir=folder, echo=False
        ) as server,
        chromium() as browser,
        open_page(browser, viewport=WINDOW, device_scale_factor=1.5, color_scheme="dark") as page,
    ):
        page.goto(server.url)
        expect(page.get_by_text("Simulated face")).to_be_visible()
        wait_for_bar(page, "happiness", above=0.8)  # the page may have missed the start of this lap
        wait_for_bar(page, "surprise", above=0.5)
        wait_for_bar(page, "happiness", above=0.8)
        page.wait_for_timeout(SMILE_FORMS_MS)
        # The page draws only on animation frames, so this holds it still while the picture is taken.
        page.evaluate("() => { window.requestAnimationFrame = () => 0; }")
        png = page.screenshot()
    pixels = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
    PICTURE.write_bytes(cv2.imencode(".webp", pixels, [cv2.IMWRITE_WEBP_QUALITY, WEBP_QUALITY])[1].tobytes())
    print(f"{PICTURE}: {PICTURE.stat().st_size // 1024} kB")


if __name__ == "__main__":
    main()
