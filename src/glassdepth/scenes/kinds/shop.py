"""Clothes and furniture on show, behind a glass front."""

from glassdepth.scenes.interior import Plan

build = Plan(
    (5.0, 10.0),
    (7.0, 14.0),
    "shelves,glass shelves,standing mirror,clothes,shelves,dresser,sofa,shelves,wardrobe,shelves,plant",
    "pillar,shelves,partition,sofa,dining set,clothes,coffee table,lamp,chair,oddment,person,person",
    polished=0.3,
    glazed=0.5,
).build
