"""Reading video and animated pictures, a frame at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageSequence

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.extras import needs_extra
from glassdepth.files.bars import has_bars_at
from glassdepth.files.images import is_animated, open_image
from glassdepth.files.photos import Photo, read_photo

VIDEO_SUFFIXES = {
    *(".mp4", ".mov", ".m4v", ".3gp", ".mkv", ".webm", ".avi", ".flv", ".wmv", ".ogv"),
    *(".mts", ".m2ts", ".ts", ".mpg", ".mpeg", ".vob", ".mxf", ".dv", ".y4m"),
}
_MAY_BE_ANIMATED = {".gif", ".webp", ".png", ".apng", ".avif"}
# Browsers show a frame that states no duration for this long.
_UNSTATED_MS = 100
_TRANSPORT_PACKET_BYTES = 188, 192, 204


@dataclass(frozen=True)
class Timing:
    """When a frame is shown. Phones vary their frame rate, so each frame keeps its own time."""

    start: int
    duration: int
    time_base: Fraction
    rate: Fraction


Frames = Iterator[tuple[Photo, Timing]]


def is_video(path: Path) -> bool:
    if path.suffix.lower() in _MAY_BE_ANIMATED:
        # What is wrong with a file is said by whoever reads it.
        with suppress(Exception), open_image(path) as image:
            return is_animated(image)
    return path.suffix.lower() in VIDEO_SUFFIXES


def _animation(path: Path) -> Frames:
    start, rate = 0, None
    with open_image(path) as image:
        for frame in ImageSequence.Iterator(image):
            photo = read_photo(frame.convert("RGBA"))
            duration = round(frame.info.get("duration") or _UNSTATED_MS)
            rate = rate or Fraction(1000, duration)
            yield photo, Timing(start, duration, Fraction(1, 1000), rate)
            start += duration


@contextmanager
def _container(av: Any, path: Path) -> Iterator[Any]:
    # Playlists in disguise could otherwise name other files or hosts.
    with (
        path.open("rb") as file,
        av.open(file, options={"protocol_whitelist": "none"}) as container,
    ):
        if not container.streams.video:
            raise GlassdepthError("has no video stream")
        yield container


def _rate(stream: Any) -> Fraction:
    return stream.average_rate or stream.guessed_rate or Fraction(25)


def _packet_times(container: Any) -> list[int]:
    """The video's decoding times. Decoders end quietly where a file is cut off, so that is looked for first."""
    video, times, end_s, is_cut = container.streams.video[0], [], 0.0, False
    declared_s = video.frames * video.time_base if container.format.name == "avi" else (container.duration or 0) / 1e6
    for packet in container.demux():
        if packet.size and packet.stream is video:
            times.append(packet.dts)
            is_cut = packet.is_corrupt
        if (time := packet.dts if packet.pts is None else packet.pts) is not None:
            end_s = max(end_s, float((time + (packet.duration or 0)) * packet.time_base))
    # A transport stream states no length, but is made of whole packets.
    is_cut |= container.format.name == "mpegts" and all(container.size % size for size in _TRANSPORT_PACKET_BYTES)
    is_short = len(times) < video.frames or not video.frames
    if is_cut or (is_short and 0 < end_s < declared_s - max(1.5 / _rate(video), declared_s / 200)):
        raise GlassdepthError(
            f"is truncated after {len(times)} frames; to use what there is, run `ffmpeg -i FILE -c copy whole.mp4`"
        )
    return times


def _upright(frame: Any, pixel_aspect: float) -> Photo:
    pixels, shown = frame.to_ndarray(format="rgb24"), frame.side_data.get("DISPLAYMATRIX")
    (a, b, _), (c, d, _), _ = np.eye(3) if shown is None else np.frombuffer(bytes(shown), np.int32).reshape(3, 3)
    if (a or d) and (b or c):
        raise GlassdepthError(f"is to be shown turned by {frame.rotation}°; only right angles are read")
    if b:
        pixels, pixel_aspect = pixels.swapaxes(0, 1), 1 / pixel_aspect
    photo = read_photo(pixels[:: -1 if b + d < 0 else 1, :: -1 if a + c < 0 else 1])
    return replace(photo, pixel_aspect=pixel_aspect, projection="spherical" if "SPHERICAL" in frame.side_data else None)


def _decoded(av: Any, path: Path) -> Frames:
    with _container(av, path) as container:
        times = iter(_packet_times(container))
    with _container(av, path) as container:
        stream = container.streams.video[0]
        rate, last, offset = _rate(stream), None, 0
        step = max(1, round(1 / rate / stream.time_base))
        for frame in container.decode(stream):
            # AVI stores no times of display, and FFmpeg's guesses at them are out of order.
            stated = next(times, None) if container.format.name == "avi" else frame.pts
            start = stated + offset if stated is not None else last.start + last.duration if last else 0
            if last and start <= last.start:
                # A jump back is where two recordings were joined. A repeated time moves this frame alone.
                if start < last.start - 4 * step:
                    offset += last.start + step - start
                start = last.start + (step if start < last.start - 4 * step else max(1, step // 4))
            last = Timing(start, frame.duration or step, stream.time_base, rate)
            yield _upright(frame, float(stream.sample_aspect_ratio or 1)), last


def read_video(path: Path) -> Frames:
    """Upright frames, with times that rise."""
    with needs_extra("video"):
        import av

    last = None
    with naming_errors(path):
        for photo, timing in _animation(path) if path.suffix.lower() in _MAY_BE_ANIMATED else _decoded(av, path):
            keeps_bars = last and last.box and last.size == photo.size and has_bars_at(photo.pixels, last.box)
            last = replace(photo, box=last.box) if last and keeps_bars else photo
            yield last, timing
