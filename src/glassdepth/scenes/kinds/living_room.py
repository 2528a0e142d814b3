"""Sofas around a coffee table."""

from glassdepth.scenes.interior import Plan

build = Plan(
    (3.5, 6.5),
    (4.0, 8.0),
    "sofa,dresser,sofa,shelves,aquarium,pillar,nightstand,lamp,plant,dresser,standing mirror,chair,oddment",
    "coffee table,sofa,chair,oddment,person",
    glazed=0.1,
).build
