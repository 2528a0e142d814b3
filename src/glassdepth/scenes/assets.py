"""Users' meshes, textures and skies: finding them, and loading each only when a scene wants it."""

import hashlib
import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.atomic import atomic_path
from glassdepth.files.cache import cache_path, file_identity
from glassdepth.scenes.shapes import Mesh
from glassdepth.scenes.stage import TEXTURE_PX, Kind, Material

MESH_SUFFIXES = {".obj", ".glb", ".gltf", ".ply", ".stl"}
PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp"}
# Heavier meshes take longer to load and index than a frame takes to trace.
MAX_MESH_BYTES = 3_000_000
MAX_FACES = 50_000
PHOTO_PX = 640


@dataclass(frozen=True)
class Source:
    """A file, or a member of a zip archive."""

    path: Path
    member: str | None = None

    def read(self) -> bytes:
        return _archive(self.path).read(self.member) if self.member else self.path.read_bytes()

    @property
    def name(self) -> str:
        return PurePosixPath(self.member or self.path.name).stem.lower()


@dataclass(frozen=True)
class Listing:
    """A mesh that has been found but not loaded. Catalogues state its size; plain files do not."""

    source: Source
    name: str
    size_m: tuple[float, ...] | None = None
    rotation: tuple[float, ...] = (1, 0, 0, 0, 1, 0, 0, 0, 1)


@dataclass(frozen=True)
class Prop:
    """A loaded mesh. It stands on y = 0, centred in x and z, and faces +z."""

    parts: list[tuple[Mesh, Material]]
    size_m: np.ndarray


@dataclass(frozen=True)
class Assets:
    listings: list[Listing] = field(default_factory=list)
    textures: list[Source] = field(default_factory=list)
    """Repeating images for floors and walls: those inside archives or under a folder called `textures`."""
    photos: list[Source] = field(default_factory=list)
    skies: list[Path] = field(default_factory=list)
    swatches: list[Source] = field(default_factory=list)
    """The images inside furniture libraries. Only their names say which are wood or cloth, so only names pick them."""
    _matches: dict[tuple[str, str], list[Any]] = field(default_factory=dict, compare=False, repr=False)

    def listings_named(self, names: str) -> list[Listing]:
        return self._named("listings", names, self.listings)

    def textures_named(self, names: str) -> list[Source]:
        return self._named("textures", names, self.textures + self.swatches)

    def _named(self, group: str, names: str, candidates: Sequence[Any]) -> list[Any]:
        if (group, names) not in self._matches:
            self._matches[group, names] = [found for found in candidates if re.search(names, found.name)]
        return self._matches[group, names]

    def record(self) -> dict[str, object]:
        """Counts, and a digest of the files' names, sizes and order. It is the same wherever the files lie."""
        groups = {
            "meshes": [listing.source for listing in self.listings],
            "textures": self.textures,
            "photos": self.photos,
            "skies": [Source(path) for path in self.skies],
        }
        files = [(one.path.name, one.member, one.path.stat().st_size) for group in groups.values() for one in group]
        digest = hashlib.sha256(repr(files).encode()).hexdigest()[:16]
        return {**{name: len(group) for name, group in groups.items()}, "digest": digest}


def find_assets(paths: Sequence[Path]) -> Assets:
    assets = Assets()
    for root in paths:
        if not root.exists():
            raise GlassdepthError(f"{root}: no such asset file or folder")
        for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
            suffix = path.suffix.lower()
            if suffix == ".sh3f":
                assets.listings.extend(_catalogue(path))
                assets.swatches.extend(_jpegs(path, smallest_bytes=12_000))
            elif suffix in {".jar", ".sh3t", ".zip"}:
                found = _jpegs(path, "textures/" if suffix == ".jar" else "")
                assets.textures.extend(source for source in found if not re.search("sky|cloud", source.name))
            elif suffix in MESH_SUFFIXES:
                assets.listings.append(Listing(Source(path), f"{path.parent.name}: {path.stem}".lower()))
            elif suffix in PICTURE_SUFFIXES:
                (assets.textures if "textures" in path.parts else assets.photos).append(Source(path))
            elif suffix == ".exr":
                assets.skies.append(path)
    if paths and assets == Assets():
        raise GlassdepthError(f"no meshes, pictures or skies in {', '.join(map(str, paths))}")
    return assets


def as_texture(image: Image.Image, side: int = TEXTURE_PX) -> np.ndarray:
    return np.asarray(image.convert("RGBA").resize((side, side), Image.Resampling.BILINEAR))


@lru_cache(maxsize=256)
def load_texture(source: Source) -> np.ndarray:
    image = load_picture(source)
    return as_texture(image, TEXTURE_PX * (2 if min(image.size) > 1.4 * TEXTURE_PX else 1))


@lru_cache(maxsize=256)
def load_picture(source: Source) -> Image.Image:
    with naming_errors(source.path):
        image = Image.open(io.BytesIO(source.read()))
        image.thumbnail((PHOTO_PX, PHOTO_PX))
        return image.convert("RGB")


@lru_cache(maxsize=1024)
def load_prop(listing: Listing) -> Prop | None:
    """None if the mesh is too heavy, unreadable or made of cut-out textures, which the tracer lacks."""
    stored = cache_path("props", file_identity(listing.source.path), listing).with_suffix(".npz")
    if not stored.exists():
        with atomic_path(stored) as partial:
            np.savez(partial, **_convert(listing))
    with np.load(stored) as arrays:
        if "size_m" not in arrays:
            return None
        parts = []
        for index, (kind, red, green, blue) in enumerate(arrays["materials"].tolist()):
            mesh = Mesh(arrays[f"corners{index}"], arrays[f"normals{index}"], arrays.get(f"uv{index}"))
            parts.append((mesh, Material(Kind(int(kind)), (red, green, blue), arrays.get(f"texture{index}"))))
        return Prop(parts, arrays["size_m"])


@cache
def _archive(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise GlassdepthError(f"{path}: not a zip archive") from error


def _jpegs(path: Path, folder: str = "", smallest_bytes: int = 0) -> list[Source]:
    members = [member for member in _archive(path).infolist() if member.file_size >= smallest_bytes]
    names = sorted(member.filename for member in members if member.filename.lower().endswith(".jpg"))
    return [Source(path, name) for name in names if folder in name]


def _catalogue(path: Path) -> list[Listing]:
    """Read a Sweet Home 3D furniture library, whose sizes are in centimetres."""
    archive = _archive(path)
    entries: dict[str, dict[str, str]] = {}
    text = archive.read("PluginFurnitureCatalog.properties").decode("latin-1")
    for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*?)\r?$", text, re.MULTILINE):
        entries.setdefault(number, {})[key] = value
    return [
        Listing(
            Source(path, entry["model"].lstrip("/")),
            f"{entry['category']}: {entry['name']}".lower(),
            tuple(float(entry[side]) / 100 for side in ("width", "height", "depth")),
            tuple(map(float, entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split())),
        )
        for entry in entries.values()
        if archive.getinfo(entry["model"].lstrip("/")).file_size <= MAX_MESH_BYTES
    ]


def _read_meshes(source: Source) -> list[Any]:
    if source.member is None:
        return trimesh.load_scene(source.path, process=False).dump()
    archive, member = _archive(source.path), PurePosixPath(source.member)
    neighbours = {
        PurePosixPath(name).name: archive.read(name)
        for name in archive.namelist()
        if PurePosixPath(name).parent == member.parent and not name.endswith((".obj", "/"))
    }
    scene = trimesh.load_scene(io.BytesIO(source.read()), member.suffix[1:], resolver=neighbours, process=False)  # type: ignore[arg-type]
    return list(scene.geometry.values())


def _convert(listing: Listing) -> dict[str, Any]:
    try:
        meshes = [mesh for mesh in _read_meshes(listing.source) if len(getattr(mesh, "faces", ()))]
    except ValueError, IndexError, KeyError, TypeError, OSError:
        return {}
    if not 0 < sum(len(mesh.faces) for mesh in meshes) <= MAX_FACES:
        return {}
    turn = np.reshape(listing.rotation, (3, 3))
    points = np.concatenate([mesh.vertices for mesh in meshes]) @ turn.T
    low, extent = points.min(0), np.ptp(points, axis=0).clip(1e-6)
    plausible_as_metres = 0.03 < extent.max() < 3
    size_m = np.array(listing.size_m or (extent if plausible_as_metres else extent / extent.max()))
    arrays: dict[str, Any] = {"size_m": size_m, "materials": []}
    for index, mesh in enumerate(meshes):
        vertices = ((mesh.vertices @ turn.T - low) / extent - (0.5, 0, 0.5)) * size_m
        arrays[f"corners{index}"] = vertices[mesh.faces].astype(np.float32)
        arrays[f"normals{index}"] = (mesh.vertex_normals @ turn.T * extent / size_m)[mesh.faces].astype(np.float32)
        material = getattr(mesh.visual, "material", None) or trimesh.visual.material.SimpleMaterial()
        material = material.to_simple() if hasattr(material, "to_simple") else material
        colour = (material.diffuse[:3] / 255) ** 2.2
        if material.image is not None and mesh.visual.uv is not None and min(material.image.size) > 2:
            arrays[f"texture{index}"] = as_texture(material.image)
            if arrays[f"texture{index}"][..., 3].mean() < 230:
                return {}
            arrays[f"uv{index}"], colour = mesh.visual.uv[mesh.faces].astype(np.float32), np.ones(3)
        opacity = float(np.ravel(material.kwargs.get("d", 1))[0])
        if re.search("mirror|miroir|espejo", material.name or "", re.IGNORECASE):
            arrays["materials"].append((Kind.MIRROR, 0.9, 0.9, 0.9))
        elif opacity < 0.7:
            arrays["materials"].append((Kind.THIN_GLASS, 0.96, 0.97, 0.97))
        else:
            arrays["materials"].append((Kind.OPAQUE, *colour.clip(0.015, 0.85)))
    return arrays
