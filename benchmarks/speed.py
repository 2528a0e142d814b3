"""Whole-process times of glassdepth and its peers on a CPU, alternating in one run on the same weights and photos.

python benchmarks/speed.py [--rounds 3] [--photos 24] [--only small bundled fuse]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from inputs import write_bracket, write_photos
from PIL import Image
from timing import race, timed

HERE = Path(__file__).parent
PEERS = HERE / "peers"
GLASSDEPTH = ["-m", "glassdepth"]
PREDICT = [*GLASSDEPTH, "predict", "--overwrite", "--device", "cpu", "--out"]
# `convert_model` folds constants. A model that is only read would spend seconds on that at every start.
TO_OPENVINO = (
    "import sys; from glassdepth.engines.openvino_import import ov;"
    "ov.save_model(ov.convert_model(sys.argv[1]), sys.argv[2], compress_to_fp16=False)"
)


def exported(stem, size, *model):
    timed([*GLASSDEPTH, "export", "--out", onnx := stem.with_suffix(".onnx"), "--size", size, *model])
    timed(["-c", TO_OPENVINO, onnx, xml := stem.with_suffix(".xml")])
    return onnx, xml


def compare(title, commands, photos, rounds, outputs):
    print(f"{title}, first run: {timed([*commands['glassdepth'], photos[0]])[0]:.1f} s", flush=True)
    for some in (photos[:1], photos):
        race(f"{title}, {len(some)} photo(s)", {name: [*command, *some] for name, command in commands.items()}, rounds)
    pairs = ([np.load(folder / f"{photo.stem}.disparity.npy").ravel() for folder in outputs] for photo in photos)
    print(f"{title}, least correlation with the first: {min(np.corrcoef(pair)[0, 1] for pair in pairs):.5f}")


def small(work, photos, rounds):
    timed([HERE / "seeded_model.py", "small", model := work / "model"])
    onnx, xml = exported(work / "small", "686x518", "--model", model)
    commands = {
        "transformers": [PEERS / "with_transformers.py", model, work / "peer"],
        "ONNX Runtime": [PEERS / "with_runtime.py", onnx, work / "other"],
        "OpenVINO": [PEERS / "with_runtime.py", xml, work / "other"],
        "glassdepth": [*PREDICT, work / "ours", "--model", model],
    }
    compare("V2 Small's layout", commands, photos, rounds, [work / "peer", work / "ours"])


def bundled(work, photos, rounds):
    _, xml = exported(work / "bundled", "448x336")
    commands = {"OpenVINO": [PEERS / "with_runtime.py", xml, work / "peer"], "glassdepth": [*PREDICT, work / "ours"]}
    compare("bundled", commands, photos, rounds, [work / "peer", work / "ours"])
    previews, large = (
        [*commands["glassdepth"], "--format", "preview"],
        write_photos(work / "large", len(photos), (4032, 3024)),
    )
    race("previews only", {"640×480": [*previews, *photos], "4032×3024": [*previews, *large]}, rounds)


def fuse(work, _photos, rounds):
    shots, paths = write_bracket(work / "bracket", (320, 240)), [work / "peer.png", work / "ours.png"]
    commands = {
        "diffusers": [PEERS / "with_diffusers.py", paths[0], *shots],
        "glassdepth": [*GLASSDEPTH, "fuse", "--overwrite", "--device", "cpu", "--out", paths[1], *shots],
    }
    race("five shots of 320×240", commands, rounds)
    error = np.subtract(*(np.asarray(Image.open(path), float) for path in paths))
    print(f"fusion's agreement: {10 * np.log10(255**2 / np.mean(error**2)):.0f} dB")


if __name__ == "__main__":
    races = {function.__name__: function for function in (small, bundled, fuse)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--photos", type=int, default=24)
    parser.add_argument("--only", nargs="+", choices=races, default=list(races))
    arguments = parser.parse_args()
    for name in arguments.only:
        with TemporaryDirectory() as folder:
            photos = write_photos(Path(folder) / "photos", arguments.photos, (640, 480))
            races[name](Path(folder), photos, arguments.rounds)
