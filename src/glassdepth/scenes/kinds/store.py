"""Aisles of packed goods."""

from glassdepth.scenes.interior import Plan

build = Plan(
    (5.0, 10.0),
    (7.0, 15.0),
    "aisle,aisle,shelves,aisle",
    "aisle,aisle,column,rack,sideboard,person,person",
    polished=0.4,
    glazed=0.2,
).build
