"""Generated inputs of real sizes, in the layouts that the commands read."""

import io
import zipfile
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
from PIL import Image
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore

import glassdepth
from glassdepth.datasets.frames import frame_path, write_frame
from glassdepth.datasets.hypersim.metadata import FrameId
from glassdepth.datasets.sample import Sample
from glassdepth.files import ros_images
from glassdepth.files.video_reading import Timing
from glassdepth.files.video_writing import write_video

EXAMPLE = Image.open(Path(glassdepth.__file__).parent / "examples/bathroom.jpg")
TRUTH = Path(__file__).parents[1] / "tests/example_truth"


def _truth(name, size):
    path = Path(EXAMPLE.filename).with_suffix(".sensor.png") if name == "sensor" else TRUTH / f"{name}.png"
    return np.asarray(Image.open(path).resize(size, Image.Resampling.NEAREST))


def _radiance(size):
    return (np.asarray(EXAMPLE.resize(size), np.float32) / 255) ** 2.2


def write_photos(folder, count, *sizes):
    folder.mkdir()
    for index in range(count):
        shifted = EXAMPLE.crop((3 * (index % 24), 2 * (index % 24), *EXAMPLE.size))
        shifted.resize(sizes[index % len(sizes)]).save(folder / f"{index:04d}.jpg", quality=92)
    return sorted(folder.iterdir())


def write_bracket(folder, size):
    folder.mkdir()
    for stops in range(-2, 3):
        shot = (_radiance(size) * 2.0**stops).clip(0, 1) ** (1 / 2.2) * 255
        Image.fromarray(shot.astype(np.uint8)).save(folder / f"{stops + 2}.png")
    return sorted(folder.iterdir())


def write_bag(path, count, size):
    store, kind = get_typestore(Stores.ROS1_NOETIC), ros_images.RAW
    depth = ros_images.image_fields(_truth("sensor", size))
    colour = depth | {"encoding": "rgb8", "step": 3 * size[0], "data": np.asarray(EXAMPLE.resize(size)).ravel()}
    with Writer(path) as writer:
        topics = [writer.add_connection(f"/camera/{name}/image", kind, typestore=store) for name in ("rgb", "depth")]
        for number in range(count):
            stamp = store.types["builtin_interfaces/msg/Time"](number, 0)
            header = store.types["std_msgs/msg/Header"](number, stamp, "camera")
            for topic, fields in zip(topics, (colour, depth), strict=True):
                writer.write(topic, number * 10**9, store.serialize_ros1(store.types[kind](header, **fields), kind))
    return path


def write_clip(path, count, size):
    rate, large = Fraction(25), np.asarray(EXAMPLE.resize((size[0] + count, size[1])))
    write_video(path, ((large[:, at : at + size[0]].copy(), Timing(at, 1, 1 / rate, rate)) for at in range(count)))
    return path


def write_sensor_maps(folder, photos):
    folder.mkdir()
    for photo in photos:
        Image.fromarray(_truth("sensor", Image.open(photo).size)).save(folder / f"{photo.stem}.png")
    return folder


def write_frames(folder, count, size=(1024, 768)):
    sample = Sample(_radiance(size), _truth("depth", size) / 1000, _truth("mask", size) > 0)
    for index in range(count):
        write_frame(frame_path(folder, f"scene{index}", "0"), sample)
    return folder


def write_booster(folder, count, size=(4112, 3008)):
    """One scene under `count` illuminations."""
    (camera := folder / "Scene/camera_00").mkdir(parents=True)
    calibration = "<c><proj_matL><data>4000</data></proj_matL><baselineLR>80</baselineLR></c>"
    (camera.parent / "calib_00-02.xml").write_text(calibration)
    np.save(camera.parent / "disp_00.npy", np.float32(320_000) / _truth("depth", size))
    Image.fromarray(np.uint8(3) * (_truth("mask", size) > 0)).save(camera.parent / "mask_cat.png")
    EXAMPLE.resize(size).save(camera / "im0.png", compress_level=1)
    for index in range(1, count):
        (camera / f"im{index}.png").hardlink_to(camera / "im0.png")
    return folder


def write_hypersim(folder, count, size=(1024, 768)):
    """Two scenes' zips with `count` frames in all, and both tables."""
    folder.mkdir()
    channels = {
        "color": _radiance(size),
        "diffuse_reflectance": _radiance(size),
        "depth_meters": _truth("depth", size) / 1000,
    }
    contents = {name: io.BytesIO() for name in channels}
    for name, values in channels.items():
        with h5py.File(contents[name], "w") as file:
            file.create_dataset("dataset", data=values.astype(np.float16), compression="gzip")
    splits = ["scene_name,camera_name,frame_id,included_in_public_release,exclude_reason,split_partition_name"]
    cameras = ["scene_name," + ",".join(f"M_cam_from_uv_{i}{j}" for i in range(3) for j in range(3))]
    for scene in ("ai_001_001", "ai_001_002"):
        cameras.append(f"{scene},0.58,0,0,0,0.43,0,0,0,-1")
        with zipfile.ZipFile(folder / f"{scene}.zip", "w") as archive:
            for number in range(count // 2):
                splits.append(f"{scene},cam_00,{number},True,,train")
                for name, content in contents.items():
                    archive.writestr(FrameId(scene, "cam_00", number).member(name), content.getvalue())
    (folder / "metadata_images_split_scene_v1.csv").write_text("\n".join(splits))
    (folder / "metadata_camera_parameters.csv").write_text("\n".join(cameras))
    return folder
