import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import h5py
import numpy as np
import pytest

from glassdepth.datasets.frames import list_frames
from glassdepth.datasets.hypersim.convert import depth_per_distance
from glassdepth.datasets.hypersim.metadata import FrameId, public_frames, ray_matrices
from glassdepth.datasets.sample import Sample
from glassdepth.training.examples import Examples
from glassdepth.training.recipe import load_recipe

TILTED = np.array([[0.790323, 0, 0], [0, 0.443938, 0], [0, -0.392762, -1.368879]])
SCENES = ("ai_001_001", "ai_001_002")


def channels(number):
    """A wall at 2 to 3 m. Column 0 is a mirror and column 1 black paint. Frame 1 is black."""
    colour, reflectance, residual = (
        np.full((24, 32, 3), 3.0 * (number != 1)),
        np.full((24, 32, 3), 0.5),
        np.zeros((24, 32, 3)),
    )
    reflectance[:, :2], residual[:, 0] = 0, 3
    distance = np.linspace(2, 3, 32) / depth_per_distance(TILTED, 24, 32)
    distance[5, 5], colour[6, 6] = np.nan, np.inf
    unwanted = np.random.default_rng(0).random((200, 1000))
    return {
        "color": colour,
        "diffuse_reflectance": reflectance,
        "residual": residual,
        "depth_meters": distance,
        "position": unwanted,
    }


@pytest.fixture
def source(tmp_path):
    """Two zips and both tables. Frame 2 is listed but absent, and frame 3 is not public."""
    (folder := tmp_path / "source").mkdir()
    splits = ["scene_name,camera_name,frame_id,included_in_public_release,exclude_reason,split_partition_name"]
    cameras = ["scene_name," + ",".join(f"M_cam_from_uv_{i}{j}" for i in range(3) for j in range(3))]
    for scene, split in zip(SCENES, ("train", "val"), strict=True):
        splits += [f"{scene},cam_00,{number},True,,{split}" for number in range(3)] + [f"{scene},cam_00,3,False,BAD,"]
        cameras.append(f"{scene}," + ",".join(map(str, TILTED.ravel())))
        with zipfile.ZipFile(folder / f"{scene}.zip", "w") as archive:
            for number in range(2):
                for name, values in channels(number).items():
                    with h5py.File(content := io.BytesIO(), "w") as file:
                        file.create_dataset("dataset", data=values.astype(np.float16), compression="gzip")
                    with archive.open(FrameId(scene, "cam_00", number).member(name), "w", force_zip64=True) as member:
                        member.write(content.getvalue())
    (folder / "metadata_images_split_scene_v1.csv").write_text("\n".join(splits))
    (folder / "metadata_camera_parameters.csv").write_text("\n".join(cameras))
    return folder


@pytest.fixture
def server(source):
    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("Content-Length", (source / self.path[1:]).stat().st_size)
            self.end_headers()

        def do_GET(self):
            whole = content = (source / self.path[1:]).read_bytes()
            served.requests += 1
            self.send_response(200 if served.fault == "ignores ranges" else 206)
            if served.fault != "ignores ranges":
                first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
                content = whole[first : last + 1]
                self.send_header("Content-Range", f"bytes {first}-{first + len(content) - 1}/{len(whole)}")
            self.send_header("Content-Length", len(content))
            self.end_headers()
            dropped = served.fault == "drops" and served.requests % 4 == 1
            served.sent += self.wfile.write(content[: len(content) // 2] if dropped else content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.fault, served.requests, served.sent, served.url = None, 0, 0, f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, daemon=True).start()
        yield served
        served.shutdown()


@pytest.fixture
def prepare(cli, source, tmp_path):
    return lambda *arguments, **options: cli(
        "hypersim", "--out", tmp_path / "out", "--metadata", source, "--source", *arguments, **options
    )


def test_planar_depth_of_a_tilted_camera():
    factor = depth_per_distance(TILTED, 768, 1024)
    assert factor[[0, 767, 384], [0, 1023, 512]] == pytest.approx([0.51772, 0.76979, 0.74924], abs=1e-5)


def test_the_real_tables(shared):
    matrices = ray_matrices(shared / "hypersim")
    for scene, expected in {"ai_001_001": [0.81119, 0.81119, 1], "ai_037_002": [0.77105, 0.85156, 0.9943]}.items():
        assert depth_per_distance(matrices[scene], 768, 1024)[[0, 767, 384], [0, 1023, 512]] == pytest.approx(
            expected, abs=1e-5
        )
    assert [len(public_frames(split, shared / "hypersim")) for split in ("train", "all")] == [59_543, 74_619]


def test_a_real_frames_planes_come_out_flat(shared):
    with h5py.File(shared / "hypersim" / FrameId("ai_037_002", "cam_00", 0).member("depth_meters")) as file:
        distance = file["dataset"][()].astype(np.float32)
    depth_m = distance * depth_per_distance(ray_matrices(shared / "hypersim")["ai_037_002"], 768, 1024)
    # The frame is cluttered, so only its flattest fifth is taken for planes.
    bend = [
        np.nanquantile(np.abs(np.diff(1 / values[::48, ::48], 2, axis=1) * values[::48, ::48][:, 1:-1]), 0.2)
        for values in (depth_m, distance)
    ]
    assert bend[0] < 0.3 * bend[1]


@pytest.mark.parametrize(
    ("options", "tom_columns"),
    [([], [0]), (["--no-refine"], [0, 1]), (["--no-refine", "--threshold", 0.6], list(range(32)))],
)
def test_a_local_copy_is_converted_and_bad_frames_are_counted(prepare, source, tmp_path, options, tom_columns):
    said = prepare(source, *options)
    assert "Skipped 1: black" in said and "Skipped 1: color missing" in said and "Prepared 1 frames" in said
    (entry,) = list_frames(tmp_path / "out")
    sample = entry.load()
    assert sample.depth_m[0] == pytest.approx(np.linspace(2, 3, 32), rel=1e-3)
    assert sample.depth_m[5, 5] == sample.depth_m[6, 6] == 0 and sample.colour.max() == 3
    assert np.flatnonzero(sample.tom_mask[0]).tolist() == tom_columns
    assert (tmp_path / "out/contact-sheet.jpg").exists()
    assert "other settings" in prepare(source, "--threshold", 0.3, status=1)


@pytest.mark.parametrize(("recipe", "tom_columns"), [("paper", 2), ("recommended", 1)])
def test_black_paint_is_glass_to_the_paper_recipe_alone(prepare, source, tmp_path, recipe, tom_columns):
    prepare(source)
    (entry,) = list_frames(tmp_path / "out")
    sample = entry.load()
    square = {name: values[:, :24] for name, values in vars(sample).items() if values is not None}
    examples = Examples([replace(entry, load=lambda: Sample(**square))], load_recipe(recipe, ["size_px=48"]), False)
    assert examples[0, 0]["tom_mask"][0].sum() == 2 * tom_columns


def test_a_users_own_contact_sheet_stays(prepare, source, tmp_path):
    (tmp_path / "out").mkdir()
    (sheet := tmp_path / "out/contact-sheet.jpg").write_text("mine")
    assert "would be replaced" in prepare(source, status=1) and sheet.read_text() == "mine"


def test_unpacked_scenes_in_parallel(prepare, source):
    for archive in source.glob("*.zip"):
        zipfile.ZipFile(archive).extractall(source)
        archive.unlink()
    assert "Prepared 2 frames" in prepare(source, "--split", "all", "--workers", 2)


def test_only_the_needed_members_are_fetched_and_a_second_run_resumes(prepare, server, source, tmp_path):
    assert "GB to download" in prepare(server.url, "--dry-run") and not (tmp_path / "out").exists()
    server.sent = 0
    assert "Prepared 1 frames" in prepare(server.url)
    assert server.sent < (source / "ai_001_001.zip").stat().st_size / 3
    assert "1 of 3 frames to prepare" in prepare(server.url)


def test_dropped_connections_are_retried(prepare, server):
    server.fault = "drops"
    said = prepare(server.url)
    assert "Prepared 1 frames" in said and "Skipped 1: black" in said


def test_a_server_that_ignores_ranges_is_refused_at_once(prepare, server):
    server.fault = "ignores ranges"
    assert "range requests" in prepare(server.url, status=1) and server.requests == 1
