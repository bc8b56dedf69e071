"""Retake docs/dashboard.webp from the running demo: python -m docs.dashboard_picture"""

import tempfile
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import expect

from tests.server import Server
from tests.service.dashboard.browser import chromium, open_page, wait_for_bar

PICTURE = Path(__file__).with_name("dashboard.webp")
WINDOW = {"width": 1360, "height": 820}
WEBP_QUALITY = 85
# The timeline should be full, and the demo loops in 23 s.
FILL_MS = 30_000
SMILE_FORMS_MS = 600


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as state_dir,
        Server("demo", state_dir=state_dir, echo=False) as server,
        chromium() as browser,
        open_page(browser, viewport=WINDOW, device_scale_factor=1.5, color_scheme="dark") as page,
    ):
        page.goto(server.url)
        expect(page.get_by_text("Simulated face")).to_be_visible()
        page.wait_for_timeout(FILL_MS)
        wait_for_bar(page, "happiness", below=0.1)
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
