import csv
import struct
import zlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import picture
from PIL import Image

from glassdepth import Camera, GlassdepthError
from glassdepth.datasets.frames import read_frame
from glassdepth.files import maps
from glassdepth.files.atomic import atomic_path
from glassdepth.files.cameras import read_camera
from glassdepth.files.discovery import plan_jobs
from glassdepth.files.distances import read_distances
from glassdepth.files.photos import PHOTO_SUFFIXES, read_photo
from glassdepth.files.units import to_metres

TURNS = Image.Transpose
STORED_AS = {
    2: TURNS.FLIP_LEFT_RIGHT,
    3: TURNS.ROTATE_180,
    4: TURNS.FLIP_TOP_BOTTOM,
    5: TURNS.TRANSPOSE,
    6: TURNS.ROTATE_90,
    7: TURNS.TRANSVERSE,
    8: TURNS.ROTATE_270,
}


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second)).mean()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_every_orientation_comes_out_upright(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[0x112] = orientation
    picture(256, 192).transpose(STORED_AS[orientation]).save(path := tmp_path / f"turned{suffix}", exif=exif)
    assert difference(read_photo(path).pixels, picture(256, 192)) < 4
    small = read_photo(path, enough_px=48)
    assert (small.size, small.pixels.shape) == ((256, 192), (48, 64, 3))


def test_modes_and_arrays_give_the_same_photo(tmp_path):
    clean = picture()
    for name, image in {
        "cmyk.tif": clean.convert("CMYK"),
        "alpha.PNG": clean.convert("RGBA"),
        "palette.gif": clean.quantize(),
    }.items():
        image.save(tmp_path / name)
        assert difference(read_photo(tmp_path / name).pixels, image.convert("RGB") if image.mode == "P" else clean) == 0
    clean.save(tmp_path / "pair.jpg", "MPO", save_all=True, append_images=[picture(seed=1)], quality=98, subsampling=0)
    assert difference(read_photo(tmp_path / "pair.jpg").pixels, clean) < 3
    pixels = np.asarray(clean)
    for source in (clean, pixels, pixels / 255, pixels.astype(np.uint16) * 257):
        assert difference(read_photo(source).pixels, clean) == 0
    Image.fromarray(np.asarray(clean.convert("L")).astype(np.uint16) * 257).save(tmp_path / "grey16.png")
    assert difference(read_photo(tmp_path / "grey16.png").pixels[..., 0], clean.convert("L")) == 0


@pytest.mark.parametrize(
    "array",
    [
        np.zeros((3, 20, 20), np.uint8),
        np.full((9, 9, 3), 200.0),
        np.zeros((0, 5, 3), np.uint8),
        np.full((9, 9), np.nan),
    ],
)
def test_ambiguous_arrays_are_refused(array):
    with pytest.raises(GlassdepthError):
        read_photo(array)


def test_ordinary_images(shared):
    folder = shared / "ordinary-images"
    with (folder / "expected.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if Path(row["file"]).suffix in PHOTO_SUFFIXES]
    assert len(rows) > 25
    for row in rows:
        pixels = read_photo(folder / row["file"]).pixels
        assert pixels.shape == (int(row["upright_height"]), int(row["upright_width"]), 3), row["file"]
        assert pixels.std() > 1, row["file"]
        if row["must_match"]:
            assert difference(pixels, read_photo(folder / row["must_match"]).pixels) <= float(
                row["max_mean_abs_diff_8bit"]
            ), row["file"]
    assert difference(*(read_photo(folder / f"linear_{name}.exr").pixels for name in ("rgb", "luma_chroma"))) < 3


def write_huge_png(path):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 30_000, 30_000, 8, 2, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(1000))) + chunk(b"IEND", b""))


def test_bad_files_are_named_and_the_good_one_is_done(cli, tiny_model, tmp_path):
    picture(200, 200).save(tmp_path / "good.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "good.jpg").read_bytes()[:1500])
    for name in ("empty.png", "raw.DNG", "notes.txt", ".hidden.jpg"):
        (tmp_path / name).touch()
    write_huge_png(tmp_path / "huge.png")
    picture(620, 20).save(tmp_path / "ribbon.png")
    said = cli("predict", tmp_path, "--out", tmp_path / "out", "--model", tiny_model, status=1)
    errors = [line for line in said.splitlines() if line.startswith("error:")]
    causes = {
        "cut.jpg": "truncated",
        "empty.png": "empty",
        "huge.png": "300 megapixels",
        "raw.DNG": "export it",
        "ribbon.png": "aspect",
    }
    for line, (name, cause) in zip(errors, causes.items(), strict=True):
        assert cause in line.partition(name)[2]
    assert sorted(path.name for path in (tmp_path / "out").glob("[!.]*")) == [
        "good.disparity.npy",
        "good.mask.png",
        "good.preview.jpg",
    ]


def test_damaged_files_only_ever_raise_our_error(tmp_path, frames):
    depth_m = np.linspace(1, 2, 600, dtype=np.float32).reshape(20, 30)
    maps.write_depth_png(tmp_path / "d.png", depth_m)
    maps.write_npy(tmp_path / "d.npy", depth_m)
    maps.write_exr(tmp_path / "d.exr", depth_m, "depth_m")
    picture().save(tmp_path / "p.jpg")
    (tmp_path / "c.json").write_text('{"fx": 500, "fy": 500, "cx": 320, "cy": 240}')
    (tmp_path / "k.csv").write_text("x,y,depth_m\n1,2,3.5\n4,5,6\n")
    (tmp_path / "f.npz").write_bytes(next(frames.rglob("*.npz")).read_bytes())
    readers = {"d": maps.read_depth, "p": read_photo, "c": read_camera, "k": read_distances, "f": read_frame}
    rng = np.random.default_rng(0)
    for path in sorted(tmp_path.iterdir()):
        whole, refused = path.read_bytes(), 0
        for trial in range(40):
            damaged = bytearray(whole[: rng.integers(len(whole))] if trial % 2 else whole)
            if not trial % 2:
                damaged[rng.integers(min(200, len(whole)))] = rng.integers(256)
            path.write_bytes(damaged)
            try:
                readers[path.stem](path)
            except GlassdepthError as error:
                assert str(error).startswith(str(path)) and "\n" not in str(error)
                refused += 1
        assert refused >= 10, path


def test_maps_come_back_in_their_true_unit(tmp_path):
    depth_m = np.random.default_rng(0).uniform(0.3, 60, (9, 7)).astype(np.float32)
    maps.write_depth_png(tmp_path / "a.png", depth_m)
    maps.write_exr(tmp_path / "a.exr", depth_m, "depth_m")
    maps.write_disparity_png(tmp_path / "b.png", depth_m)
    Image.fromarray(depth_m).save(tmp_path / "metres.tiff")
    Image.fromarray(np.rint(depth_m * 1000).astype(np.uint16)).save(tmp_path / "millimetres.tif")
    for path in tmp_path.iterdir():
        read = maps.read_map if path.stem == "b" else maps.read_depth
        np.testing.assert_allclose(read(path), depth_m, atol=1e-3)
    assert np.array_equal(Image.open(tmp_path / "a.png"), np.rint(depth_m * 1000))
    assert to_metres(np.array([[np.nan, np.inf, -1, 150]]), "cm").tolist() == [[0, 0, 0, 1.5]]


def test_only_clashing_stems_are_renamed_and_no_input_is_overwritten(tmp_path):
    for name in ("a.jpg", "A.png", "b.jpg", "c.jpg", "c.mask.png", "sub/b.jpg", "ü ber.v2.JPG"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    stems = {
        str(job.name): str(job.stem.relative_to(tmp_path)) for job in plan_jobs([tmp_path], tmp_path, PHOTO_SUFFIXES)
    }
    assert stems == {
        "a.jpg": "a.jpg",
        "A.png": "A.png",
        "b.jpg": "b",
        "c.jpg": "c.jpg",
        "c.mask.png": "c.mask",
        "sub/b.jpg": "sub/b",
        "ü ber.v2.JPG": "ü ber.v2",
    }
    jobs = plan_jobs([tmp_path / "b.jpg", tmp_path / "sub/b.jpg", tmp_path / "b.jpg"], Path("out"), PHOTO_SUFFIXES)
    assert [job.stem.name for job in jobs] == ["b.jpg", "b.jpg-2"]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "kept.txt").write_text("old")
    with pytest.raises(OSError, match="full"), atomic_path(path) as partial:
        partial.write_text("ha")
        raise OSError("full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_files_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "camera.json").write_text('{"fx": 500,\r\n"fy": 501, "cx": 320, "cy": 240}\r\n', encoding)
    assert read_camera(tmp_path / "camera.json").camera == Camera(500, 501, 320, 240)
    (tmp_path / "known.csv").write_text(
        "Measured\r\nX;Y;Depth_m;note\r\n10;20;1,5;door\r\n;;;\r\n30;40;2;\r\n", encoding
    )
    assert read_distances(tmp_path / "known.csv") == [(10, 20, 1.5), (30, 40, 2)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"fxx": 1}', "'fxx'; did you mean 'fx'"), ('{"fx": 26, "fy": 26, "cx": 320, "cy": 240}', "millimetres")],
)
def test_a_wrong_camera_file_says_what_is_wrong(tmp_path, text, cause):
    (tmp_path / "camera.json").write_text(text)
    with pytest.raises(GlassdepthError, match=cause):
        read_camera(tmp_path / "camera.json")


def test_a_full_disk_is_named_and_the_earlier_file_is_kept(tmp_path, monkeypatch):
    (path := tmp_path / "result.npy").write_text("earlier")
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(OSError, match="the disk is full"), atomic_path(path) as partial:
        partial.write_text("half")
        raise RuntimeError("iostream error")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
