"""What every builder is handed: a random stream, materials and the user's props."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Concatenate

from glassdepth.scenes.assets import Prop, load_prop
from glassdepth.scenes.materials import Palette
from glassdepth.scenes.stage import Kind, Material, Spot


@dataclass
class Kit(Palette):
    """The first item of its key names the scene."""

    @property
    def trim(self) -> Material:
        """Of doors, skirting and much furniture. It is the same throughout a scene."""
        shared = replace(self, key=(self.key[0], "trim"))
        return shared.white() if shared.chance(0.65) else shared.wood()

    def joinery(self) -> Material:
        """What furniture and frames are made of."""
        if self.chance(0.35):
            return self.trim
        if self.chance(0.12):
            polished = self.patterned("wood", self.pick([(0.05, 0.012, 0.007), (0.012, 0.01, 0.01)]), 1.4, coat=1)
            return replace(polished, roughness=self.between(0.02, 0.15))
        return self.pick([self.wood, self.wood, self.wood, self.white, self.white, self.plastic])()

    def prop(self, names: str, largest_m: float = 3.0, smallest_m: float = 0.0) -> Prop | None:
        """One of the user's meshes whose "category: name" matches the regular expression, if there is one."""
        matching = [
            listing
            for listing in self.assets.listings_named(names)
            if not listing.size_m or smallest_m <= max(listing.size_m) <= largest_m
        ]
        prop = load_prop(self.pick(matching)) if matching else None
        return prop if prop and smallest_m <= prop.size_m.max() <= largest_m else None

    def place(self, prop: Prop, spot: Spot, refinish: float = 0.25) -> None:
        """Stand a prop on a spot. With the chance `refinish`, its plain parts may be of other materials."""
        changed = self.chance(refinish)
        for mesh, material in prop.parts:
            if material.kind == Kind.OPAQUE and material.texture is None:
                material = replace(material, roughness=self.between(0.05, 0.4), coat=self.pick([0, 1]))
                if changed and self.chance(0.6):
                    material = self.pick([self.joinery, self.fabric, self.plastic])()
            spot.put(mesh, material)


def own_stream[**P, R](build: Callable[Concatenate[Kit, P], R]) -> Callable[Concatenate[Kit, P], R]:
    """Give each thing that `build` makes its own random stream, named by the function and the thing's turn."""

    @wraps(build)
    def forked(kit: Kit, /, *arguments: P.args, **options: P.kwargs) -> R:
        return build(kit.fork(build.__name__), *arguments, **options)

    return forked
