"""ROS 1 bags and ROS 2 recordings: their colour and depth in pairs, and a copy of them with more topics."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from glassdepth.errors import GlassdepthError, naming_errors
from glassdepth.files import ros_images
from glassdepth.files.cameras import StatedCamera, read_camera

PAIRED_WITHIN_S = 0.02
_INFO = "sensor_msgs/msg/CameraInfo"
_ADDED = ("repaired", "repaired_confidence")
_ALIGNED = ("aligned", "registered", "to_rgb", "to_color")


@dataclass(frozen=True)
class Topics:
    colour: str
    depth: str
    camera: StatedCamera | None

    @property
    def added(self) -> list[str]:
        """Beside the depth, where ROS tools will look for the same `camera_info`."""
        return [str(_namespace(self.depth) / name) for name in _ADDED]


def _namespace(topic: str) -> PurePosixPath:
    path = PurePosixPath(topic)
    return path.parent.parent if path.name.startswith("compressed") else path.parent


@contextmanager
def _opened(path: Path) -> Iterator[AnyReader]:
    with naming_errors(path):
        # Recordings from before ROS 2 Iron hold no definitions of their types.
        reader = AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE))
        reader.open()
    try:
        yield reader
    finally:
        reader.close()


def _messages(path: Path, reader: AnyReader, topic: str) -> Iterator[Any]:
    with naming_errors(path):
        for connection, _, data in reader.messages(reader.topics[topic].connections):
            yield reader.deserialize(data, connection.msgtype)


def _chosen(kind: str, given: str | None, found: Sequence[str], *preferences: Callable[[str], bool]) -> str:
    if given is None:
        best = list(found)
        for prefers in preferences:
            best = [*filter(prefers, best)] or best
        if len(best) == 1:
            return best[0]
    elif named := [topic for topic in found if topic.lstrip("/") == given.lstrip("/")]:
        return named[0]
    if not found:
        raise GlassdepthError(f"has no {kind} images")
    fault = f"has no {kind} topic {given}" if given else f"has several {kind} topics"
    raise GlassdepthError(f"{fault}; choose with --{kind}-topic from {', '.join(found)}")


def find_topics(path: Path, colour: str | None = None, depth: str | None = None) -> Topics:
    """Each is told by its first message. Depth that is aligned to the colour, and raw images, are preferred."""
    with _opened(path) as reader, naming_errors(path):
        kinds = {name: info.msgtype for name, info in reader.topics.items() if info.msgcount}
        if ours := [name for name in kinds if PurePosixPath(name).name == _ADDED[1]]:
            raise GlassdepthError(f"has been repaired already: it holds {ours[0]}")
        wanted = ros_images.RAW, ros_images.COMPRESSED, _INFO
        first = {name: next(_messages(path, reader, name)) for name, kind in kinds.items() if kind in wanted}
        images = [name for name in first if kinds[name] != _INFO]
        depths = [name for name in images if ros_images.is_depth(first[name])]

        def is_raw(name: str) -> bool:
            return kinds[name] == ros_images.RAW

        def frame(name: str) -> str:
            return str(first[name].header.frame_id).lstrip("/")

        # Raw and compressed copies of one stream are no choice, but two cameras are.
        colours = [name for name in images if name not in depths]
        colours_only = [name for name in colours if not ros_images.is_grey(first[name])] or colours
        one_camera = len({_namespace(name) for name in colours_only}) == 1
        colour = _chosen("colour", colour, colours, colours_only.__contains__, lambda name: one_camera and is_raw(name))
        depth = _chosen(
            "depth",
            depth,
            depths,
            lambda name: frame(name) == frame(colour),
            lambda name: any(word in name for word in _ALIGNED),
            lambda name: len({*map(_namespace, depths)}) == 1 and is_raw(name),
        )
        infos = [first[name] for name in first if kinds[name] == _INFO and _namespace(name) == _namespace(colour)]
        return Topics(colour, depth, _camera_of(infos[0]) if infos else None)


def _camera_of(info: Any) -> StatedCamera | None:
    """ROS marks a camera that is not calibrated with zeros."""
    fields = {name.lower(): value for name, value in vars(info).items()}
    return read_camera(fields) if fields["k"][0] else None


def _stamp_s(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec / 1e9)


def read_pairs(path: Path, topics: Topics) -> Iterator[tuple[Any, Any | None]]:
    """Every depth message, with the colour message of its header's time if there is one."""
    with _opened(path) as of_depth, _opened(path) as of_colour:
        colours = _messages(path, of_colour, topics.colour)
        nearest, following = next(colours), next(colours, None)
        for depth in _messages(path, of_depth, topics.depth):
            now = _stamp_s(depth)
            while following is not None and _stamp_s(following) - now <= abs(now - _stamp_s(nearest)):
                nearest, following = following, next(colours, None)
            yield depth, nearest if abs(_stamp_s(nearest) - now) <= PAIRED_WITHIN_S else None


def count_depths(path: Path, topics: Topics) -> int:
    with _opened(path) as reader:
        return reader.topics[topics.depth].msgcount


def copy_suffix(path: Path) -> str:
    """A ROS 2 recording is a folder."""
    return ".repaired.bag" if path.suffix == ".bag" else ".repaired"


def _writer_like(path: Path, out: Path) -> Any:
    if path.suffix == ".bag":
        return rosbag1.Writer(out)
    is_sqlite = path.suffix == ".db3" or (path.is_dir() and any(path.glob("*.db3*")))
    plugin = rosbag2.StoragePlugin.SQLITE3 if is_sqlite else rosbag2.StoragePlugin.MCAP
    return rosbag2.Writer(out, version=8, storage_plugin=plugin)


def _like(writer: Any, connection: Any, types: Any) -> Any:
    """A topic of the copy, with the original's definition and its promises of delivery."""
    topic, kind, text, extras = connection.topic, connection.msgtype, connection.msgdef.data, connection.ext._asdict()
    if isinstance(writer, rosbag1.Writer):
        return writer.add_connection(topic, kind, msgdef=text, md5sum=connection.digest, **extras)
    if kind in types.fielddefs and not (text and connection.digest):
        return writer.add_connection(topic, kind, typestore=types, **extras)
    # A type that the recording does not define is copied all the same. ROS writes this hash for "unset".
    return writer.add_connection(topic, kind, msgdef=text, rihs01=connection.digest or "RIHS01_" + "0" * 64, **extras)


def write_copy(path: Path, out: Path, topics: Topics, added: Iterator[tuple[Any, Sequence[np.ndarray]]]) -> None:
    """All of the recording. `added` gives for each depth message its header, and a map for each new topic or none."""
    with _opened(path) as reader, _writer_like(path, out) as writer:
        types = get_typestore(Stores.ROS2_HUMBLE if reader.is2 else Stores.ROS1_NOETIC)
        serialise = types.serialize_cdr if reader.is2 else types.serialize_ros1
        alike = {id(one): repr((one.topic, one.msgtype, one.ext)) for one in reader.connections}
        distinct = {alike[id(one)]: one for one in reader.connections}
        copies = {key: _like(writer, one, reader.typestore) for key, one in distinct.items()}
        new = [writer.add_connection(topic, ros_images.RAW, typestore=types) for topic in topics.added]
        with naming_errors(path):
            for connection, time_ns, data in reader.messages():
                writer.write(copies[alike[id(connection)]], time_ns, data)
                if connection.topic == topics.depth:
                    header, maps = next(added)
                    for topic, values in zip(new, maps, strict=False):
                        message = types.types[ros_images.RAW](header=header, **ros_images.image_fields(values))
                        writer.write(topic, time_ns, serialise(message, ros_images.RAW))
