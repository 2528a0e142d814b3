"""Writing video, a frame at a time."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import numpy as np

from glassdepth.files.atomic import atomic_path
from glassdepth.files.signature import SIGNATURE
from glassdepth.files.video_reading import Timing


def write_video(path: Path, frames: Iterable[tuple[np.ndarray, Timing]], pixel_aspect: float = 1) -> None:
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
                stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(1000)
            frame = av.VideoFrame.from_ndarray(even, format="rgb24")
            frame.pts, frame.time_base = timing.start, timing.time_base
            durations[timing.start] = timing.duration
            mux(stream.encode(frame))
        if stream is not None:
            mux(stream.encode())
