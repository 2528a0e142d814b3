"""Saving networks. The spec decides which files there are."""

from pathlib import Path
from tempfile import TemporaryDirectory

from safetensors.torch import save_file
from torch import Tensor

from glassdepth.checkpoints.card import Card, head_file, write_card
from glassdepth.errors import naming_errors
from glassdepth.files.atomic import write_json
from glassdepth.network.base import Network
from glassdepth.network.depth_anything import StagedNetwork
from glassdepth.network.lora import lora_weights, without_lora
from glassdepth.network.spec import EncoderSpec

WHOLE_FILE = "model.safetensors"
DECODER_FILE = "head.safetensors"
BLOCKS_FILE = "blocks.safetensors"
ADAPTER_FILE = "adapter.safetensors"
READER_FILE = "reader.safetensors"
LORA_FILE = "lora.safetensors"


def changed_files(encoder: EncoderSpec) -> list[str]:
    """What is laid over the origin's weights."""
    return [DECODER_FILE, *([BLOCKS_FILE] if encoder.tuned_blocks else [])] if encoder.origin else []


def save_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    with naming_errors(path):
        save_file({key: value.detach().cpu().contiguous() for key, value in tensors.items()}, path)


def _save_as_published(network: Network, tensors: dict[str, Tensor], path: Path) -> None:
    """transformers translates its layers' names to those of the published files, which no release of it changes."""
    with naming_errors(path), TemporaryDirectory(dir=path.parent) as scratch:
        network.depth.save_pretrained(scratch, state_dict={key: value.contiguous() for key, value in tensors.items()})
        Path(scratch, WHOLE_FILE).rename(path)


def save_network(network: Network, card: Card, folder: Path) -> None:
    """Weights that the encoder's origin has are left out."""
    spec, state = network.spec, without_lora(network.depth.state_dict())
    write_card(folder, card, spec)
    if spec.encoder.origin:
        decoder = {key: value for key, value in state.items() if not key.startswith("backbone.")}
        save_tensors(decoder, folder / DECODER_FILE)
        if count := spec.encoder.tuned_blocks:
            layers = range(network.encoder.config.num_hidden_layers)[-count:]
            tuned = tuple(f"backbone.encoder.layer.{layer}." for layer in layers)
            blocks = {key: value for key, value in state.items() if key.startswith(tuned)}
            _save_as_published(network, blocks, folder / BLOCKS_FILE)
    else:
        _save_as_published(network, state, folder / WHOLE_FILE)
    # Without these two, transformers refuses a folder of which it would load only a part.
    if spec.loads_in_transformers:
        network.depth.config.save_pretrained(folder)
        write_json(folder / "preprocessor_config.json", spec.preprocessing.to_transformers())
    if isinstance(network, StagedNetwork):
        if network.adapter:
            save_tensors(network.adapter.state_dict(), folder / ADAPTER_FILE)
        if network.reader:
            save_tensors(network.reader.state_dict(), folder / READER_FILE)
        for name, head in network.heads.items():
            save_tensors(head.state_dict(), folder / head_file(name))
        if spec.encoder.lora_rank:
            save_tensors(lora_weights(network.encoder), folder / LORA_FILE)
