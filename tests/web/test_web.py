"""The page, served by its own process and driven in a real browser."""

import http.client
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest
import trimesh
from conftest import EXAMPLE, SENSOR_FILE, TRUTH, picture
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from glassdepth.files.maps import read_depth

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium; see `make system-packages`")
expect.set_options(timeout=60_000)

# Fusion is stood in for by a wait that the test ends, so that it can be overtaken and then fail late.
SERVER = """
import pathlib, sys, time
import glassdepth, glassdepth.inference.predictor as predictor
from glassdepth.cli.main import main

def fuse(shots, device, report):
    gate.with_suffix(".calls").open("a").write("x")
    report(0.5)
    while not gate.exists():
        time.sleep(0.05)
    fault = gate.read_text()
    gate.unlink()
    if fault:
        raise glassdepth.GlassdepthError(fault)
    return predictor.read_photo(shots[0])

gate, predictor.fuse = pathlib.Path(sys.argv.pop()), fuse
main()
"""


@contextmanager
def serving(folder):
    (scratch := folder / "scratch").mkdir()
    command = [sys.executable, "-c", SERVER, "serve", "--port", "0", "--model", "glassdepth-small", folder / "gate"]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST")}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=environment | {"TMPDIR": str(scratch)}
    ) as server:
        try:
            yield re.search(r"http\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("server")


@pytest.fixture(scope="module")
def address(folder):
    with serving(folder) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), env=os.environ)


@pytest.fixture
def page(browser, address):
    """It may ask nothing of any other host, and no script of it may fail."""
    window, requested, faults = browser.new_page(viewport={"width": 1280, "height": 800}), [], []
    window.on("request", lambda request: requested.append(request.url))
    window.on("pageerror", faults.append)
    open_at(window, address)
    yield window
    window.close()
    assert not faults and all(url.removeprefix("blob:").startswith((address, "data:")) for url in requested)


def open_at(window, address):
    window.goto(address)
    window.wait_for_function("window.did_handshake")


def drop(page, *files):
    expect(page.locator(".q-uploader__file")).to_have_count(0)
    page.set_input_files("input[type=file]", files)


def finished(page, name):
    expect(page.locator("#downloads")).to_contain_text(name)
    expect(page.locator("#busy")).to_be_hidden()


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name, exact=True).click()
    assert started.value.suggested_filename == re.sub("[<>]", "_", name)
    return started.value.path()


def view(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_an_example_is_seen_in_every_way_measured_and_downloaded(page):
    view(page, "Bathroom with a depth camera")
    finished(page, "bathroom.replaced.png")
    expect(page.locator("#assumptions")).to_contain_text(re.compile("estimated.*assumed to be in millimetres"))
    box, truth_m = page.locator("#picture").bounding_box(), read_depth(TRUTH / "depth.png")
    for share in (0.5, 0.8):
        page.mouse.click(box["x"] + share * box["width"], box["y"] + 0.3 * box["height"])
    expect(page.locator("#distance")).to_contain_text("m apart")
    pointed = float(re.search(r"[\d.]+(?= m)", page.locator("#depth").inner_text())[0])
    page.locator("#divider").hover()
    page.mouse.down()
    page.mouse.move(box["x"] + 0.2 * box["width"], box["y"] + box["height"] / 2, steps=5)
    page.mouse.up()
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", re.compile(r"^(19|20)"))
    legends = {"Changes": "overruled", "Trust": "sure", "Glass": "glass or", "Normals": "right", "Behind": " m"}
    for name, legend in (legends | {"Mirror": "mirror", "Depth": " m", "Confidence": "sure"}).items():
        view(page, name)
        expect(page.locator("#legend")).to_contain_text(legend)
        expect(page.locator("#picture img")).to_have_attribute("src", re.compile(name))
        expect(page.locator("#picture img")).to_have_js_property("naturalWidth", 640)
    files = {name: download(page, name) for name in page.locator("#downloads a").all_inner_texts()}
    depth_m = np.load(files["bathroom.depth.npy"])
    assert np.median(depth_m / truth_m) == pytest.approx(1, abs=0.01)
    assert pointed == pytest.approx(depth_m[144, 512], abs=0.03)
    assert len(files) == 15 and trimesh.load(files["bathroom.mesh.glb"], "glb").area > 3


def test_the_mesh_turns_zooms_and_resets_by_keyboard(page):
    view(page, "Glassware")
    finished(page, "glassware.mesh.glb")
    with page.expect_response(re.compile("mesh.glb")):
        view(page, "3D")
    position = "getElement(document.querySelector('.nicegui-scene')).camera.position.toArray().map(x => x.toFixed(3))"
    position += ".join()"
    page.locator("#mesh").focus()
    places = [page.evaluate(position)]
    for key in ("ArrowLeft", "PageUp", "Home"):
        page.keyboard.press(key)
        page.wait_for_function(f"{position} != '{places[-1]}'")
        places.append(page.evaluate(position))
    assert len(set(places)) == 3 and places[3] == places[0]


def test_settings_are_checked_and_do_not_outlive_their_photo(page, tmp_path):
    drop(page, shutil.copy(EXAMPLE, tmp_path / "<b>é#1.jpg"))
    finished(page, "<b>é#1.depth.png")
    page.get_by_label("Nearest").fill("2")
    expect(page.locator("#message")).to_contain_text("both Nearest and Farthest")
    page.get_by_label("Farthest").fill("9")
    expect(page.locator("#assumptions")).to_contain_text("distances that you gave")
    assert np.percentile(np.load(download(page, "<b>é#1.depth.npy")), 99) == pytest.approx(9, rel=0.1)
    page.get_by_label("Field of view").fill("40")
    expect(page.locator("#assumptions")).to_contain_text("40°, as you gave it")
    drop(page, EXAMPLE)
    finished(page, "bathroom.depth.png")
    expect(page.get_by_label("Nearest")).to_have_value("")
    expect(page.locator("#assumptions")).to_contain_text("estimated from")


def test_a_sensors_map_is_repaired_not_fused_and_its_unit_can_be_corrected(page, tmp_path):
    np.save(tmp_path / "floats.npy", np.asarray(Image.open(SENSOR_FILE), np.float32))
    drop(page, SENSOR_FILE, EXAMPLE)
    finished(page, "bathroom.replaced.png")
    drop(page, tmp_path / "floats.npy")
    expect(page.locator("#message")).to_contain_text(re.compile("implausible; choose .* “Sensor unit”$"))
    page.get_by_label("Sensor unit").click()
    page.get_by_role("option", name="millimetres").click()
    finished(page, "bathroom.replaced.png")
    expect(page.locator("#message")).to_be_empty()


def test_fusing_is_asked_for_can_be_cancelled_and_is_done_once(page, folder, tmp_path):
    shots = [shutil.copy(EXAMPLE, tmp_path / name) for name in ("dark.jpg", "light.jpg")]
    drop(page, *shots)
    view(page, "Yes: fuse them, which can take minutes")
    expect(page.locator("#busy .q-linear-progress")).to_have_attribute("aria-valuenow", "0.5")
    view(page, "Cancel")
    drop(page, *shots)
    view(page, "light.jpg")
    finished(page, "light.depth.png")
    (folder / "gate").write_text("a late fault")
    while (folder / "gate").exists():
        page.wait_for_timeout(200)
    page.wait_for_timeout(300)
    expect(page.locator("#message")).to_be_empty(timeout=1)
    assert page.locator("#busy").is_hidden()
    (folder / "gate").touch()
    drop(page, *shots)
    view(page, "Yes: fuse them, which can take minutes")
    finished(page, "dark.depth.png")
    page.get_by_label("Field of view").fill("50")
    expect(page.locator("#assumptions")).to_contain_text("50°")
    assert (folder / "gate.calls").read_text() == "xx"


def test_bad_uploads_get_advice_and_spoil_no_other_window(page, browser, address, tmp_path):
    drop(page, EXAMPLE)
    finished(page, "bathroom.depth.png")
    open_at(other := browser.new_page(), address)
    causes = {"clip.mp4": "drop a still", "folder": "is a folder", "alone.npy": "together with its photo"}
    for name, cause in (causes | {f"{number}.jpg": f"^{number}.jpg: " for number in range(6)}).items():
        (tmp_path / name).write_bytes(b"" if name == "folder" else b"nonsense")
        drop(other, tmp_path / name)
        expect(other.locator("#message")).to_contain_text(re.compile(cause))
    other.close()
    assert np.load(download(page, "bathroom.depth.npy")).shape == (480, 640)


def test_controls_stay_in_view_for_a_portrait_and_a_long_name(page, tmp_path):
    picture(300, 520).save(photo := tmp_path / f"{'long' * 40}.png")
    drop(page, photo)
    finished(page, "long.depth.png")
    expect(page.get_by_role("slider")).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= 390")


def test_other_sites_are_refused(address):
    def status(path, **headers):
        connection = http.client.HTTPConnection(urlsplit(address).netloc)
        connection.request("GET", path, headers=headers)
        return connection.getresponse().status

    assert urlsplit(address).hostname == "127.0.0.1" and status("/") == 200
    assert (status("/", Host="other.example"), status("/", Origin="http://other.example")) == (400, 403)
    assert status("/results/guess/Photo") == 404


def test_killing_the_server_removes_the_uploads(browser, tmp_path):
    Image.open(EXAMPLE).resize((1200, 900)).save(photo := tmp_path / "large.bmp")
    with serving(tmp_path) as address:
        open_at(window := browser.new_page(), address)
        drop(window, photo)
        finished(window, "large.depth.png")
        assert list((tmp_path / "scratch").rglob("large.bmp"))
    window.close()
    assert not list((tmp_path / "scratch").iterdir())
