from itertools import combinations

import numpy as np
import pytest

from glassdepth.scenes.assets import Assets
from glassdepth.scenes.kit import Kit
from glassdepth.scenes.objects import people, plants, storage, trees, vehicles, vessels, wirework
from glassdepth.scenes.objects.tabletop import Tabletop
from glassdepth.scenes.room import Room
from glassdepth.scenes.stage import Kind, Spot, Stage


def points(stage):
    return np.concatenate([mesh.corners.reshape(-1, 3) @ to[:3, :3].T + to[:3, 3] for mesh, _, to in stage.pieces])


def built(build, kit, *arguments):
    spot = Spot(Stage())
    build(kit, spot, *arguments)
    return spot.stage


def looks(stage):
    return points(stage).tolist(), [material.colour for _, material, _ in stage.pieces]


def test_an_object_is_the_same_whatever_else_was_drawn_first():
    alone, crowded = Kit((7,), Assets()), Kit((7,), Assets())
    built(plants.plant, crowded, 1.0)
    crowded.rng.random(5)
    first, same, second = (looks(built(storage.shelves, kit, 1, 2, 0.3)) for kit in (alone, crowded, alone))
    assert first == same and first != second
    assert first != looks(built(storage.shelves, Kit((8,), Assets()), 1, 2, 0.3))


def test_adding_a_piece_to_a_room_leaves_the_others_as_they_were():
    def furnished(*names):
        room = Room(Kit((3,), Assets()), Spot(Stage()), 12, 3, 12)
        for name in names:
            room.spot.stage.pieces.clear()
            assert room.furnish(name, against_wall=False)
        return looks(room.spot.stage)

    assert furnished("sofa") == furnished("chair", "sofa")


@pytest.mark.parametrize(
    ("build", "least_m", "most_m"),
    [
        (vehicles.car, (1.6, 1.35, 3.8), (2.4, 2.2, 5.6)),
        (people.person, (0.4, 1.5, 0.2), (0.8, 1.95, 0.95)),
        (wirework.bicycle, (1.6, 0.95, 0.4), (1.8, 1.1, 0.65)),
        (trees.tree, (1.5, 5, 1.5), (25, 26, 25)),
    ],
)
def test_things_have_their_real_size(build, least_m, most_m):
    kit = Kit((0,), Assets())
    sizes = np.array([np.ptp(points(built(build, kit)), axis=0) for _ in range(8)])
    assert (sizes > least_m).all() and (sizes < most_m).all()


@pytest.mark.parametrize(
    "form", vessels.TABLEWARE + vessels.STEMWARE + vessels.BOTTLES + vessels.PACKS + vessels.LABWARE
)
def test_a_vessel_rests_on_the_table_in_every_pose(form):
    kit = Kit((0,), Assets())
    for _ in range(12):
        spot = Spot(Stage())
        vessels.Vessel(kit, (form,), may_lie=True).build(spot, clear=True)
        assert spot.stage.pieces[0][1].kind in (Kind.THIN_GLASS, Kind.SOLID_GLASS)
        assert abs(points(spot.stage)[:, 1].min()) < 0.004 and np.ptp(points(spot.stage), axis=0).max() < 0.4


def test_snug_things_touch_without_overlapping():
    top = Tabletop(Kit((0,), Assets()), Spot(Stage()), 1, 1, snug=1)
    places = [spot.position for _ in range(12) if (spot := top.claim(0.04))]
    gaps = np.array([np.linalg.norm(one - other) - 0.08 for one, other in combinations(places, 2)])
    assert len(places) > 8 and gaps.min() > 0 and (gaps < 0.002).sum() >= len(places) - 1
