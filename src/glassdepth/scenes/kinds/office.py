"""Desks and screens, parted by glass."""

from glassdepth.scenes.interior import Plan

build = Plan(
    (3.0, 8.0),
    (3.5, 9.0),
    "desk,shelves,desk,shelves,nightstand,appliance,pillar,desk,dresser,oddment",
    "dining set,partition,desk,glass front,desk,dining set,chair,chair,person",
    glazed=0.15,
).build
