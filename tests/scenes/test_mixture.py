import pkgutil
from collections import Counter

import numpy as np
import pytest

from glassdepth.scenes import kinds
from glassdepth.scenes.assets import Assets
from glassdepth.scenes.mixture import WEIGHTS, build_stage, kind_of


def test_every_kind_has_a_weight():
    assert {module.name for module in pkgutil.iter_modules(kinds.__path__)} == set(WEIGHTS)
    assert min(WEIGHTS.values()) > 0 and sum(WEIGHTS.values()) == 100


def test_a_new_kind_takes_its_share_and_moves_no_other_scene():
    weights = {"a": 1, "b": 3}
    before = [kind_of(number, weights) for number in range(1500)]
    after = [kind_of(number, {"c": 1, **weights}) for number in range(1500)]
    assert all(new in (old, "c") for old, new in zip(before, after, strict=True))
    assert Counter(after) == pytest.approx({"a": 300, "b": 900, "c": 300}, abs=50)


@pytest.mark.parametrize("kind", WEIGHTS)
def test_each_kind_builds_without_assets(kind):
    stage = build_stage(1, Assets(), kind)
    assert len(stage.pieces) > 50 and stage.outdoors == (kind in {"street", "square", "country"})
    assert stage.features if stage.outdoors else stage.lights
    assert all(np.isfinite(mesh.corners).all() for mesh in {mesh for mesh, _, _ in stage.pieces})
    assert np.isfinite([to_world for _, _, to_world in stage.pieces]).all()
