import io
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import picture
from playwright.sync_api import expect, sync_playwright
from werkzeug.datastructures import FileStorage

from glassdepth.web.app import create_app, running_server


def test_other_sites_and_bad_uploads_are_refused(tiny, tmp_path):
    (tmp_path / "secret").write_text("mine")
    (scratch := tmp_path / "scratch").mkdir()
    client = create_app(tiny, scratch).test_client()
    assert client.get("/", headers={"Host": "other.example"}).status_code == 400
    assert client.post("/predict", headers={"Origin": "http://other.example"}).status_code == 403
    assert client.get("/results/../secret").status_code == 404
    assert client.post("/predict", data={"photos": (io.BytesIO(), "../a.jpg")}).json == {
        "error": "../a.jpg: the file is empty"
    }
    assert not list(scratch.iterdir())


def test_two_uploads_at_once_each_get_their_own_result(tiny, tmp_path, monkeypatch):
    app, both_there, save = create_app(tiny, tmp_path), threading.Barrier(2), FileStorage.save
    monkeypatch.setattr(FileStorage, "save", lambda *arguments: (both_there.wait(60), save(*arguments)))

    def upload(seed):
        picture(seed=seed).save(content := io.BytesIO(), "PNG")
        client = app.test_client()
        folder = client.post("/predict", data={"photos": (io.BytesIO(content.getvalue()), "a.png")}).json["folder"]
        return np.load(io.BytesIO(client.get(folder + "photo.disparity.npy").data))

    with ThreadPoolExecutor(2) as pool:
        for seed, disparity in enumerate(pool.map(upload, range(2))):
            np.testing.assert_allclose(disparity, tiny.predict(picture(seed=seed)).disparity)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium; see `make system-packages`")
def test_the_page_in_a_browser(tiny, tmp_path):
    picture(320, 240).save(photo := tmp_path / "<b>é.png")
    np.save(tmp_path / "sensor.npy", tiny.predict(photo).anchored(near_m=1, far_m=2).depth_m)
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
        page.locator("[name=near]").fill("1")
        page.locator("[name=far]").fill("3")
        picture(320, 240, seed=1).save(tmp_path / "next.png")
        page.set_input_files("#photos", tmp_path / "next.png")
        expect(page.locator("#downloads")).to_contain_text("next.disparity.npy", timeout=60_000)
        expect(page.locator("#status")).to_contain_text("relative")
        expect(page.locator("[name=far]")).to_have_value("")
        server.shutdown()
    assert not faults and all(url.startswith(address) for url in requested)
