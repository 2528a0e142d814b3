"""A large, high room with columns and stairs."""

from glassdepth.scenes.interior import Plan

build = Plan(
    (6.0, 11.0),
    (7.0, 14.0),
    "shelves,stairs,sofa,dresser,shelves,standing mirror,desk,lamp",
    "dining set,column,sofa,desk,low wall,coffee table,voile,sideboard,balustrade,chair,lamp,person",
    polished=0.3,
    glazed=0.2,
).build
