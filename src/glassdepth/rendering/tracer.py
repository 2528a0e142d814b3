"""A small path tracer on Mitsuba's ray queries, made for four samples a pixel and a denoiser.

Mitsuba's own integrators hand the denoiser the albedo and normal of the first surface. It then smears whatever is
seen in a mirror or through a pane, and a network learns to find ToM by the smear. Here the guides follow the ray
to the first surface that scatters it, so reflections are as sharp as the rest.
"""

from dataclasses import dataclass

import numpy as np
import pyoidn

from glassdepth.rendering.backend import Lanes, dr, from_vectors, mi
from glassdepth.rendering.lighting import LIGHTS, Lighting
from glassdepth.rendering.skies import SKY_PX
from glassdepth.rendering.textures import bilinear
from glassdepth.rendering.views import View
from glassdepth.rendering.world import Hit, World
from glassdepth.scenes.stage import Kind

SAMPLES = 4
_MAX_SEGMENTS = 14
_SURVIVAL = 0.5
_OFFSET_M = 2e-4
_FAINT = 0.25
_EXTRA_SHARE = 0.15
"""Curved glass is the noisiest thing, so it is sampled again, up to this share of a frame's samples."""
_THROUGH_GLASS = 0.72
"""What is left of a lamp's light in the shadow of glass or sheer cloth."""


@dataclass
class _Path:
    origin: Lanes
    direction: Lanes
    weight: Lanes
    radiance: Lanes
    albedo: Lanes
    normal: Lanes
    scattered: Lanes
    """True once the path has left the chain of sharp reflections and refractions that starts at the camera."""
    diffused: Lanes
    """True once it has bounced off something matte or rough. From then on bright things would be fireflies."""
    lot: Lanes
    """Decides between reflection and transmission. It is stratified over a pixel, so that a pane shows no noise."""
    company: Lanes
    """How many of the pixel's samples have come the same way."""
    segments: Lanes
    active: Lanes
    random: Lanes


def _uniform(values: object) -> list[Lanes]:
    """Constants that the kernel reads at run time; plain numbers would be compiled into it."""
    return [dr.opaque(mi.Float, value) for value in np.ravel(np.asarray(values)).tolist()]


def _grey(colour: Lanes) -> Lanes:
    """`dr.mean` would compile the number of lanes into the kernel."""
    return (colour.x + colour.y + colour.z) / 3


class _Lights:
    def __init__(self, lighting: Lighting) -> None:
        self._lamps = [[mi.Vector3f(*_uniform(row)) for row in lamp] for lamp in lighting.lamps[:LIGHTS]]
        self._sky = mi.Float(lighting.sky.ravel())
        self._sky_gain, self._sky_turn = _uniform([lighting.sky_gain, lighting.sky_turn])
        self.ambient, self._sunlight, self.haze = (
            mi.Color3f(*_uniform(colour)) for colour in (lighting.ambient, lighting.sunlight, lighting.haze)
        )
        self._toward_sun = mi.Vector3f(*_uniform(lighting.toward_sun))
        self._sun_spread, self.haze_per_m = _uniform([lighting.sun_spread, lighting.haze_per_m])

    def sky(self, direction: Lanes) -> Lanes:
        width, height = SKY_PX
        x = (dr.atan2(direction.x, direction.z) / dr.two_pi + 1 + self._sky_turn) * width
        y = dr.maximum(dr.safe_acos(direction.y) / dr.pi * height - 0.5, 0)

        def texel(column: Lanes, row: Lanes) -> Lanes:
            # Bounded as integers, since a ray that has become NaN would slip through a bound on floats.
            return dr.gather(mi.Color3f, self._sky, dr.minimum(row, height - 1) * width + column % width)

        return self._sky_gain * bilinear(x, y, texel)

    def sample(self, world: World, point: Lanes, normal: Lanes, random: Lanes, active: Lanes) -> tuple[Lanes, Lanes]:
        """Irradiance and its direction, from one lamp drawn in proportion to what it would give if unshadowed."""
        jitter = mi.Vector3f(random.next_float32(), random.next_float32(), random.next_float32()) - 0.5
        total, chosen, tint = mi.Float(0), mi.Vector3f(0, 1, 0), mi.Color3f(0)
        for centre, extent, facing, power in self._lamps:
            offset = centre + extent * jitter - point
            toward = dr.normalize(offset)
            lobe = dr.maximum(-dr.dot(toward, facing), 0) + 1.05 - dr.norm(facing)
            share = dr.maximum(dr.dot(toward, normal), 0) * lobe * _grey(power) / (dr.squared_norm(offset) + 0.25)
            total = total + share
            take = random.next_float32() * total < share
            chosen, tint = dr.select(take, offset, chosen), dr.select(take, mi.Color3f(power / _grey(power)), tint)
        toward, active = dr.normalize(chosen), active & (total > 0)
        shadow = mi.Ray3f(mi.Ray3f(point, toward), dr.norm(chosen) - 0.01)
        active &= ~world.blocks(shadow, active)
        dimmed = dr.select(world.blocks(shadow, active, glass_too=True), _THROUGH_GLASS, 1)
        return dr.select(active, tint * total * dimmed, 0), toward

    def sun(self, world: World, hit: Hit, point: Lanes, jitter: Lanes, active: Lanes) -> tuple[Lanes, Lanes]:
        """Irradiance from the sun and its direction. It is drawn apart from the lamps, which it would crowd out."""
        toward = dr.normalize(self._toward_sun + self._sun_spread * jitter)
        cosine = dr.dot(toward, hit.normal)
        share = dr.maximum(cosine, -cosine * hit.translucency)
        active = active & (share * self._sunlight.x > 0)
        active &= ~world.blocks(mi.Ray3f(_lifted(point, hit, toward), toward), active)
        return dr.select(active, share * self._sunlight, 0), toward


def _lifted(point: Lanes, hit: Hit, toward: Lanes) -> Lanes:
    """Just off the surface. Rounding errors grow with the coordinates, so the offset does too."""
    return point + dr.mulsign(hit.flat_normal, dr.dot(toward, hit.flat_normal)) * _OFFSET_M * (1 + dr.norm(point) / 20)


def _highlight(hit: Hit, direction: Lanes, toward_light: Lanes) -> Lanes:
    """A GGX lobe relative to a white matte surface, widened since the lamps are sampled as points."""
    alpha2 = dr.square(dr.maximum(hit.roughness, 0.12))
    cosine = dr.dot(dr.normalize(toward_light - direction), hit.normal)
    lobe = alpha2 / dr.square(dr.square(cosine) * (alpha2 - 1) + 1)
    return lobe / (
        4 * dr.maximum(-dr.dot(direction, hit.normal), 0.3) * dr.maximum(dr.dot(toward_light, hit.normal), 0.3)
    )


def _extend(path: _Path, world: World, lights: _Lights, pixel_angle: Lanes) -> tuple[_Path]:
    """Follow each path to its next surface, gather the light there and choose where it goes on."""
    random, incoming = path.random, path.direction
    hit = world.intersect(path.origin, incoming, pixel_angle)
    opaque, metal, mirror, thin, solid, sheer = (hit.found & (hit.kind == int(kind)) for kind in Kind)
    glass, sharp = thin | solid, ~path.scattered
    point = path.origin + incoming * hit.distance
    albedo = hit.colour * hit.texel

    ball = mi.warp.square_to_uniform_sphere(mi.Point2f(random.next_float32(), random.next_float32()))
    facet = dr.normalize(hit.normal + ball * hit.roughness * 0.5)
    cosine = dr.maximum(-dr.dot(incoming, facet), 1e-3)
    index = dr.select(solid & ~hit.entering, 1 / hit.refractive_index, hit.refractive_index)
    fresnel, cosine_out, _, ratio = mi.fresnel(cosine, index)
    # A thin sheet reflects at both of its faces, and the way into a solid stands for the way out too.
    front = thin | (solid & hit.entering)
    fresnel = dr.select(front, 2 * fresnel / (1 + fresnel), dr.select(solid & (fresnel < _FAINT), 0, fresnel))
    fresnel = dr.select(opaque, dr.minimum(fresnel * hit.coat, 0.9), fresnel)
    varnished = opaque & sharp & (hit.coat > 0) & (hit.roughness < 0.2)
    # Glass parts a pixel's samples in whole numbers while enough are left, and then drops its faint reflections.
    parts = front & sharp & (path.company > 2.5)
    chance = dr.select(varnished, 0.25, dr.select(glass & (fresnel > _FAINT), fresnel, 0))
    chance = dr.select(parts, dr.clip(dr.round(fresnel * path.company), 1, path.company - 1) / path.company, chance)
    reflects = path.lot < chance
    lot = dr.select(reflects, path.lot / chance, (path.lot - chance) / (1 - chance))

    # Threads hide more of what is behind them when seen aslant, which is what shows a curtain's folds.
    covered = 1 - dr.power(1 - hit.coat * _grey(hit.texel), 1 / dr.maximum(cosine, 0.2))
    matte = dr.select(opaque, albedo, dr.select(metal, 0.15 * albedo, 0.6 * hit.coat * hit.texel))
    matte = dr.select(sheer, covered * hit.colour, matte)
    glints = parts & dr.any(hit.true_normal != hit.flat_normal)
    shine = dr.select(metal, 0.5 * albedo, dr.select(opaque, 0.04 * hit.coat, dr.select(glints, 0.06, 0)))
    lit = opaque | metal | (hit.found & (hit.coat > 0)) | glints
    light = dr.select(opaque & sharp, 0.15, 1) * lights.ambient * matte
    for irradiance, toward_light in (
        lights.sample(world, _lifted(point, hit, hit.flat_normal), hit.normal, random, lit),
        lights.sun(world, hit, point, ball, lit),
    ):
        light += irradiance * (matte + dr.select(sharp, shine * _highlight(hit, incoming, toward_light), 0))
    sky = lights.sky(incoming)
    emitted = dr.select(hit.found, hit.glow * albedo, sky)
    brightest = dr.select(path.diffused, 1, dr.select(sharp, dr.inf, 8))
    light = dr.select(hit.found, light, 0) + dr.minimum(emitted, brightest)
    clarity = dr.exp(-hit.distance * lights.haze_per_m)
    light = dr.lerp(lights.haze, light, clarity)

    guides = sharp & (opaque | metal | sheer | ~hit.found)
    guide = dr.select(hit.found, dr.select(sheer, matte, albedo), sky / (1 + sky))
    diffuses = opaque & ~reflects
    bounces = reflects | mirror | metal
    refracted = dr.normalize(ratio * incoming + (ratio * cosine + cosine_out) * facet)
    through = dr.select(solid, refracted, dr.normalize(incoming + ball * hit.roughness))
    outgoing = dr.select(
        bounces,
        incoming + 2 * cosine * facet,
        dr.select(glass | sheer, through, dr.normalize(hit.normal + 0.999 * ball)),
    )
    gain = dr.select(
        reflects, mi.Color3f(fresnel / chance), dr.select(opaque | metal, albedo, hit.colour * (1 - hit.coat))
    )
    gain *= dr.select(reflects | ~(glass | varnished), 1, (1 - fresnel) / (1 - chance))
    gain = dr.select(diffuses, gain / _SURVIVAL, dr.select(sheer, mi.Color3f(1 - covered), gain))
    ends = ~hit.found | (opaque & path.scattered) | (diffuses & (lot > _SURVIVAL)) | (path.segments >= _MAX_SEGMENTS)
    return (
        _Path(
            origin=_lifted(point, hit, outgoing),
            direction=outgoing,
            weight=path.weight * gain * clarity,
            radiance=path.radiance + path.weight * light,
            albedo=path.albedo + dr.select(guides, path.weight * guide, 0),
            normal=path.normal + dr.select(guides & hit.found, _grey(path.weight) * hit.normal, 0),
            scattered=path.scattered | opaque | metal,
            diffused=path.diffused | diffuses | ((opaque | metal) & (hit.roughness > 0.2)),
            lot=dr.select(sharp & (glass | mirror | sheer), lot, random.next_float32()),
            company=path.company * dr.select(parts, dr.select(reflects, chance, 1 - chance), 1),
            segments=path.segments + 1,
            active=~ends,
            random=random,
        ),
    )


def trace(world: World, view: View, lighting: Lighting, noisy: np.ndarray, seed: int) -> np.ndarray:
    """Denoised linear radiance, H×W×3 float32. `noisy` is an H×W mask of the pixels that are worth more samples."""
    height, width = noisy.shape
    rows, across = np.indices(noisy.shape, np.int32)
    # Sixteen rays are traced together, and those of a square have more in common than those of a row.
    order = np.argsort((rows // 4 * width + across // 4).ravel(), kind="stable")
    again = order[noisy.ravel()[order]]
    rounds = min(2, int(_EXTRA_SHARE * noisy.size / max(len(again), 1)))
    wanted = np.concatenate([order, *[again] * rounds])
    lane = dr.arange(mi.UInt32, len(wanted) * SAMPLES)
    # Neighbouring lanes take the same sample of neighbouring pixels, so they take the same branches.
    columns, first_round, pixels = (dr.opaque(mi.UInt32, count) for count in (width, noisy.size, len(wanted)))
    pixel, sample = dr.gather(mi.UInt32, mi.UInt32(wanted.astype(np.uint32)), lane % pixels), lane // pixels
    random = mi.PCG32(len(lane), *mi.sample_tea_32(dr.opaque(mi.UInt32, seed % 2**32), lane))
    fx, fy, cx, cy = _uniform([view.camera.fx, view.camera.fy, view.camera.cx, view.camera.cy])
    x = (mi.Float(pixel % columns) + (mi.Float(sample) - 1.5) / 4 - cx) / fx
    y = (mi.Float(pixel // columns) + (mi.Float((0x2031 >> (4 * sample)) & 3) - 1.5) / 4 - cy) / fy
    # Further rounds over a pixel take other places in it.
    x, y = (at + dr.select(lane % pixels < first_round, 0, (random.next_float32() - 0.5) / (4 * fx)) for at in (x, y))
    right, down, forward = (mi.Vector3f(*_uniform(axis)) for axis in view.to_world.T)
    start = _Path(
        origin=mi.Vector3f(*_uniform(view.position)),
        direction=dr.normalize(right * x + down * y + forward),
        weight=mi.Color3f(1),
        radiance=mi.Color3f(0),
        albedo=mi.Color3f(0),
        normal=mi.Vector3f(0),
        scattered=mi.Bool(False),
        diffused=mi.Bool(False),
        lot=(mi.Float(sample) + random.next_float32()) / SAMPLES,
        company=mi.Float(SAMPLES),
        segments=mi.UInt32(0),
        active=mi.Bool(True),
        random=random,
    )
    lights = _Lights(lighting)
    (end,) = dr.while_loop((start,), lambda path: path.active, lambda path: _extend(path, world, lights, 1 / fx))
    dr.eval(end.radiance, end.albedo, end.normal)

    def image(lanes: Lanes) -> np.ndarray:
        means = np.nan_to_num(from_vectors(lanes).reshape(3, SAMPLES, -1).mean(1).T, posinf=0, neginf=0)
        first, extra = np.split(means, [noisy.size])
        whole = np.empty_like(first, order="C")
        whole[order] = first
        whole[again] = (whole[again] + extra.reshape(rounds, len(again), 3).sum(0)) / (1 + rounds)
        return whole.reshape(height, width, 3)

    radiance, albedo, normal = map(image, (end.radiance, end.albedo, end.normal))
    return pyoidn.denoise(radiance.clip(0), albedo.clip(0, 1), normal.clip(-1, 1), hdr=True, quality="fast")
