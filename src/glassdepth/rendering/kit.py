"""The random choices of one scene: numbers, materials and props."""

import colorsys
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from glassdepth.rendering.assets import Assets, Prop, as_texture, load_picture, load_prop
from glassdepth.rendering.patterns import VARIANTS, pattern
from glassdepth.rendering.stage import Colour, Kind, Material, Spot

T = TypeVar("T")
Style = Literal["plain", "busy", "tricky"]


@dataclass
class Kit:
    rng: np.random.Generator
    assets: Assets
    style: Style = "plain"

    @property
    def busy(self) -> bool:
        """Draw more patterns, openwork and mirrors, and put more things near the camera."""
        return self.style != "plain"

    @property
    def tricky(self) -> bool:
        """Be busy, and add look-alikes of glass and mirrors, and larger spaces."""
        return self.style == "tricky"

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def count(self, fewest: int, most: int) -> int:
        return int(self.rng.integers(fewest, most + 1))

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.rng.integers(len(options)))]

    def turn(self) -> float:
        return self.between(0, 2 * np.pi)

    def colour(self, saturation: float, darkest: float, hue: float | None = None) -> Colour:
        """A linear colour. Weak saturation is commoner than strong, and warm hues than cold, as in real rooms."""
        if hue is None:
            hue = self.between(0.03, 0.15) if self.chance(0.5) else self.rng.random()
        red, green, blue = colorsys.hsv_to_rgb(hue, saturation * self.rng.random() ** 1.5, self.between(darkest, 0.93))
        return red**2.2, green**2.2, blue**2.2

    def patterned(self, kind: str, colour: Colour, tile_m: float, coat: float = 0.0) -> Material:
        texture = pattern(kind, self.count(0, VARIANTS - 1))
        roughness = self.between(0.02, 0.35)
        return Material(Kind.OPAQUE, colour, texture, tile_m * self.between(0.6, 1.6), roughness, coat)

    def paint(self) -> Material:
        return self.patterned("plaster", self.colour(0.55, 0.5) if self.chance(0.3) else self.colour(0.2, 0.8), 1.5)

    def white(self) -> Material:
        return Material(colour=self.colour(0.1, 0.85), roughness=self.between(0.03, 0.3), coat=1)

    def plastic(self) -> Material:
        return Material(colour=self.colour(1.0, 0.12), roughness=self.between(0.03, 0.4), coat=1)

    def wood(self, kind: str = "wood") -> Material:
        red, green, blue = colorsys.hsv_to_rgb(self.between(0.03, 0.1), self.between(0.3, 0.75), self.between(0.2, 0.9))
        return self.patterned(kind, (red**2.2, green**2.2, blue**2.2), 1.4, coat=self.between(0.2, 1))

    def stone(self) -> Material:
        return self.patterned(self.pick(["marble", "speckle"]), self.colour(0.4, 0.25), 0.8, coat=1)

    def tiles(self) -> Material:
        return self.patterned("tiles", self.colour(0.4, 0.55), 1.0, coat=1)

    def fabric(self) -> Material:
        if self.busy and self.chance(0.3):
            return replace(self.picture(), tile_m=self.between(0.15, 1.2), coat=0)
        if self.chance(0.6):
            return self.patterned(self.pick(["speckle", "plaster"]), self.colour(0.9, 0.15), 0.6)
        return self.patterned(self.pick(["stripes", "blotches"]), self.colour(0.3, 0.7), 0.5)

    def metal(self) -> Material:
        colour = self.pick([(0.7, 0.7, 0.7), (0.5, 0.5, 0.52), (0.7, 0.52, 0.22), (0.12, 0.12, 0.12)])
        return Material(Kind.METAL, colour, roughness=self.between(0.08, 0.35))

    def joinery(self) -> Material:
        """What furniture and frames are made of. Pieces in one room often match."""
        if self.chance(0.35):
            return self.trim
        if self.tricky and self.chance(0.2):
            polished = self.patterned("wood", self.pick([(0.05, 0.012, 0.007), (0.012, 0.01, 0.01)]), 1.4, coat=1)
            return replace(polished, roughness=self.between(0.02, 0.15))
        return self.pick([self.wood, self.wood, self.wood, self.white, self.white, self.plastic])()

    @cached_property
    def trim(self) -> Material:
        return self.white() if self.chance(0.65) else self.wood()

    def masonry(self) -> Material:
        if not self.assets.textures:
            return self.tiles()
        texture = as_texture(load_picture(self.pick(self.assets.textures)))
        return Material(colour=self.colour(0.2, 0.7), texture=texture, tile_m=self.between(0.3, 1.2))

    def wall(self) -> Material:
        if self.tricky and self.chance(0.2):
            return self.pick([self.stone, self.masonry, self.wood, self.plastic, self.white])()
        if self.chance(0.04):
            return self.patterned(self.pick(["stripes", "blotches"]), self.colour(0.2, 0.85), 0.5)
        return self.pick([self.masonry, self.tiles, self.wood])() if self.chance(0.12) else self.paint()

    def floor(self) -> Material:
        carpet = self.patterned("speckle", self.colour(0.5, 0.3), 0.8)
        return self.pick([self.wood("planks"), self.wood("planks"), carpet, carpet, self.tiles(), self.masonry()])

    def picture(self) -> Material:
        if not self.assets.photos or self.chance(0.35):
            return self.packet()
        photo = load_picture(self.pick(self.assets.photos))
        side = min(photo.size) * self.between(0.5, 1)
        left, top = self.between(0, photo.width - side), self.between(0, photo.height - side)
        photo = photo.crop((left, top, left + side, top + side))
        texture = as_texture(photo.convert("L") if self.chance(0.25) else photo)
        return Material(colour=self.colour(0.2, 0.8), texture=texture, roughness=0.05, coat=self.pick([0, 0, 1]))

    def packet(self) -> Material:
        if self.tricky and self.chance(0.5):
            return self.patterned(self.pick(["collage", "painting"]), (0.85, 0.85, 0.85), 0, coat=0.5)
        return self.patterned(self.pick(["print", "print", "print", "blotches"]), (0.85, 0.85, 0.85), 0, coat=0.5)

    def mirror(self) -> Material:
        shine = self.between(0.62, 0.95)
        dirt = self.between(0.01, 0.15) if self.chance(0.25) else 0
        colour = (shine * self.between(0.92, 1), shine, shine * self.between(0.9, 1))
        return replace(self.patterned("speckle", colour, 1.0, dirt), kind=Kind.MIRROR, roughness=0)

    def glass(self, kind: Kind = Kind.THIN_GLASS) -> Material:
        clear = self.between(0.9, 0.99)
        colour = self.colour(0.5, 0.8) if self.chance(0.1) else (clear * self.between(0.95, 1), clear, clear)
        haze = self.between(0.01, 0.14) if self.chance(0.4) else 0
        return Material(kind, colour, roughness=self.between(0.02, 0.1) if self.chance(0.07) else 0, coat=haze)

    def prop(self, names: str, largest_m: float = 3.0, smallest_m: float = 0.0) -> Prop | None:
        """One of the user's meshes whose "category: name" matches the regular expression, if there is one."""
        matching = [
            listing
            for listing in self.assets.listings
            if re.search(names, listing.name) and (not listing.size_m or smallest_m <= max(listing.size_m) <= largest_m)
        ]
        prop = load_prop(self.pick(matching)) if matching else None
        return prop if prop and smallest_m <= prop.size_m.max() <= largest_m else None

    def place(self, prop: Prop, spot: Spot) -> None:
        """Stand a prop on a spot, sometimes in new colours."""
        recolour = self.chance(0.25)
        for mesh, material in prop.parts:
            if material.kind == Kind.OPAQUE and material.texture is None:
                material = replace(material, roughness=self.between(0.05, 0.4), coat=self.pick([0, 1]))
                if recolour and self.chance(0.6):
                    material = self.pick([self.joinery, self.fabric, self.plastic])()
            spot.put(mesh, material)
