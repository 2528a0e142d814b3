import os
import shutil
import socket
import sys
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
import torch
from diffusers import AutoencoderKL
from PIL import Image
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from transformers import (
    AutoModelForDepthEstimation,
    DepthAnythingConfig,
    DepthAnythingForDepthEstimation,
    Dinov2Config,
    Dinov2Model,
    DPTConfig,
    DPTForDepthEstimation,
    DPTImageProcessorPil,
)

import glassdepth
from glassdepth.checkpoints.card import Card
from glassdepth.checkpoints.storing import save_network
from glassdepth.cli.main import main
from glassdepth.datasets.frames import frame_path, write_frame
from glassdepth.datasets.sample import Sample
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.network.preprocessing import Preprocessing
from glassdepth.network.spec import SCENE_HEADS, AdapterSpec, Spec

# Most tests compare results more closely than a GPU repeats them. `make test-cuda` runs those that are meant for one.
if not os.environ.get("GLASSDEPTH_TEST_CUDA"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""

EXAMPLE = Path(glassdepth.__file__).parent / "examples" / "bathroom.jpg"
SENSOR_FILE = EXAMPLE.with_suffix(".sensor.png")
TRUTH = Path(__file__).parent / "example_truth"
TINY_ENCODER = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "image_size": 56}


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["GLASSDEPTH_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def training_in_float32(monkeypatch):
    """Accelerate keeps one precision for a whole process, and tests compare runs bit for bit."""
    monkeypatch.setattr("glassdepth.training.loop.has_native_bf16", lambda _: False)


@pytest.fixture(scope="session")
def shared():
    """Other people's data, which is not part of the project."""
    folder = Path(os.environ.get("GLASSDEPTH_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real data sets are absent")
    return folder


@pytest.fixture
def cli(monkeypatch, capsys, caplog):
    """Run the program in this process, check its exit status and return all that it said."""

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["glassdepth", *map(str, arguments)])
        caplog.clear()
        with pytest.raises(SystemExit) as stop:
            main()
        said = "".join(capsys.readouterr()) + "\n".join(caplog.messages)
        assert (stop.value.code or 0) == status, said
        return said

    return run


@pytest.fixture
def offline(monkeypatch):
    def refuse(*_):
        raise AssertionError("a host was contacted")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


def seeded(config):
    """Random weights under which the output varies with the input and stays above the last ReLU."""
    torch.manual_seed(0)
    model = DepthAnythingForDepthEstimation(config).eval()
    for layer in model.modules():
        if isinstance(layer, torch.nn.Conv2d | torch.nn.ConvTranspose2d):
            layer.reset_parameters()
    torch.nn.init.constant_(model.head.conv3.bias, 0.5)
    return model


def tiny_config(**changes):
    encoder = Dinov2Config(**TINY_ENCODER, out_indices=[1, 2, 3, 4], reshape_hidden_states=False)
    sizes = {
        "reassemble_hidden_size": 32,
        "neck_hidden_sizes": [8] * 4,
        "fusion_hidden_size": 16,
        "head_hidden_size": 8,
    }
    return DepthAnythingConfig(backbone_config=encoder, **sizes, **changes)


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A checkpoint of ours with a mask head, which is also a transformers folder."""
    folder = tmp_path_factory.mktemp("tiny")
    depth = seeded(tiny_config())
    network = StagedNetwork(depth, Spec(depth.config.to_diff_dict(), Preprocessing(56, 56), heads={"mask": {}}))
    save_network(network, Card("tiny", "CC-BY-NC-4.0"), folder)
    return folder


@pytest.fixture(scope="session")
def tiny_scene(tmp_path_factory):
    """With a reader and all of its heads."""
    folder, depth = tmp_path_factory.mktemp("scene"), seeded(tiny_config())
    heads = {name: {} for name in ("mask", *SCENE_HEADS)}
    spec = Spec(depth.config.to_diff_dict(), Preprocessing(56, 56), heads=heads, reader=AdapterSpec(1, 16))
    network = StagedNetwork(depth, spec)
    network.heads["metres"].layer.reset_parameters()
    torch.nn.init.constant_(network.heads["sky"].layer.bias, -4)
    save_network(network, Card("tiny"), folder)
    return folder


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    Dinov2Model(Dinov2Config(**TINY_ENCODER)).save_pretrained(folder)
    return folder


def tiny_dpt_model():
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 32}
    neck = {"backbone_out_indices": [0, 1, 2, 3], "neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8}
    model = DPTForDepthEstimation(DPTConfig(**sizes, **neck, image_size=64, initializer_range=0.2))
    # Or most of the map would lie under the last ReLU.
    model.head.head[4].weight.data.abs_()
    return model


@pytest.fixture(scope="session")
def tiny_dpt(tmp_path_factory):
    """Like Intel's file, it lacks the layers that are never called."""
    folder, model = tmp_path_factory.mktemp("dpt"), tiny_dpt_model()
    used = {key: value for key, value in model.state_dict().items() if "layers.0.residual_layer1" not in key}
    model.save_pretrained(folder, state_dict=used)
    DPTImageProcessorPil(size={"height": 64, "width": 64}).save_pretrained(folder)
    return folder


def through_transformers(folder, image):
    processor = DPTImageProcessorPil.from_pretrained(folder)
    with torch.no_grad():
        outputs = AutoModelForDepthEstimation.from_pretrained(folder)(**processor(images=image, return_tensors="pt"))
    return processor.post_process_depth_estimation(outputs, [image.size[::-1]])[0]["predicted_depth"].numpy()


@pytest.fixture
def with_bundled(bundled, monkeypatch, tmp_path):
    """A folder to work in, with the example and its sensor's map, where commands share the loaded bundled model."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("glassdepth.inference.predictor.start_engine", lambda *_: bundled._engine)
    shutil.copy(EXAMPLE, "photo.jpg")
    shutil.copy(SENSOR_FILE, "sensor.png")


@pytest.fixture(scope="session")
def tiny(tiny_model):
    return glassdepth.load(tiny_model, device="cpu")


@pytest.fixture(scope="session")
def bundled():
    return glassdepth.load(device="cpu")


def picture(width=64, height=48, seed=0):
    blobs = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return Image.fromarray(blobs).resize((width, height), Image.Resampling.BICUBIC)


def toy_sample(seed):
    """A slanted wall with a nearer pane, in which brightness gives depth away."""
    rng = np.random.default_rng(seed)
    rows, columns = np.mgrid[:60, :80] / 80
    disparity = 0.5 + rng.uniform(-0.25, 0.25) * rows + rng.uniform(-0.25, 0.25) * columns
    mask = (np.abs(rows - rng.uniform(0.2, 0.5)) < 0.15) & (np.abs(columns - rng.uniform(0.3, 0.7)) < 0.15)
    disparity[mask] += 0.3
    depth_m = (1 / disparity).astype(np.float32)
    return Sample(
        np.dstack([disparity, disparity, mask + 0.1]) ** 2, depth_m, mask, None, np.where(mask, 2 * depth_m, depth_m)
    )


@pytest.fixture(scope="session")
def frames(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    for seed in range(12):
        write_frame(frame_path(folder, f"scene{seed // 2}", str(seed)), toy_sample(seed))
    return folder


@pytest.fixture
def plain_folder(tmp_path):
    root = tmp_path / "plain"
    for seed in range(4):
        sample = toy_sample(seed)
        maps = {"depth": sample.depth_m * 1000, "depth_sensor": sample.sensor_depth_m * 1000}
        files = {name: np.rint(values).astype(np.uint16) for name, values in maps.items()}
        for part, values in (files | {"rgb": sample.photo(), "mask": sample.tom_mask.astype(np.uint8) * 255}).items():
            (root / part).mkdir(parents=True, exist_ok=True)
            Image.fromarray(values).save(root / part / f"{seed}.png")
    return root


@pytest.fixture
def bracket(tmp_path, monkeypatch):
    torch.manual_seed(0)
    blocks = {"down_block_types": ["DownEncoderBlock2D"] * 4, "up_block_types": ["UpDecoderBlock2D"] * 4}
    AutoencoderKL(**blocks, block_out_channels=[8] * 4, norm_num_groups=4).save_pretrained(tmp_path / "vae")
    monkeypatch.setenv("GLASSDEPTH_VAE", str(tmp_path / "vae"))
    for index, gain in enumerate((0.3, 1, 2)):
        picture(100, 70).point(lambda value, gain=gain: value * gain).save(tmp_path / f"shot{index}.png")
    return sorted(tmp_path.glob("shot*"))


def raw_image(values, encoding, padding=0, big_endian=False):
    rows = np.ascontiguousarray(values.byteswap() if big_endian else values).view(np.uint8).reshape(len(values), -1)
    data = np.pad(rows, ((0, 0), (0, padding)))
    fields = {"height": len(values), "width": values.shape[1], "encoding": encoding, "is_bigendian": int(big_endian)}
    return "sensor_msgs/msg/Image", fields | {"step": data.shape[1], "data": data.ravel()}


def write_recording(path, images):
    """Of (topic, seconds, type, fields), each with a `camera_info` beside it. The suffix says which kind."""
    is_ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    types, serialise = store.types, store.serialize_ros1 if is_ros1 else store.serialize_cdr
    plugin = rosbag2.StoragePlugin.MCAP if path.suffix == ".mcap" else rosbag2.StoragePlugin.SQLITE3
    path = path if is_ros1 else path.with_suffix("")
    matrices = {
        "d": np.zeros(5),
        "k": np.array([400.0, 0, 224, 0, 400, 168, 0, 0, 1]),
        "r": np.zeros(9),
        "p": np.zeros(12),
    }
    info = {key.upper() if is_ros1 else key: values for key, values in matrices.items()}
    info |= {"height": 336, "width": 448, "distortion_model": "plumb_bob", "binning_x": 0, "binning_y": 0}
    info["roi"] = types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    with rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=8, storage_plugin=plugin) as writer:
        connection = cache(partial(writer.add_connection, typestore=store))
        for number, (topic, seconds, kind, fields) in enumerate(images):
            stamp = types["builtin_interfaces/msg/Time"](*divmod(round(seconds * 1e9), 10**9))
            header = types["std_msgs/msg/Header"](*[number] * is_ros1, stamp, topic.split("/")[1])
            beside = topic.rpartition("/")[0] + "/camera_info", "sensor_msgs/msg/CameraInfo", info
            for part, (name, its_kind, values) in enumerate([(topic, kind, fields), beside]):
                data = serialise(types[its_kind](header=header, **values), its_kind)
                writer.write(connection(name, its_kind), 5 * 10**9 + 2 * number + part, data)
    return path
