"""A long, narrow and nearly bare space, often with a floor that shines."""

from glassdepth.scenes.interior import Plan

build = Plan(
    (1.4, 2.6), (5.0, 16.0), "dresser,standing mirror,pillar,plant,clothes,oddment", "person", polished=0.5, glazed=0.15
).build
