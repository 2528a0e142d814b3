"""One room's walls and floor, and the book-keeping of which parts of them are taken."""

from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np

from glassdepth.scenes.kit import Kit
from glassdepth.scenes.objects import clutter, fittings, structure
from glassdepth.scenes.objects.fittings import WALL_M
from glassdepth.scenes.objects.furniture import PIECES
from glassdepth.scenes.objects.storage import cupboard
from glassdepth.scenes.shapes import BALL, BOX, CYLINDER
from glassdepth.scenes.stage import Material, Span, Spot, centred

Rectangle = tuple[Span, Span]


def _is_free(rectangle: Rectangle, taken: list[Rectangle]) -> bool:
    (left, right), (low, high) = rectangle
    return not any(left < x[1] and x[0] < right and low < y[1] and y[0] < high for x, y in taken)


@dataclass
class Wall:
    """Its spot is the middle of its foot, and z points into the room."""

    spot: Spot
    length: float
    taken: list[Rectangle] = field(default_factory=list)
    openings: list[Rectangle] = field(default_factory=list)

    def claim(self, kit: Kit, width: float, y: Span, near: float | None = None) -> float | None:
        """Reserve a free rectangle and return the x of its middle."""
        slack = (self.length - width) / 2
        for _ in range(5 if slack > 0 else 0):
            x = float(np.clip(kit.between(-slack, slack) if near is None else near, -slack, slack))
            if _is_free((centred(width, x), y), self.taken):
                self.taken.append((centred(width, x), y))
                return x
        return None

    def build(self, kit: Kit, height: float, finish: Material, dado: Material | None) -> None:
        """Raise the wall in upright strips around its openings."""
        edges = sorted({*centred(self.length + 2 * WALL_M), *(edge for x, _ in self.openings for edge in x)})
        skirting_m, dado_m, trim = kit.between(0.06, 0.15), kit.pick([1.0, 1.2]), kit.trim
        for x in pairwise(edges):
            gaps = sorted(y for span, y in self.openings if span[0] <= np.mean(x) <= span[1])
            levels = [0, *(level for gap in gaps for level in gap), height]
            for low, high in zip(levels[::2], levels[1::2], strict=True):
                if high > low:
                    self.spot.fill(finish, x, (low, high), (-WALL_M, 0))
            if levels[1] > 0:
                self.spot.fill(trim, x, (0, skirting_m), (0, 0.014))
                if dado:
                    self.spot.fill(dado, x, (0, min(dado_m, levels[1])), (0, 0.004))


class Room:
    """Its spot is the middle of its floor."""

    def __init__(self, kit: Kit, spot: Spot, width: float, height: float, depth: float) -> None:
        self.kit, self.spot, self.width, self.height, self.depth = kit, spot, width, height, depth
        sides = [(width, depth), (depth, width)] * 2
        self.walls = [
            Wall(spot.at(yaw=index * np.pi / 2).at(z=-across / 2), length)
            for index, (length, across) in enumerate(sides)
        ]
        self._from_world = np.linalg.inv(spot.to_world)
        self._taken: list[Rectangle] = []

    def claim_floor(self, spot: Spot, width: float, depth: float) -> bool:
        corners = (
            np.array([(x, 0, z, 1) for x in centred(width) for z in (0, depth)]) @ (self._from_world @ spot.to_world).T
        )
        low, high = corners.min(0), corners.max(0)
        footprint = ((low[0], high[0]), (low[2], high[2]))
        inside = np.all(np.abs(corners[:, [0, 2]]) < (self.width / 2 + 0.01, self.depth / 2 + 0.01))
        if not inside or not _is_free(footprint, self._taken):
            return False
        self._taken.append(footprint)
        return True

    def anywhere(self, kit: Kit) -> Spot:
        return self.spot.at(kit.between(-0.5, 0.5) * self.width, 0, kit.between(-0.5, 0.5) * self.depth)

    def open_wall(self, wall: Wall, width: float, y: Span) -> Spot | None:
        """Cut an opening, keep the floor before it clear if it is a way through, and return its middle."""
        x = wall.claim(self.kit.fork("opening"), width + 0.24, (max(0, y[0] - 0.1), y[1] + 0.1))
        if x is None:
            return None
        wall.openings.append((centred(width, x), y))
        if y[0] == 0:
            self.claim_floor(wall.spot.at(x), width, 0.6)
        return wall.spot.at(x, (y[0] + y[1]) / 2)

    def furnish(self, name: str, against_wall: bool) -> Spot | None:
        """Add one of `PIECES` if there is room for it, and return the middle of its footprint."""
        kit, piece = self.kit.fork(name), PIECES[name]
        prop = kit.prop(piece.props, 2.6, 0.4) if piece.props and (piece.build is None or kit.chance(0.45)) else None
        if prop:
            width, height, depth = prop.size_m
        elif piece.build:
            width, height, depth = (kit.between(*span) for span in (piece.width_m, piece.height_m, piece.depth_m))
        else:
            return None
        placing = kit.fork("placing")
        for _ in range(24):
            wall = placing.pick(self.walls)
            slack = (wall.length - width) / 2
            x = float(np.clip(placing.between(-1.3, 1.3), -1, 1)) * slack
            if against_wall:
                spot = wall.spot.at(x, z=0.015)
            else:
                spot = self.anywhere(placing).at(
                    yaw=placing.turn() if placing.chance(0.3) else placing.count(0, 3) * np.pi / 2
                )
            face = (centred(width, x), (0.0, height))
            if (against_wall and not _is_free(face, wall.taken)) or not self.claim_floor(spot, width, depth):
                continue
            if prop:
                kit.place(prop, spot.at(z=depth / 2))
            elif piece.build:
                piece.build(kit, spot, width, height, depth)
            if against_wall:
                wall.taken.append(face)
                if height < 1.35 and kit.chance(piece.mirror_above):
                    self._mirror_above(kit, wall, x, width, height)
            return spot.at(z=depth / 2)
        return None

    def _mirror_above(self, kit: Kit, wall: Wall, x: float, width: float, level: float) -> None:
        width, low = max(0.4, width * kit.between(0.55, 1.05)), level + kit.between(0.08, 0.35)
        height = min(kit.between(0.55, 1.15), self.height - low - 0.1)
        if (middle := wall.claim(kit, width, (low, low + height), near=x)) is None:
            return
        # Over a basin or a dresser, people frame the furniture and catch only part of the mirror.
        wall.spot.at(middle, level + 0.15, 0.2).attract((1.0, 2.6))
        if width < 1.1 and kit.chance(0.2):
            cupboard(kit, wall.spot.at(middle, low), width, height, 0.13, mirrored=1)
        else:
            content = "panel" if kit.chance(0.14) else "mirror"
            fittings.framed(kit, wall.spot.at(middle, low + height / 2, 0.004), width, height, content)

    def hang(self, what: str) -> None:
        """Put a mirror, picture, panel, empty frame, screen, towel, shelf or switch on a wall."""
        kit = self.kit.fork(what)
        wall = kit.pick(self.walls)
        largest = {"mirror": 1.7, "panel": 1.9, "picture": 1.1, "towel": 0.6, "switch": 0.12}.get(what, 1.2)
        width, height = largest * kit.between(0.25, 1), largest * kit.between(0.3, 1)
        y = centred(height, min(kit.between(1.15, 1.8), self.height - height / 2 - 0.05))
        if (x := wall.claim(kit, width + 0.05, y)) is None:
            return
        spot = wall.spot.at(x, (y[0] + y[1]) / 2, 0.004)
        if what == "screen":
            fittings.screen(kit, spot, width)
        elif what == "towel":
            spot.fill(kit.metal(), centred(width + 0.1), centred(0.02, height / 2), (0.03, 0.05))
            clutter.cloth(kit, spot.at(z=0.045), centred(width), (-height, height / 2 + 0.015), kit.fabric(), 0.012)
        elif what == "shelf":
            spot.fill(kit.joinery(), centred(width), (-0.03, 0), (0, 0.22))
            clutter.scatter(kit, spot, centred(width - 0.1), (0.06, 0.16), 70, 0.18)
        elif what == "switch":
            spot.fill(kit.white(), centred(0.08), centred(0.11), (0, 0.01))
        else:
            tilt = kit.between(0, 0.1) if kit.chance(0.15) else 0
            fittings.framed(kit, spot.at(z=tilt * height / 2, lean=tilt), width, height, what)

    def enclose(self, tiled: bool = False, polished: bool = False) -> None:
        """Add the walls, floor, ceiling and ceiling lights. Call it after the last opening is cut."""
        kit, x, z = self.kit.fork("shell"), centred(self.width + WALL_M), centred(self.depth + WALL_M)
        finish = kit.tiles() if tiled and kit.chance(0.3) else kit.wall()
        dado = (kit.tiles() if tiled else kit.joinery()) if kit.chance(0.4 if tiled else 0.08) else None
        for wall in self.walls:
            wall.build(kit, self.height, kit.wall() if kit.chance(0.12) else finish, dado)
        self.spot.fill(kit.polished_floor() if polished else kit.tiles() if tiled else kit.floor(), x, (-0.1, 0), z)
        ceiling = kit.patterned(kit.pick(["plaster"] * 4 + ["tiles"]), kit.colour(0.1, 0.85), 2.5)
        self.spot.fill(ceiling, x, (self.height, self.height + 0.1), z)
        if kit.chance(0.55 if self.height > 3 else 0.08):
            structure.overhead(kit, self.spot.at(y=self.height), self.width, self.depth)
        shape, size = kit.pick([BALL, CYLINDER, BOX]), kit.between(0.15, 0.55)
        drop = kit.between(0.2, 0.6) if shape is BALL and kit.chance(0.5) else 0
        for _ in range(min(3, 1 + int(self.width * self.depth / 12))):
            place = self.spot.at(
                kit.between(-0.35, 0.35) * self.width, self.height, kit.between(-0.35, 0.35) * self.depth
            )
            fill = partial(place.fill, x=centred(size), z=centred(size), shape=shape)
            fill(
                Material(colour=(0.9, 0.85, 0.75), glow=kit.between(5, 30)),
                y=(-drop - (0.15 if shape is BALL else 0.04), -drop),
            )
            place.fill(kit.metal(), centred(0.015), (-drop - 0.01, 0), centred(0.015))
            place.at(y=-drop - 0.32).light(
                kit.between(1, 3) * (self.height / 2.6) ** 2, (size, 0.1, size), (0, -kit.between(0.2, 0.9), 0)
            )
