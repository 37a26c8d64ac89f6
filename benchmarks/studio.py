"""From releasing the mouse to the frame that shows the object, in headless Chromium."""

import shutil
import statistics

from playwright.sync_api import Page, sync_playwright

from benchmarks.measuring import listening, photo_of_size, show
from tf_stamps import photos

STOPWATCH = """() => { window.lap = new Promise((resolve) => {
  let released;
  addEventListener("pointerup", (event) => (released = event.timeStamp), { once: true });
  document.querySelector("#objects").addEventListener("load", async ({ target }) => {
    await target.decode();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - released)));
  }, { capture: true, once: true });
}); }"""


def time_one_box(page: Page, share: float) -> float:
    stage = page.locator("#stage").bounding_box()
    assert stage is not None
    page.evaluate(STOPWATCH)
    page.mouse.move(stage["x"] + 20, stage["y"] + 20)
    page.mouse.down()
    page.mouse.move(stage["x"] + stage["width"] * share, stage["y"] + stage["height"] * share)
    page.wait_for_timeout(100)
    page.mouse.up()
    milliseconds = float(page.evaluate("window.lap"))
    page.keyboard.press("Delete")
    page.wait_for_timeout(500)
    return milliseconds


def main() -> None:
    figures = {}
    with listening("studio", "--no-browser") as (url, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for size in ((640, 480), (4000, 3000)):
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(url, wait_until="networkidle")
            content = photos.encoded(photo_of_size(*size), ".jpg")
            page.set_input_files(
                "#file", {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": content}
            )
            page.locator("#stage").wait_for()
            for share in (0.3, 0.8):
                times = [time_one_box(page, share) for _ in range(9)]
                figures[f"{size[0]}x{size[1]}, box of {share:.0%}"] = {
                    "median_ms": round(statistics.median(times)),
                    "worst_ms": round(max(times)),
                }
            page.close()
    show(figures)


if __name__ == "__main__":
    main()
