"""Tables and chairs, with dressers along the walls."""

from glassdepth.scenes.interior import Plan

build = Plan(
    (3.5, 5.5),
    (3.8, 6.5),
    "dresser,shelves,glass shelves,plant,dresser,pillar,chair,lamp",
    "dining set,laid table,dining set,chair,person",
).build
