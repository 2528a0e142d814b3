"""Files from the Hugging Face hub: from the local cache if they are there, so that no host is contacted twice."""

from contextlib import suppress
from pathlib import Path

from glassdepth.errors import GlassdepthError, first_line
from glassdepth.notices import announce

PINNED_REVISIONS = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "facebook/dinov2-base": "f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    "stabilityai/sd-vae-ft-mse": "31f26fdeee1355a5c34592e401dd41e45d25a493",
}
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
