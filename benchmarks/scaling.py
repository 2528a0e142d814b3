"""Time and peak memory of each job at a usual size and at ten times it, from the command line and from Python.

python benchmarks/scaling.py [--only predict repair recording video evaluate hypersim render] [--photos 100] [--model M]
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import inputs
from timing import timed

GLASSDEPTH = ["-m", "glassdepth"]


def predict(work, count, model):
    """Mixed sizes, since an engine could grow with each new shape."""
    inputs.write_photos(work / "in", count, (640, 480), (480, 640), (640, 360), (600, 600), (600, 400))
    program = f"import glassdepth; [r.disparity.shape for _, r in glassdepth.load({model!r}).predict_all('{work}/in')]"
    return {
        "command": [*GLASSDEPTH, "predict", work / "in", "--out", work / "out", "--model", model],
        "Python": ["-c", program],
    }


def repair(work, count):
    inputs.write_sensor_maps(work / "depth", inputs.write_photos(work / "in", count, (640, 480)))
    program = (
        "import glassdepth; model = glassdepth.load();"
        f"[model.repair(f'{work}/in/{{n:04d}}.jpg', f'{work}/depth/{{n:04d}}.png').residual for n in range({count})]"
    )
    return {
        "predict alone": [*GLASSDEPTH, "predict", work / "in", "--out", work / "alone"],
        "command": [*GLASSDEPTH, "repair", work / "in", "--depth", work / "depth", "--out", work / "out"],
        "Python": ["-c", program],
    }


def recording(work, count):
    source = inputs.write_bag(work / "in.bag", count, (640, 480))
    return {"command": [*GLASSDEPTH, "repair", source, "--model", "glassdepth-small", "--out", work / "out"]}


def video(work, count):
    source = inputs.write_clip(work / "in.mp4", count, (640, 480))
    return {"command": [*GLASSDEPTH, "predict", source, "--model", "glassdepth-small", "--out", work / "out"]}


def evaluate(work, count):
    root = inputs.write_booster(work / "in", count)
    program = f"""
import glassdepth, pathlib
from glassdepth.datasets.booster import list_booster
from glassdepth.evaluation import contestants, protocol, scoring
entries = list_booster(pathlib.Path('{root}'), False)
scoring.evaluate(entries, contestants.from_model(glassdepth.load()), protocol.Protocol('booster'))"""
    return {"command": [*GLASSDEPTH, "evaluate", root, "--dataset", "booster"], "Python": ["-c", program]}


def hypersim(work, count):
    source = inputs.write_hypersim(work / "in", count)
    program = f"""
import os, pathlib
from glassdepth.datasets.hypersim import convert, metadata, prepare
source, out, rule = pathlib.Path('{source}'), pathlib.Path('{work}/python'), convert.MaskRule(0.01, False)
preparation = prepare.Preparation(str(source), out, rule, metadata.ray_matrices(source))
list(preparation.run(metadata.public_frames('train', source), os.cpu_count()))"""
    return {
        "command": [
            *GLASSDEPTH,
            "hypersim",
            "--source",
            source,
            "--metadata",
            source,
            "--no-refine",
            "--out",
            work / "out",
        ],
        "Python": ["-c", program],
    }


def render(work, count):
    program = f"""
import os, pathlib
from glassdepth.rendering.frames import render_frames
list(render_frames(pathlib.Path('{work}/python'), range({count}), [], (336, 336), os.cpu_count()))"""
    return {
        "command": [*GLASSDEPTH, "render", "--frames", count, "--size", "336x336", "--out", work / "out"],
        "Python": ["-c", program],
    }


if __name__ == "__main__":
    jobs = {function.__name__: function for function in (predict, repair, recording, video, evaluate, hypersim, render)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=jobs, default=list(jobs))
    parser.add_argument("--photos", type=int, default=100, help="the smaller of predict's two folders")
    parser.add_argument("--model", default="glassdepth-base", help="for predict")
    arguments = parser.parse_args()
    jobs["predict"] = partial(predict, model=arguments.model)
    usual = {"predict": arguments.photos, "repair": 2, "evaluate": 2, "hypersim": 10, "render": 6}
    usual |= {"recording": 20, "video": 20}
    # Converting the model is not part of any job's time.
    timed(["-c", f"import glassdepth; glassdepth.load({arguments.model!r})"])
    print(f"--help: {timed([*GLASSDEPTH, '--help'])[0]:.2f} s")
    for name in arguments.only:
        for count in (usual[name], 10 * usual[name]):
            with TemporaryDirectory() as folder:
                for way, command in jobs[name](Path(folder), count).items():
                    print(
                        "{}, {} images, {}: {:.1f} s, {:.2f} GB".format(name, count, way, *timed(command)), flush=True
                    )
