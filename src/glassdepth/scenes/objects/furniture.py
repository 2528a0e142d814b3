"""The pieces that furnish a room. A piece is centred in x, stands on y = 0 and reaches from z = 0 to its depth."""

from collections.abc import Callable
from dataclasses import dataclass

from glassdepth.scenes.kit import Kit
from glassdepth.scenes.objects import (
    decoys,
    dividers,
    glasswork,
    openwork,
    people,
    plants,
    storage,
    structure,
    tables,
    upholstery,
    wirework,
)
from glassdepth.scenes.stage import Span, Spot


@dataclass(frozen=True)
class Piece:
    """How to build a piece at any (width, height, depth) in its ranges, and which of the user's meshes may stand in."""

    build: Callable[[Kit, Spot, float, float, float], None] | None
    width_m: Span = (0, 0)
    height_m: Span = (0, 0)
    depth_m: Span = (0, 0)
    props: str = ""
    mirror_above: float = 0.1


PIECES = {
    "dresser": Piece(
        storage.dresser,
        (0.8, 1.8),
        (0.6, 1.25),
        (0.4, 0.55),
        "dresser|dressing table|tv stand|television cab|chest$|piano$|fireplace",
        0.45,
    ),
    "nightstand": Piece(storage.dresser, (0.4, 0.6), (0.5, 0.7), (0.38, 0.45), "bedside|filing"),
    "wardrobe": Piece(storage.wardrobe, (0.8, 2.2), (1.8, 2.25), (0.5, 0.65), "wardrobe|cupboard"),
    "vanity": Piece(storage.vanity, (0.6, 1.7), (0.78, 0.9), (0.5, 0.6), "vanity|washbasin", 0.95),
    "kitchen": Piece(storage.kitchen_run, (1.2, 3.0), (2.05, 2.3), (0.6, 0.65)),
    "island": Piece(storage.vanity, (1.0, 2.2), (0.88, 0.95), (0.6, 1.0), "island$|lower cabinet"),
    "appliance": Piece(
        storage.cupboard, (0.6, 0.9), (0.9, 1.9), (0.6, 0.7), "fridge|refrigerator|stove|cooker$|machine|freezer"
    ),
    "shelves": Piece(storage.shelves, (0.6, 2.0), (0.9, 2.2), (0.28, 0.45), "bookcase|shelves"),
    "chair": Piece(
        tables.chair, (0.4, 0.5), (0.8, 1.05), (0.4, 0.5), "(living room|office|kitchen): .*(chair|stool|puff)"
    ),
    "coffee table": Piece(tables.table, (0.6, 1.3), (0.35, 0.5), (0.5, 0.8), "coffee table|glass table"),
    "dining set": Piece(tables.dining_set, (1.0, 2.2), (0.72, 0.78), (1.4, 1.7)),
    "desk": Piece(tables.desk, (1.0, 1.9), (0.72, 0.78), (0.6, 0.8), "office: .*(desk|table)"),
    "laid table": Piece(tables.laid_table, (0.8, 1.8), (0.55, 0.9), (0.7, 1.2)),
    "bed": Piece(upholstery.bed, (1.0, 1.9), (0.8, 1.4), (1.9, 2.1), "bedroom: .*(bed$|crib|futon)", 0.15),
    "sofa": Piece(upholstery.sofa, (0.9, 2.4), (0.75, 1.0), (0.8, 1.0), "living room: .*(sofa|couch|armchair)", 0.25),
    "shower": Piece(dividers.shower, (0.9, 1.7), (1.9, 2.1), (0.7, 0.85), "bath$|bathtub|shower stall"),
    "toilet": Piece(None, props="toilets|bidet"),
    "standing mirror": Piece(dividers.standing_mirror, (0.35, 0.95), (1.2, 1.95), (0.08, 0.3)),
    "partition": Piece(dividers.partition, (0.9, 2.6), (1.8, 2.3), (0.1, 0.12)),
    "clothes": Piece(
        storage.clothes_rail, (0.7, 1.6), (1.4, 1.8), (0.4, 0.5), "hanging clothes|clothes (rack|horse|basket)"
    ),
    "pillar": Piece(dividers.block, (0.25, 1.3), (4.5, 4.5), (0.25, 0.8), mirror_above=0),
    "lamp": Piece(dividers.floor_lamp, (0.35, 0.35), (1.3, 1.8), (0.35, 0.35)),
    "plant": Piece(None, props="living room: .*(plant|ficus|yucca|bamboo|tree)"),
    "pot plant": Piece(plants.floor_plant, (0.4, 0.4), (0.7, 2.0), (0.4, 0.4)),
    "railing": Piece(openwork.railing, (1.0, 2.8), (0.85, 1.3), (0.1, 0.1), mirror_above=0),
    "rack": Piece(storage.rack, (0.6, 1.6), (0.9, 2.1), (0.3, 0.55)),
    "sideboard": Piece(tables.sideboard, (0.6, 1.6), (0.5, 0.95), (0.4, 0.9), mirror_above=0.5),
    "voile": Piece(decoys.hanging_voile, (0.7, 2.2), (2.3, 3.2), (0.12, 0.12), mirror_above=0),
    "stairs": Piece(structure.stairs, (2.2, 3.4), (1.8, 2.6), (0.8, 1.1), mirror_above=0),
    "column": Piece(structure.column, (0.3, 0.7), (5.5, 5.5), (0.7, 0.7), mirror_above=0),
    "aisle": Piece(structure.aisle, (2.0, 6.0), (1.3, 2.4), (0.5, 0.8), mirror_above=0),
    "low wall": Piece(dividers.block, (1.0, 2.6), (0.9, 1.5), (0.06, 0.2), mirror_above=0),
    "person": Piece(people.person, (0.6, 0.6), (1.9, 1.9), (0.45, 0.45), mirror_above=0),
    "pet": Piece(None, props="characters: .*(cat|dog|rabbit)"),
    "aquarium": Piece(glasswork.aquarium, (0.6, 1.8), (1.25, 1.5), (0.35, 0.6), mirror_above=0),
    "glass shelves": Piece(glasswork.glass_shelves, (0.7, 1.8), (1.7, 2.2), (0.28, 0.42)),
    "balustrade": Piece(glasswork.balustrade, (1.8, 4.5), (0.95, 1.15), (0.1, 0.1), mirror_above=0),
    "glass front": Piece(glasswork.glass_front, (2.0, 4.5), (2.2, 2.35), (0.14, 0.14)),
    "ladder": Piece(wirework.ladder, (0.4, 0.6), (0.9, 2.0), (0.6, 1.0), "step ladder|clothes horse", 0),
    "tripod": Piece(wirework.tripod, (0.6, 0.9), (1.0, 1.8), (0.7, 0.7), mirror_above=0),
    "bicycle": Piece(
        wirework.bicycle, (1.75, 1.75), (1.05, 1.05), (0.5, 0.5), "vehicles: (scooter|yamaha|stroller)", 0
    ),
    "pipes": Piece(wirework.pipework, (1.2, 3.0), (1.6, 2.3), (0.4, 1.0)),
    "oddment": Piece(
        None,
        props="^(?!doors|vehicles|exterior|characters|lights|stair)(?!.*(cook|hood|upper|wall|ceiling|frame|window))",
    ),
}
