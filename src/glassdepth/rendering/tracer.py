"""A small path tracer on Mitsuba's ray queries, made for four samples a pixel and a denoiser.

Mitsuba's own integrators hand the denoiser the albedo and normal of the first surface. It then smears whatever is
seen in a mirror or through a pane, and a network learns to find ToM by the smear. Here the guides follow the ray
to the first surface that scatters it, so reflections are as sharp as the rest.
"""

from dataclasses import dataclass

import numpy as np
import pyoidn

from glassdepth.rendering.backend import dr, mi
from glassdepth.rendering.stage import Kind
from glassdepth.rendering.views import LIGHTS, SKY_PX, Lighting, View
from glassdepth.rendering.world import Hit, Lanes, World

SAMPLES = 4
_MAX_SEGMENTS = 10
_SURVIVAL = 0.5
_OFFSET_M = 2e-4
_GLASS_INDEX = 1.5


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
    lot: Lanes
    """Decides between reflection and transmission. It is stratified over a pixel, so that a pane shows no noise."""
    segments: Lanes
    active: Lanes
    random: Lanes


def _uniform(values: object) -> list[Lanes]:
    """Constants that the kernel reads at run time; plain numbers would be compiled into it."""
    return [dr.opaque(mi.Float, value) for value in np.ravel(np.asarray(values)).tolist()]


class _Lights:
    def __init__(self, lighting: Lighting) -> None:
        self._lamps = [[mi.Vector3f(*_uniform(row)) for row in lamp] for lamp in lighting.lamps[:LIGHTS]]
        self._sky = mi.Float(lighting.sky.ravel())
        self._sky_gain, self._sky_turn = _uniform([lighting.sky_gain, lighting.sky_turn])
        self.ambient = mi.Color3f(*_uniform(lighting.ambient))

    def sky(self, direction: Lanes) -> Lanes:
        width, height = SKY_PX
        column = mi.UInt32((dr.atan2(direction.x, direction.z) / dr.two_pi + 1 + self._sky_turn) * width) % width
        row = dr.minimum(mi.UInt32(dr.safe_acos(direction.y) / dr.pi * height), height - 1)
        return dr.gather(mi.Color3f, self._sky, row * width + column) * self._sky_gain

    def sample(self, world: World, point: Lanes, normal: Lanes, random: Lanes, active: Lanes) -> tuple[Lanes, Lanes]:
        """Irradiance and its direction, from one lamp drawn in proportion to what it would give if unshadowed."""
        jitter = mi.Vector3f(random.next_float32(), random.next_float32(), random.next_float32()) - 0.5
        total, chosen, tint = mi.Float(0), mi.Vector3f(0, 1, 0), mi.Color3f(0)
        for centre, extent, facing, power in self._lamps:
            offset = centre + extent * jitter - point
            toward = dr.normalize(offset)
            lobe = dr.maximum(-dr.dot(toward, facing), 0) + 1.05 - dr.norm(facing)
            share = dr.maximum(dr.dot(toward, normal), 0) * lobe * dr.mean(power) / (dr.squared_norm(offset) + 0.25)
            total = total + share
            take = random.next_float32() * total < share
            chosen, tint = dr.select(take, offset, chosen), dr.select(take, mi.Color3f(power / dr.mean(power)), tint)
        toward, active = dr.normalize(chosen), active & (total > 0)
        shadow = mi.Ray3f(mi.Ray3f(point, toward), dr.norm(chosen) - 0.01)
        return dr.select(active & ~world.solids.ray_test(shadow, False, active), tint * total, 0), toward


def _highlight(hit: Hit, direction: Lanes, toward_light: Lanes) -> Lanes:
    """A GGX lobe relative to a white matte surface, widened since the lamps are sampled as points."""
    alpha2 = dr.square(dr.maximum(hit.roughness, 0.12))
    cosine = dr.dot(dr.normalize(toward_light - direction), hit.normal)
    lobe = alpha2 / dr.square(dr.square(cosine) * (alpha2 - 1) + 1)
    return lobe / (
        4 * dr.maximum(-dr.dot(direction, hit.normal), 0.3) * dr.maximum(dr.dot(toward_light, hit.normal), 0.3)
    )


def _extend(path: _Path, world: World, lights: _Lights) -> tuple[_Path]:
    """Follow each path to its next surface, gather the light there and choose where it goes on."""
    random, incoming = path.random, path.direction
    hit = world.intersect(path.origin, incoming)
    opaque, metal, mirror, thin, solid, sheer = (hit.found & (hit.kind == int(kind)) for kind in Kind)
    glass, sharp = thin | solid, ~path.scattered
    point = path.origin + incoming * hit.distance
    albedo = hit.colour * hit.texel

    ball = mi.warp.square_to_uniform_sphere(mi.Point2f(random.next_float32(), random.next_float32()))
    facet = dr.normalize(hit.normal + ball * hit.roughness * 0.5)
    cosine = dr.maximum(-dr.dot(incoming, facet), 1e-3)
    fresnel, cosine_out, _, ratio = mi.fresnel(cosine, dr.select(solid & ~hit.entering, 1 / _GLASS_INDEX, _GLASS_INDEX))
    # A thin sheet reflects at both of its faces.
    fresnel = dr.select(thin, 2 * fresnel / (1 + fresnel), dr.select(opaque, fresnel * hit.coat, fresnel))
    varnished = opaque & sharp & (hit.coat > 0) & (hit.roughness < 0.2)
    chance = dr.select(varnished, 0.25, dr.select(glass, fresnel, 0))
    chance = dr.select(
        glass & sharp & (path.segments < 2), dr.maximum(dr.ceil(fresnel * SAMPLES - 0.3), 1) / SAMPLES, chance
    )
    reflects = path.lot < chance
    lot = dr.select(reflects, path.lot / chance, (path.lot - chance) / (1 - chance))

    # Threads hide more of what is behind them when seen aslant, which is what shows a curtain's folds.
    covered = 1 - dr.power(1 - hit.coat * dr.mean(hit.texel), 1 / dr.maximum(cosine, 0.2))
    matte = dr.select(opaque, albedo, dr.select(metal, 0.15 * albedo, 0.6 * hit.coat * hit.texel))
    matte = dr.select(sheer, covered * hit.colour, matte)
    shine = dr.select(metal, 0.5 * albedo, dr.select(opaque, 0.04 * hit.coat, dr.select(solid | thin, 0.004, 0)))
    lit = opaque | metal | (hit.found & (hit.coat > 0))
    irradiance, toward_light = lights.sample(world, point + hit.flat_normal * _OFFSET_M, hit.normal, random, lit)
    light = irradiance * (matte + dr.select(sharp, shine * _highlight(hit, incoming, toward_light), 0))
    light += dr.select(opaque & sharp, 0.15, 1) * lights.ambient * matte + dr.select(sharp, hit.glow * albedo, 0)
    sky = lights.sky(incoming)
    light = dr.select(hit.found, light, dr.select(sharp, sky, dr.minimum(sky, 1)))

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
            origin=point + dr.mulsign(hit.flat_normal, dr.dot(outgoing, hit.flat_normal)) * _OFFSET_M,
            direction=outgoing,
            weight=path.weight * gain,
            radiance=path.radiance + path.weight * light,
            albedo=path.albedo + dr.select(guides, path.weight * guide, 0),
            normal=path.normal + dr.select(guides & hit.found, dr.mean(path.weight) * hit.normal, 0),
            scattered=path.scattered | opaque | metal,
            lot=dr.select(
                sharp & (path.segments == 0) | mirror,
                lot,
                dr.select(glass & (path.segments < 2), lot, random.next_float32()),
            ),
            segments=path.segments + 1,
            active=~ends,
            random=random,
        ),
    )


def trace(world: World, view: View, lighting: Lighting, width: int, height: int, seed: int) -> np.ndarray:
    """Denoised linear radiance, H×W×3 float32."""
    lane = dr.arange(mi.UInt32, width * height * SAMPLES)
    # Neighbouring lanes take the same sample of neighbouring pixels, so they take the same branches.
    pixel, sample = lane % (width * height), lane // (width * height)
    random = mi.PCG32(len(lane), *mi.sample_tea_32(dr.opaque(mi.UInt32, seed % 2**32), lane))
    fx, fy, cx, cy = _uniform([view.camera.fx, view.camera.fy, view.camera.cx, view.camera.cy])
    x = (mi.Float(pixel % width) + (mi.Float(sample) - 1.5) / 4 - cx) / fx
    y = (mi.Float(pixel // width) + (mi.Float((0x2031 >> (4 * sample)) & 3) - 1.5) / 4 - cy) / fy
    right, down, forward = (mi.Vector3f(*_uniform(axis)) for axis in view.to_world.T)
    start = _Path(
        origin=mi.Vector3f(*_uniform(view.position)),
        direction=dr.normalize(right * x + down * y + forward),
        weight=mi.Color3f(1),
        radiance=mi.Color3f(0),
        albedo=mi.Color3f(0),
        normal=mi.Vector3f(0),
        scattered=mi.Bool(False),
        lot=(mi.Float(sample) + random.next_float32()) / SAMPLES,
        segments=mi.UInt32(0),
        active=mi.Bool(True),
        random=random,
    )
    lights = _Lights(lighting)
    (end,) = dr.while_loop((start,), lambda path: path.active, lambda path: _extend(path, world, lights))
    dr.eval(end.radiance, end.albedo, end.normal)
    radiance, albedo, normal = (
        np.nan_to_num(np.array(lanes), posinf=0, neginf=0).reshape(3, SAMPLES, height, width).mean(1).transpose(1, 2, 0)
        for lanes in (end.radiance, end.albedo, end.normal)
    )
    return pyoidn.denoise(radiance.clip(0), albedo.clip(0, 1), normal.clip(-1, 1), hdr=True, quality="fast")
