"""Turns scenes, local or remote, into prepared frames: in parallel, and resuming where an earlier run stopped."""

import io
import json
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from itertools import groupby
from pathlib import Path

import h5py
import numpy as np

from glassdepth.datasets.frames import claim_folder, frame_path, write_frame
from glassdepth.datasets.hypersim.convert import BadFrameError, MaskRule, depth_per_distance, to_sample
from glassdepth.datasets.hypersim.metadata import FrameId
from glassdepth.datasets.hypersim.remote import RemoteScene
from glassdepth.datasets.parallel import map_in_processes
from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files.atomic import write_json

# At most: float16 colour, float32 depth and a mask at 1024×768, before they are packed.
FRAME_BYTES = 1024 * 768 * 11
PREPARED = "prepared"
# Reported by users of the data: rendered without textures.
_BAD_SCENES = {"ai_038_007"}


@dataclass(frozen=True)
class Preparation:
    source: str
    """The URL of the folder of zips, or a local folder of zips or of unpacked scenes."""
    out: Path
    rule: MaskRule
    ray_matrices: dict[str, np.ndarray]

    @property
    def is_remote(self) -> bool:
        return self.source.startswith(("http://", "https://"))

    def _path(self, frame: FrameId) -> Path:
        return frame_path(self.out, frame.scene, frame.name)

    def _verdict_path(self, frame: FrameId) -> Path:
        return self.out / frame.scene / f"{frame.name}.skipped.json"

    def _earlier_outcome(self, frame: FrameId) -> str | None:
        if self._verdict_path(frame).exists():
            return json.loads(self._verdict_path(frame).read_bytes())["reason"]
        return PREPARED if self._path(frame).exists() else None

    def _remote(self, scene: str) -> RemoteScene:
        return RemoteScene(f"{self.source.rstrip('/')}/{scene}.zip")

    def _reader(self, scene: str) -> Callable[[str], bytes]:
        if self.is_remote:
            return self._remote(scene).read
        archive = Path(self.source) / f"{scene}.zip"
        if (Path(self.source) / scene).is_dir() or not archive.exists():
            return lambda member: (Path(self.source) / member).read_bytes()
        with naming_errors(archive):
            return zipfile.ZipFile(archive).read

    def choose(self, frames: Sequence[FrameId], patterns: Sequence[str]) -> list[FrameId]:
        """Those of the scenes that match a pattern and that the source holds."""
        scenes = {frame.scene for frame in frames if any(fnmatch(frame.scene, pattern) for pattern in patterns)}
        if not self.is_remote:
            scenes &= {path.stem for path in Path(self.source).iterdir()}
        if not scenes:
            raise GlassdepthError("no scene of this split matches; check --scene, --split and --source")
        return [frame for frame in frames if frame.scene in scenes]

    def remaining(self, frames: Sequence[FrameId]) -> list[FrameId]:
        return [frame for frame in frames if self._earlier_outcome(frame) is None]

    def download_bytes(self, frames: Sequence[FrameId]) -> int:
        """What these frames would fetch. It reads each zip's index and nothing more."""

        def of_scene(group: list[FrameId]) -> int:
            sizes = self._remote(group[0].scene).sizes()
            return sum(sizes.get(frame.member(channel), 0) for frame in group for channel in self.rule.channels)

        with ThreadPoolExecutor(8) as pool:
            return sum(pool.map(of_scene, _by_scene(frames)))

    def _channels(self, read: Callable[[str], bytes], frame: FrameId) -> dict[str, np.ndarray]:
        channels = {}
        for channel in self.rule.channels:
            try:
                with h5py.File(io.BytesIO(read(frame.member(channel)))) as file:
                    channels[channel] = file["dataset"][()].astype(np.float32)
            except (KeyError, OSError, zipfile.BadZipFile) as error:
                # Several trajectories have no labels, and the rest of the refinement still applies to them.
                if channel != "semantic":
                    raise FileNotFoundError(f"{channel} missing or damaged") from error
                channels[channel] = np.full_like(channels["depth_meters"], -1)
        return channels

    def prepare_scene(self, frames: list[FrameId]) -> Counter[str]:
        scene, factor = frames[0].scene, None
        read, outcomes = self._reader(scene), Counter[str]()
        for frame in frames:
            try:
                if outcome := self._earlier_outcome(frame):
                    outcomes[outcome] += 1
                    continue
                if scene in _BAD_SCENES:
                    raise BadFrameError("scene known to be broken")
                channels = self._channels(read, frame)
                if factor is None:
                    factor = depth_per_distance(self.ray_matrices[scene], *channels["depth_meters"].shape)
                sample = to_sample(channels, factor, self.rule)
            except BadFrameError as fault:
                write_json(self._verdict_path(frame), {"reason": str(fault)})
                outcomes[str(fault)] += 1
            except FileNotFoundError as fault:
                # Not recorded, since the user may yet complete their copy.
                outcomes[str(fault)] += 1
            else:
                write_frame(self._path(frame), sample)
                outcomes[PREPARED] += 1
        return outcomes

    def run(self, frames: Sequence[FrameId], workers: int) -> Iterator[Counter[str]]:
        """For each scene, how many frames were prepared and how many skipped for each reason."""
        if unknown := {frame.scene for frame in frames} - self.ray_matrices.keys():
            raise GlassdepthError(f"the camera table has no row for {min(unknown)}")
        claim_folder(self.out, {"hypersim": asdict(self.rule)})
        yield from map_in_processes(self.prepare_scene, _by_scene(frames), workers)


def _by_scene(frames: Sequence[FrameId]) -> list[list[FrameId]]:
    return [list(group) for _, group in groupby(frames, lambda frame: frame.scene)]
