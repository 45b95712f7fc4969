"""Fetches a public data set."""

import hashlib
import http.client
import urllib.error
import urllib.request
from pathlib import Path

from db.files import data_dir
from engine.errors import InputError
from engine.workflows.progress import Progress

MSD_URL = "https://msd-for-monai.s3-us-west-2.amazonaws.com/Task01_BrainTumour.tar"
MSD_MD5 = "240a19d752f0d9e9101544901065d872"
MSD_TERMS = (
    "Medical Segmentation Decathlon, Task01 (Antonelli et al. 2022), from BraTS (Menze et al. 2015, "
    "Bakas et al. 2017), under CC BY-SA 4.0."
)
_CHUNK_BYTES = 1 << 20
_RANGE_NOT_SATISFIABLE = 416


def download(url: str, md5: str, progress: Progress) -> Path:
    """Fetches the file into the home. A download that was cut off goes on where it stopped."""
    if not url.startswith(("https://", "http://")) or len(md5) != 32 or not md5.isalnum():
        raise InputError("Give an http or https address, and an MD5 of 32 hexadecimal digits.")
    path = data_dir("downloads") / f"{md5.lower()}.tar"
    path.touch()
    try:
        _fetch_rest(url, path, progress)
    except (urllib.error.URLError, http.client.HTTPException, TimeoutError, ConnectionError) as error:
        if getattr(error, "code", None) != _RANGE_NOT_SATISFIABLE:  # which means that it is all here
            raise InputError(
                f"{url} could not be fetched: {error}. Run this again to go on from where it stopped."
            ) from error
    progress(1, "Checking the download")
    with path.open("rb") as file:
        found = hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    if found != md5.lower():
        path.unlink()
        raise InputError(f"The download has the MD5 {found}, not {md5}, and was removed. Run this again.")
    return path


def _fetch_rest(url: str, path: Path, progress: Progress) -> None:
    received = path.stat().st_size
    request = urllib.request.Request(url, headers={"Range": f"bytes={received}-"} if received else {})
    with urllib.request.urlopen(request, timeout=60) as response:
        if response.status != http.HTTPStatus.PARTIAL_CONTENT:  # the server starts from the beginning
            received = 0
        total = received + (response.length or 0)
        with path.open("ab" if received else "wb") as file:
            while chunk := response.read(_CHUNK_BYTES):
                received += file.write(chunk)
                message = f"Downloading: {received / 1e9:.2f} of {total / 1e9:.2f} GB"
                progress(received / max(total, received), message)
    if received < total:
        raise ConnectionError(f"the connection ended after {received:,} of {total:,} bytes")
