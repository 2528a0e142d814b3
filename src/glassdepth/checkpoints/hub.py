"""Files from the Hugging Face hub: from the local cache if they are there, so that no host is contacted twice."""

import json
import os
from contextlib import suppress
from pathlib import Path

from glassdepth.errors import GlassdepthError, first_line, naming_errors
from glassdepth.files.cache import folder_identity
from glassdepth.network.spec import EncoderSpec
from glassdepth.notices import announce

PINNED_REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "stabilityai/sd-vae-ft-mse": "31f26fdeee1355a5c34592e401dd41e45d25a493",
}
LICENCES = dict.fromkeys(
    ("Intel/dpt-large", *(f"facebook/dinov2-{size}" for size in ("small", "base", "large"))), "Apache-2.0"
)
_ENCODERS_BY_WIDTH = {384: "facebook/dinov2-small", 768: "facebook/dinov2-base", 1024: "facebook/dinov2-large"}
_WEIGHTS = ("*.safetensors", "depth_anything*.pth")


def _has_weights(folder: Path) -> bool:
    """An interrupted download leaves a snapshot that holds only some of the files."""
    return any(folder.glob(_WEIGHTS[1])) or (any(folder.glob(_WEIGHTS[0])) and (folder / "config.json").exists())


def fetch(repository: str, revision: str | None = None, instead: str = "give the path of a local copy") -> Path:
    """The folder of a repository's settings and weights. A local folder is returned as it is."""
    if Path(repository).is_dir():
        return Path(repository)
    from huggingface_hub import snapshot_download

    def snapshot(offline: bool) -> Path:
        pinned = revision or PINNED_REVISIONS.get(repository)
        wanted = ["*.json", *_WEIGHTS]
        return Path(snapshot_download(repository, revision=pinned, allow_patterns=wanted, local_files_only=offline))

    with suppress(OSError, ValueError):
        if _has_weights(folder := snapshot(offline=True)):
            return folder
    announce(f"Downloading {repository} from huggingface.co (once)")
    try:
        folder = snapshot(offline=False)
    except Exception as error:  # The client raises its own, its transport's and the system's exceptions.
        cause = first_line(error.__cause__ or error)
        raise GlassdepthError(f"could not download {repository} ({cause}); {instead}") from error
    if not _has_weights(folder):
        raise GlassdepthError(f"could not get safetensors weights from {repository}; {instead}")
    return folder


def published_encoder(repository: str) -> EncoderSpec:
    """A local folder by its full path, or a repository at the revision that we pin or have fetched."""
    if Path(repository).is_dir():
        return EncoderSpec(str(Path(repository).resolve()))
    return EncoderSpec(
        repository, PINNED_REVISIONS.get(repository) or (None if _local_copy(repository) else fetch(repository).name)
    )


def _local_copy(origin: str) -> Path | None:
    """GLASSDEPTH_ENCODER stands only for the published encoder of its own size."""
    if Path(origin).is_absolute():
        if not Path(origin).is_dir():
            raise GlassdepthError(f"its encoder was in {origin}, which is gone; put it back")
        return Path(origin)
    if not (given := os.environ.get("GLASSDEPTH_ENCODER")):
        return None
    with naming_errors("GLASSDEPTH_ENCODER"):
        config = json.loads(Path(given, "config.json").read_bytes())
        return (
            Path(given)
            if config["model_type"] == "dinov2" and _ENCODERS_BY_WIDTH.get(config["hidden_size"]) == origin
            else None
        )


def encoder_folder(encoder: EncoderSpec) -> Path:
    instead = "download it another way and name its folder in GLASSDEPTH_ENCODER"
    return _local_copy(str(encoder.origin)) or fetch(str(encoder.origin), encoder.revision, instead)


def encoder_identity(encoder: EncoderSpec) -> object:
    """For cache keys. A repository's revision names its weights, so the hub's client need not be imported."""
    copy = encoder.origin and _local_copy(encoder.origin)
    return folder_identity(copy) if copy else (encoder.origin, encoder.revision)
