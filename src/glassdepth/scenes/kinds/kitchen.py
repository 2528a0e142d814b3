"""Worktops, wall cupboards and appliances."""

from glassdepth.scenes.interior import Plan

build = Plan(
    (2.6, 5.0),
    (3.0, 6.0),
    "kitchen,appliance,kitchen,kitchen,appliance,island,pillar,shelves",
    "island,dining set,chair,person",
).build
