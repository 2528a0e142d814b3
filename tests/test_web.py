import io
import os
import shutil
import threading

import numpy as np
import pytest
from conftest import picture
from playwright.sync_api import expect, sync_playwright

from glassdepth.web.app import create_app, running_server


def test_other_sites_and_bad_uploads_are_refused(tiny, tmp_path):
    client = create_app(tiny, tmp_path).test_client()
    assert client.get("/", headers={"Host": "other.example"}).status_code == 400
    assert client.post("/predict", headers={"Origin": "http://other.example"}).status_code == 403
    assert client.get("/results/../secret").status_code == 404
    assert client.post("/predict", data={"photos": (io.BytesIO(), "../a.jpg")}).json == {
        "error": "../a.jpg: the file is empty"
    }
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium; see `make system-packages`")
def test_the_page_in_a_browser(tiny, tmp_path):
    picture(320, 240).save(photo := tmp_path / "<b>é.png")
    np.save(tmp_path / "sensor.npy", np.tile(np.linspace(1, 2, 320), (240, 1)))
    with running_server(tiny, 0) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert server.socket.getsockname()[0] == "127.0.0.1"
        address, requested, faults = f"http://127.0.0.1:{server.server_port}/", [], []
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), env=os.environ).new_page()
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", faults.append)
        page.goto(address)
        page.set_input_files("#photos", photo)
        expect(page.locator("#status")).to_contain_text("relative", timeout=60_000)
        expect(page.locator("#preview")).to_have_js_property("naturalWidth", 320)
        page.locator("#slider").fill("20")
        assert "20%" in page.locator("#preview").evaluate("image => image.style.clipPath")
        with page.expect_download() as download:
            page.get_by_text("<b>é.disparity.npy").click()
        np.testing.assert_allclose(np.load(download.value.path()), tiny.predict(photo).disparity)
        page.set_input_files("#depth", tmp_path / "sensor.npy")
        expect(page.locator("#downloads")).to_contain_text("é.ply", timeout=60_000)
        before = page.locator("#cloud").screenshot()
        page.locator("#cloud").drag_to(page.locator("#cloud"), target_position={"x": 20, "y": 20})
        assert page.locator("#cloud").screenshot() != before
        server.shutdown()
    assert not faults and all(url.startswith(address) for url in requested)
