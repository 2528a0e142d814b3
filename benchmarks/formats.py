"""What each output costs, on small and large photos, in a warm process and as a whole command.

python benchmarks/formats.py [--megapixels 0.3 12 48] [--model M]
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import inputs
from timing import timed

import glassdepth
from glassdepth.choices import Format
from glassdepth.files.discovery import Job
from glassdepth.inference.outputs import save_prediction


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def main(sizes, name):
    with TemporaryDirectory() as folder:
        work, photos = Path(folder), {}
        for megapixels in sizes:
            height = round((0.75e6 * megapixels) ** 0.5)
            (photos[megapixels],) = inputs.write_photos(work / str(megapixels), 1, (height * 4 // 3, height))
        timed(["-c", f"import glassdepth; glassdepth.load({name!r})"])
        for megapixels, photo in photos.items():
            for detail in ("normal", "high"):
                command = ["-m", "glassdepth", "predict", photo, "--model", name, "--detail", detail]
                print(
                    "{} MP, {} detail, command: {:.1f} s, {:.2f} GB".format(
                        megapixels, detail, *timed([*command, "--out", work / detail])
                    )
                )
        model = glassdepth.load(name)
        for megapixels, photo in photos.items():
            model.predict(photo, detail="high")
            costs = {
                "high detail": seconds(model.predict, photo, detail="high"),
                "predict": seconds(model.predict, photo),
            }
            result = model.predict(photo)
            for kind in get_args(Format):
                # A copy has none of the maps that the last format enlarged.
                costs[kind] = seconds(
                    save_prediction, Job(photo, photo, work / "out"), result.with_camera(result.camera), [kind]
                )
            print(
                f"{megapixels} MP, Python: " + ", ".join(f"{key} {value:.2f} s" for key, value in costs.items()),
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megapixels", type=float, nargs="+", default=[0.3, 12, 48])
    parser.add_argument("--model", default="glassdepth-base")
    arguments = parser.parse_args()
    main(arguments.megapixels, arguments.model)
