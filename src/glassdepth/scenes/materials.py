"""What things are made of. A texture's repeat has its real size, since a network takes scale from it."""

import colorsys
from dataclasses import dataclass, replace

from glassdepth.scenes.assets import Assets, as_texture, load_picture, load_texture
from glassdepth.scenes.dice import Dice
from glassdepth.scenes.patterns import VARIANTS, pattern
from glassdepth.scenes.stage import Colour, Kind, Material

BLACK = Material(colour=(0.02, 0.02, 0.02), roughness=0.3, coat=1)
_WOODS = "^(?!.*(bump|logs|map|sand|floor|planck)).*(wood|oak|beech$|madera|bois|teak_|teca_|alder_|rojiza)"


def _linear(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue, saturation, value)
    return red**2.2, green**2.2, blue**2.2


@dataclass
class Palette(Dice):
    assets: Assets

    def colour(self, saturation: float, darkest: float, hue: float | None = None) -> Colour:
        """A linear colour. Weak saturation is commoner than strong, and warm hues than cold, as in real rooms."""
        if hue is None:
            hue = self.between(0.03, 0.15) if self.chance(0.5) else self.rng.random()
        return _linear(hue, saturation * self.rng.random() ** 1.5, self.between(darkest, 0.93))

    def grey(self, darkest: float, lightest: float) -> Colour:
        """Linear, and a little warm or cold."""
        level, warmth = self.between(darkest, lightest), self.between(-0.04, 0.1)
        return level * (1 + warmth), level, level * (1 - warmth)

    def patterned(self, kind: str, colour: Colour, tile_m: float, coat: float = 0.0) -> Material:
        texture = pattern(kind, self.count(0, VARIANTS - 1))
        roughness = self.between(0.02, 0.35)
        return Material(Kind.OPAQUE, colour, texture, tile_m * self.between(0.7, 1.4), roughness, coat)

    def photographed(self, names: str, tile_m: float, otherwise: Material, share: float = 0.5) -> Material:
        """At times, `otherwise` with one of the user's textures whose name matches the regular expression."""
        matching = self.assets.textures_named(names)
        if not matching or not self.chance(share):
            return otherwise
        texture, tile_m = load_texture(self.pick(matching)), tile_m * self.between(0.8, 1.25)
        return replace(otherwise, colour=self.grey(0.55, 0.9), texture=texture, tile_m=tile_m)

    def paint(self) -> Material:
        colour = self.colour(0.55, 0.5) if self.chance(0.25) else self.colour(0.2, 0.8)
        return replace(self.patterned("plaster", colour, 1.5), wear=self.between(0, 0.4) ** 2)

    def white(self) -> Material:
        return Material(colour=self.colour(0.1, 0.85), roughness=self.between(0.03, 0.3), coat=1)

    def plastic(self) -> Material:
        return Material(colour=self.colour(1.0, 0.12), roughness=self.between(0.03, 0.4), coat=1)

    def bright(self) -> Material:
        """The strong colours of toys, caps, petals and signs."""
        hue = self.pick([0, 0.02, 0.07, 0.14, 0.33, 0.55, 0.62, 0.9])
        colour = _linear(hue, self.between(0.6, 0.9), self.between(0.55, 0.92))
        return Material(colour=colour, roughness=self.between(0.1, 0.4), coat=1)

    def wood(self, kind: str = "wood") -> Material:
        colour = _linear(self.between(0.04, 0.1), self.between(0.3, 0.7), self.between(0.2, 0.9))
        drawn = self.patterned(kind, colour, 1.4, coat=self.between(0.2, 1))
        return self.photographed(_WOODS, 0.8, drawn, 0.65) if kind == "wood" else drawn

    def stone(self) -> Material:
        drawn = self.patterned(self.pick(["marble", "speckle"]), self.colour(0.4, 0.25), 0.8, coat=1)
        return self.photographed(r"marble|granite|rock\d", 0.6, drawn, 0.4)

    def tiles(self) -> Material:
        return self.patterned("tiles", self.colour(0.4, 0.55), 1.0, coat=1)

    def bricks(self) -> Material:
        clay = _linear(self.between(0.02, 0.09), self.between(0.25, 0.6), self.between(0.4, 0.8))
        drawn = self.patterned("bricks", self.grey(0.3, 0.8) if self.chance(0.2) else clay, 0)
        return replace(drawn, tile_m=1.8, wear=self.between(0.1, 0.6))

    def concrete(self) -> Material:
        return replace(self.patterned("plaster", self.grey(0.15, 0.5), 1.5), wear=self.between(0.3, 0.9), bump=0.1)

    def fabric(self) -> Material:
        choice = self.rng.random()
        if choice < 0.15:
            cloth = replace(self.picture(), tile_m=self.between(0.15, 1.2), coat=0)
        elif choice < 0.72:
            cloth = self.patterned(self.pick(["speckle", "plaster"]), self.colour(0.9, 0.15), 0.4)
        else:
            cloth = self.patterned(self.pick(["stripes", "blotches"]), self.colour(0.3, 0.7), 0.5)
        cloth = self.photographed("fabric|denim|cloth-|leather|checked|wallpaper|^rug|carpet", 0.4, cloth, 0.25)
        return replace(cloth, bump=self.between(0, 0.6), wear_m=self.between(1, 3))

    def metal(self) -> Material:
        colour = self.pick([(0.7, 0.7, 0.7), (0.6, 0.6, 0.6), (0.5, 0.5, 0.52), (0.7, 0.52, 0.22), (0.12, 0.12, 0.12)])
        return Material(Kind.METAL, colour, roughness=self.between(0.08, 0.35))

    def masonry(self) -> Material:
        if not self.assets.textures or self.chance(0.3):
            return self.pick([self.tiles, self.bricks, self.concrete])()
        texture = load_texture(self.pick(self.assets.textures))
        return Material(colour=self.colour(0.2, 0.7), texture=texture, tile_m=self.between(0.3, 0.6), wear=0.2)

    def wall(self) -> Material:
        if self.chance(0.1):
            return self.pick([self.stone, self.bricks, self.wood, self.concrete, self.white])()
        if self.chance(0.05):
            paper = self.patterned(self.pick(["stripes", "blotches"]), self.colour(0.2, 0.85), 0.5)
            return self.photographed("wallpaper", 0.5, paper, 0.3)
        return self.pick([self.masonry, self.tiles, self.wood])() if self.chance(0.1) else self.paint()

    def floor(self) -> Material:
        if self.chance(0.2):
            return self.polished_floor()
        carpet = replace(self.patterned("speckle", self.colour(0.5, 0.3), 0.8), wear=0.2)
        return self.pick([self.wood("planks"), self.wood("planks"), carpet, carpet, self.tiles(), self.masonry()])

    def polished_floor(self) -> Material:
        """It shows windows, lamps and legs, but is not ToM."""
        slabs = self.patterned("tiles", self.colour(0.25, 0.2), 2.4)
        finish = self.pick([slabs, slabs, self.stone(), self.concrete(), self.wood("planks")])
        return replace(finish, roughness=self.between(0.1, 0.3) ** 2, coat=self.between(1, 1.8), bump=0.015)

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
        kind = self.pick(["print", "print", "print", "page", "blotches", "collage", "painting"])
        return self.patterned(kind, (0.85, 0.85, 0.85), 0, coat=0.5)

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
