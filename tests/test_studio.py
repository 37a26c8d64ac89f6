"""The studio in headless Chromium, and its guards over plain HTTP."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import requests
from PIL import Image
from playwright.sync_api import Error, expect, sync_playwright

from tests.support import cli, error_of, process, save, turned, write_json
from tf_stamps import model_store

HOSTILE_NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = shutil.copytree(model_store.BUNDLED, tmp_path_factory.mktemp("studio") / "models")
    shutil.copytree(folder / "horse", folder / "%3Cimg src=x onerror=alert(1)%3E")
    return folder


@pytest.fixture(scope="module")
def url(models):
    with process("studio", "--port", 0, "--no-browser", "--models", models) as studio:
        yield next(line for line in studio.stdout if "http://" in line).split()[-1]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        try:
            yield playwright.chromium.launch(
                executable_path=shutil.which("chromium") or shutil.which("google-chrome"),
                args=["--disable-background-networking", "--disable-component-update"],
            )
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("needs Chromium")


@pytest.fixture
def page(browser, url, photo):
    expect.set_options(timeout=30_000)
    with browser.new_context(viewport={"width": 1200, "height": 800}, has_touch=True) as context:
        page, strays = context.new_page(), []
        page.on("request", lambda r: url[:-1] in r.url or strays.append(r.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        page.get_by_role("button", name="horse").wait_for()
        upload = save(np.rot90(photo), "trip.jpg", exif=turned(6), comment="at home")
        page.set_input_files("#file", upload)
        page.get_by_role("button", name="horse").click()
        yield page
        assert not strays


def point(page, x, y):
    area = page.locator("#stage").bounding_box()
    return area["x"] + area["width"] * x / 320, area["y"] + area["height"] * y / 240


def drag(page, start, end):
    page.mouse.move(*point(page, *start))
    page.mouse.down()
    page.mouse.move(*point(page, *end), steps=3)
    page.mouse.up()


def download(page, what):
    page.click("#download")
    with page.expect_download() as event:
        page.click(f"[data-download={what}]")
    event.value.save_as(event.value.suggested_filename)
    return Path(event.value.suggested_filename)


def objects(page):
    return json.loads(download(page, "scene").read_text())["objects"]


def test_a_whole_session_downloads_what_render_makes(page, models, photo, capsys):
    drag(page, (20, 40), (160, 160))
    page.get_by_role("button", name="butterfly").click()
    drag(page, (200, 20), (300, 100))
    expect(page.locator("#objects img[src]")).to_have_count(2)
    horse, butterfly = objects(page)
    assert (horse["box"], butterfly["class_name"]) == ([20, 40, 160, 160], "butterfly")

    page.keyboard.press("t")
    drag(page, (90, 100), (120, 140))
    moved, painted = objects(page)
    assert moved == horse | {"box": [50, 80, 190, 200]}
    assert painted["texture_seed"] != butterfly["texture_seed"]
    assert painted["shape_seed"] == butterfly["shape_seed"]
    for keys in ("Delete", "Control+z", "Control+z", "Control+Shift+z", "f", "]"):
        page.keyboard.press(keys)
    drag(page, (190, 200), (230, 220))
    page.get_by_role("button", name="Variant 2").click()
    page.locator("#blend").fill("0.4")
    page.get_by_role("button", name="Repaint part 2").click()
    final = objects(page)
    assert (final[0], final[1]["box"], final[1]["flip"]) == (painted, [50, 80, 230, 220], True)
    assert final[1]["shape_seed"][::2] == [horse["shape_seed"], 0.4]
    assert list(final[1]["part_seeds"]) == ["2"]

    page.reload()
    expect(page.locator("#objects img[src]")).to_have_count(2)
    picture, scene = download(page, "picture"), download(page, "scene")
    assert not cli("render", scene, "--models", models)
    assert np.array_equal(Image.open(picture), Image.open("trip-scene.png"))
    assert np.asarray(Image.open(picture)).shape == photo.shape
    assert b"at home" not in picture.read_bytes()
    names = zipfile.ZipFile(download(page, "cutouts")).namelist()
    assert names == ["01-butterfly.png", "02-horse.png"]

    saved = Path(shutil.copy(scene, "saved.json"))
    page.keyboard.press("Control+z")  # the history outlives the reload too
    assert objects(page) != final
    with page.expect_response("**/preview"):
        page.set_input_files("#file", saved)
    expect(page.locator("[data-do=undo]")).to_be_disabled()
    assert objects(page) == final

    content = json.loads(saved.read_text())
    content["models"]["horse"]["digest"] = "retrained"
    assert "--latest" in error_of(capsys, "render", write_json("other.json", content))
    page.set_input_files("#file", "other.json")
    expect(page.locator("#notice")).to_contain_text("made with another model: horse")
    assert "exists already" in error_of(capsys, "render", scene)
    assert "not a scene file" in error_of(capsys, "render", "trip.jpg", "-o", "x.png")


def test_masks_can_be_painted_or_uploaded(page):
    page.click("[data-tool=retexture]")
    page.click("[data-do=applyPaint]")
    expect(page.locator("#notice")).to_contain_text("The mask is empty")
    drag(page, (100, 100), (200, 120))
    page.click("[data-do=applyPaint]")
    expect(page.locator("#objects img[src]")).to_have_count(1)
    page.click("[data-tool=painted]")
    page.set_input_files("#mask-file", save(np.pad(np.ones((10, 20), np.uint8), 5), "shape.png"))
    expect(page.locator("#objects img[src]")).to_have_count(2)
    retextured, inserted = objects(page)
    np.testing.assert_allclose(retextured["box"], [89, 89, 211, 131], atol=2)
    assert inserted["box"] == [80, 80, 240, 160] and inserted["mask"]


def test_touch_works_names_stay_text_and_a_dropped_photo_is_sent_again(page, url):
    for _ in range(4):
        requests.post(f"{url}api/photos", Path("trip.jpg").read_bytes()).raise_for_status()
    page.set_viewport_size({"width": 390, "height": 800})
    page.get_by_role("button", name=HOSTILE_NAME).tap()
    touch = page.context.new_cdp_session(page)
    for kind, places in (("Start", [(40, 40)]), ("Move", [(240, 200)]), ("End", [])):
        points = [dict(zip("xy", point(page, *place), strict=True)) for place in places]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(page.locator("#objects img[src]")).to_have_count(1)
    expect(page.locator("#layers")).to_have_text(HOSTILE_NAME)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_other_origins_hosts_and_bad_uploads_are_refused(url):
    assert url.startswith("http://127.0.0.1:")
    for headers in ({"Host": "other.example"}, {"Origin": "http://other.example"}):
        assert requests.post(f"{url}api/photos", b"", headers=headers).status_code == 403
    assert "not a picture" in requests.post(f"{url}api/photos", b"junk").json()["detail"]
    upload = save(Image.new("RGB", (9, 9)), "a.png").read_bytes()
    key = requests.post(f"{url}api/photos", upload).json()["key"]
    assert requests.post(f"{url}api/photos/{key}/object", b"{}").status_code == 400
    assert requests.post(f"{url}api/photos/{key}/object", bytes(33 * 2**20)).status_code == 413
