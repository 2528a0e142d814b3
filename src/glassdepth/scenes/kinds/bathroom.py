"""A small tiled room with a mirror over its basin."""

from glassdepth.scenes.interior import Plan

build = Plan((1.8, 3.0), (2.2, 3.6), "vanity,toilet,shower,vanity,shelves", "person", tiled=True).build
