"""A bed, with mirrors over dressers, on wardrobes and on the floor."""

from glassdepth.scenes.interior import Plan

build = Plan(
    (3.0, 5.0),
    (3.2, 5.5),
    "bed,dresser,nightstand,wardrobe,nightstand,standing mirror,desk,shelves,clothes,chair,lamp,oddment",
    "oddment,person",
).build
