"""Kitchen, dining table, sofas and stairs in one open space."""

from glassdepth.scenes.interior import Plan

build = Plan(
    (4.0, 7.0),
    (5.0, 9.0),
    "shelves,kitchen,sofa,stairs,dresser,shelves,appliance,aquarium,pillar,lamp,dresser,nightstand",
    "dining set,island,sofa,coffee table,dining set,sofa,low wall,chair,chair,person",
    glazed=0.1,
).build
