"""What an earlier release stored must open whole. The files under `stored/` are never regenerated."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from glassdepth import GlassdepthError
from glassdepth.checkpoints.loading import load_network
from glassdepth.checkpoints.source import resolve
from glassdepth.datasets.frames import claim_folder, list_frames, read_frame
from glassdepth.files.record import Results
from glassdepth.network.spec import Inputs
from glassdepth.training.loop import train
from glassdepth.training.recipe import Recipe

STORED = Path(__file__).parent / "stored"
V1 = STORED / "v1"


@pytest.fixture(params=["v1", "v2", "v3"])
def release(request):
    """By the checkpoint's version. The second has an adapter and Muon's moments, and the third low-rank adapters."""
    return STORED / request.param


@pytest.fixture
def run(tmp_path, release):
    folder = shutil.copytree(release / "run", tmp_path / "run")
    return folder, json.loads((folder / "run.json").read_text())


def test_frames():
    first, _ = (entry.load() for entry in list_frames(V1 / "frames"))
    assert first.colour.shape == (28, 28, 3) and first.is_linear and first.camera.cx == 13.5
    assert first.depth_m.shape == first.tom_mask.shape == first.sensor_depth_m.shape == (28, 28)
    claim_folder(V1 / "frames", {"size": [28, 28], "assets": {"listings": 0, "textures": 0, "photos": 0, "skies": 0}})


def test_a_checkpoint_gives_the_output_that_it_gave(release):
    with torch.no_grad():
        outputs = load_network(resolve(release / "run"))(
            Inputs(torch.linspace(0, 1, 3 * 28 * 28).reshape(1, 3, 28, 28))
        )
    np.testing.assert_allclose(
        torch.cat([outputs.disparity, outputs.tom_logits]), np.load(release / "outputs.npy"), atol=1e-4
    )


def test_a_half_finished_run_resumes(run, caplog):
    folder, stored = run
    assert train(Recipe(**stored["recipe"]), [V1 / "frames"], folder).name == "checkpoint-00000004"
    assert "from step 2 of 4" in caplog.text


def test_newer_versions_are_refused(run, tmp_path):
    folder, stored = run
    (folder / "run.json").write_text(json.dumps(stored | {"version": 99}))
    with pytest.raises(GlassdepthError, match="version 99 is newer"):
        train(Recipe(**stored["recipe"]), [V1 / "frames"], folder)
    np.savez(tmp_path / "new.frame.npz", version=99)
    with pytest.raises(GlassdepthError, match="version 99 is newer"):
        read_frame(tmp_path / "new.frame.npz")


def test_a_record_of_results_still_knows_its_files(tmp_path):
    folder = shutil.copytree(STORED / "record-v1", tmp_path / "out")
    with Results(folder / "a", basis={"photo": "another"}).writing() as stem:
        stem.with_name("a.new.txt").write_text("new")
    assert [path.name for path in folder.glob("a.*")] == ["a.new.txt"]
