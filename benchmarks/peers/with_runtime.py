"""What a keen user would write around an exported model: MODEL.xml|MODEL.onnx OUT PHOTO...

The model has a fixed size. OpenVINO runs it in bf16 where the CPU has that.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

model, out, *photos = map(Path, sys.argv[1:])
out.mkdir(exist_ok=True)
if model.suffix == ".xml":
    from glassdepth.engines.openvino_import import ov

    compiled = ov.compile_model(model, "CPU")
    shape, run = list(compiled.input().shape), compiled
else:
    import onnxruntime

    session = onnxruntime.InferenceSession(model)
    shape, run = session.get_inputs()[0].shape, lambda inputs: session.run(None, inputs)
for path in photos:
    image = Image.open(path).convert("RGB")
    pixels = np.asarray(image.resize((shape[3], shape[2])), np.float32).transpose(2, 0, 1)[None] / 255
    disparity = np.asarray(Image.fromarray(run({"image": pixels})[0][0]).resize(image.size))
    np.save(out / f"{path.stem}.disparity.npy", disparity)
    shown = (disparity - disparity.min()) / np.ptp(disparity) * 255
    Image.fromarray(shown.astype(np.uint8)).save(out / f"{path.stem}.jpg")
