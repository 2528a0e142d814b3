"""What a user would write without glassdepth: MODEL OUT PHOTO..."""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForDepthEstimation, DPTImageProcessorPil

folder, out, *photos = map(Path, sys.argv[1:])
out.mkdir(exist_ok=True)
processor, model = DPTImageProcessorPil.from_pretrained(folder), AutoModelForDepthEstimation.from_pretrained(folder)
for path in photos:
    image = Image.open(path).convert("RGB")
    with torch.inference_mode():
        outputs = model(**processor(images=image, return_tensors="pt"))
    disparity = processor.post_process_depth_estimation(outputs, [image.size[::-1]])[0]["predicted_depth"].numpy()
    np.save(out / f"{path.stem}.disparity.npy", disparity)
    Image.fromarray(((disparity - disparity.min()) / np.ptp(disparity) * 255).astype(np.uint8)).save(
        out / f"{path.stem}.jpg"
    )
