"""Reading and writing video, a frame at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.extras import needs_extra
from glassdepth.files.atomic import atomic_path
from glassdepth.files.maps import SIGNATURE
from glassdepth.files.photos import check_size

VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi"}


@dataclass(frozen=True)
class Timing:
    """When a frame is shown. Phones vary their frame rate, so each frame keeps its own time."""

    start: int
    duration: int
    time_base: Fraction
    rate: Fraction


def read_video(path: Path) -> Iterator[tuple[np.ndarray, Timing]]:
    """Upright H×W×3 uint8 frames."""
    with needs_extra("video"):
        import av

    # Playlists in disguise could otherwise name other files or hosts.
    with (
        naming_errors(path),
        path.open("rb") as file,
        av.open(file, options={"protocol_whitelist": "none"}) as container,
    ):
        if not container.streams.video:
            raise GlassdepthError("has no video stream")
        stream = container.streams.video[0]
        rate = stream.average_rate or stream.guessed_rate
        for index, frame in enumerate(container.decode(stream)):
            check_size(frame.width, frame.height)
            step = round(1 / rate / stream.time_base)
            timing = Timing(
                index * step if frame.pts is None else frame.pts, frame.duration or step, stream.time_base, rate
            )
            yield np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))), timing


def write_video(path: Path, frames: Iterable[tuple[np.ndarray, Timing]]) -> None:
    """H.264 in MP4. An odd side gains one pixel, since players need even ones."""
    import av

    with atomic_path(path) as partial, av.open(str(partial), "w") as container:
        container.metadata["comment"] = SIGNATURE
        stream = None
        durations: dict[int, int] = {}

        def mux(packets: Iterable[av.Packet]) -> None:
            for packet in packets:
                packet.duration = durations.pop(packet.pts)
                container.mux(packet)

        for pixels, timing in frames:
            even = np.pad(pixels, ((0, pixels.shape[0] % 2), (0, pixels.shape[1] % 2), (0, 0)), "edge")
            if stream is None:
                stream = container.add_stream("h264", rate=timing.rate, options={"preset": "veryfast", "bf": "0"})
                stream.height, stream.width = even.shape[:2]
                stream.time_base = stream.codec_context.time_base = timing.time_base
            frame = av.VideoFrame.from_ndarray(even, format="rgb24")
            frame.pts, frame.time_base = timing.start, timing.time_base
            durations[timing.start] = timing.duration
            mux(stream.encode(frame))
        if stream is not None:
            mux(stream.encode())
