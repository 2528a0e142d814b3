"""Reading single members of Hypersim's zips over HTTP. Whole, they are 1.9 TB."""

import zipfile
from collections.abc import Callable
from pathlib import Path

import remotezip
import requests
import tenacity
import urllib3

from glassdepth.errors import GlassdepthError, first_line
from glassdepth.files.atomic import atomic_path
from glassdepth.notices import announce

SCENES_URL = "https://docs-assets.developer.apple.com/ml-research/datasets/hypersim/v1/scenes"
_TIMEOUT_S = 60
_ATTEMPTS = 6
# A connection that drops inside a member surfaces as any of these, according to where it drops.
_TRANSIENT = (
    remotezip.RemoteZipError,
    requests.RequestException,
    urllib3.exceptions.HTTPError,
    zipfile.BadZipFile,
    EOFError,
)


def _retrying[T](action: Callable[[], T], url: str, instead: str) -> T:
    again = tenacity.retry_if_exception_type(_TRANSIENT) & tenacity.retry_if_not_exception_type(
        remotezip.RangeNotSupported
    )
    attempts = tenacity.Retrying(
        retry=again, stop=tenacity.stop_after_attempt(_ATTEMPTS), wait=tenacity.wait_exponential(0.25), reraise=True
    )
    try:
        return attempts(action)
    except _TRANSIENT as error:
        raise GlassdepthError(f"could not download {url} ({first_line(error)}); {instead}") from error


def download(url: str, path: Path) -> None:
    def get() -> bytes:
        response = requests.get(url, timeout=_TIMEOUT_S)
        response.raise_for_status()
        return response.content

    announce(f"Downloading {url}")
    content = _retrying(get, url, "give a clone of apple/ml-hypersim with --metadata")
    with atomic_path(path) as partial:
        partial.write_bytes(content)


class RemoteScene:
    """A scene's zip, reopened after any failure. Each member's checksum is verified."""

    def __init__(self, url: str) -> None:
        self._url, self._session = url, requests.Session()
        self._archive: zipfile.ZipFile | None = None

    def _attempt[T](self, action: Callable[[zipfile.ZipFile], T]) -> T:
        def once() -> T:
            archive, self._archive = self._archive, None
            archive = archive or remotezip.RemoteZip(
                self._url, session=self._session, support_suffix_range=False, timeout=_TIMEOUT_S
            )
            result, self._archive = action(archive), archive
            return result

        return _retrying(once, self._url, "run the command again to resume, or give a local copy with --source")

    def sizes(self) -> dict[str, int]:
        return self._attempt(lambda archive: {info.filename: info.compress_size for info in archive.infolist()})

    def read(self, member: str) -> bytes:
        """A member that is missing is no failure of the connection, and must not cost the index again."""
        content = self._attempt(lambda archive: archive.read(member) if member in archive.NameToInfo else None)
        if content is None:
            raise KeyError(member)
        return content
