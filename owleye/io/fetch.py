"""Download the public benchmark graphs, once, and verify them."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import pooch

from owleye.atomic import replacing
from owleye.progress import working

# The copies that come with ARC (Liu et al. 2024), at a fixed commit.
SOURCE = "https://github.com/yixinliu233/ARC/raw/1f51c6e93e418ff8ee8c4c341ef9411ffae32862/dataset/"
_TIMEOUT = 30  # seconds of silence


class FetchError(ValueError):
    """A graph could not be downloaded, or is not the published file."""


@dataclass(frozen=True)
class Published:
    file: str
    checksum: str  # "sha256:..." or, where that is not known, "git:" and the git blob id

    def matches(self, path: Path) -> bool:
        kind, expected = self.checksum.split(":")
        digest = hashlib.sha256() if kind == "sha256" else hashlib.sha1(b"blob %d\0" % path.stat().st_size)
        with open(path, "rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
        return digest.hexdigest() == expected


GRAPHS = {
    Path(file).stem.lower(): Published(file, checksum)
    for file, checksum in {
        "cora.mat": "sha256:1f67271a4355d88efbc11fb4d67419c2e83f8f0f8bc5c5703d4cedb8f2fcca37",
        "citeseer.mat": "sha256:9a5dd61bb1840f0ec448b24bd9bfce44a5a922f5dc9060846221b36c02f41a2e",
        "pubmed.mat": "sha256:630b73bbe79261d13ec71cede9b71c124da5be39d48817f829fe6ae4102b51e3",
        "Facebook.mat": "sha256:606d8cce2f9a9d2829244f5691d1abf0c3a5e0f28a2ade25a7ca7df304184163",
        "Amazon.mat": "sha256:6677b4f17f594c4169df3717fc9da9c6b06d1dfcc28e5f0d42beedf4c7843dd3",
        "YelpChi.mat": "sha256:61eae7fd894b54840eb7038d52bbf9e3802704ccd16a74526dd2fff3cbff72ca",
        "BlogCatalog.mat": "sha256:65a532eee6903842d684772847f3771a4f16225841ca891af7f3f8b72e68ce5a",
        "Flickr.mat": "sha256:350986debdbf452359a5edf510649188341de3d0bbaa17e3362e5643d256c88f",
        "ACM.mat": "git:fb9d065eb4b79dcf3689d461c3b17174cf39ece8",
        "Reddit.mat": "git:dab1d34a6a3afcd917b167e4f5e21c44535c7949",
        "weibo.mat": "git:9485c43fc34561fd2ff1cd795268bd241f8195da",
        "questions.mat": "git:af96b9f04ddd76999628b55624724066f5f8abab",
        "tolokers.mat": "git:85f0436e08b8d88b2f471afd9b5b490b4599e5be",
    }.items()
}
NAMES = tuple(sorted(GRAPHS))


def cache_folder() -> Path:
    """$OWLEYE_CACHE, else the user's cache folder."""
    return Path(os.environ.get("OWLEYE_CACHE") or pooch.os_cache("owleye"))


def fetch(name: str, folder: str | os.PathLike[str] | None = None, *, source: str | None = None) -> Path:
    """The path of a benchmark graph in `folder` (default: `cache_folder()`), downloaded if it is not there.

    `source`, else $OWLEYE_MIRROR, is the address of another copy of the files. The checksums stay the same.
    """
    key = name.lower().removesuffix(".mat")
    if key not in GRAPHS:
        raise FetchError(f"no public graph is named {name!r}; the names are {', '.join(NAMES)}")
    published = GRAPHS[key]
    path = (cache_folder() if folder is None else Path(folder)) / f"{key}.mat"
    try:
        if path.is_file() and published.matches(path):
            return path
        if folder is not None and path.exists():  # outside the cache, it may be the user's own file
            raise FetchError(f"{path}: exists and is not the published file; move it away first")
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FetchError(f"{path}: {error.strerror or error}") from error
    url = f"{(source or os.environ.get('OWLEYE_MIRROR') or SOURCE).rstrip('/')}/{published.file}"
    with replacing(path) as temporary:
        try:
            with working(f"Downloading {published.file}"):
                pooch.HTTPDownloader(timeout=_TIMEOUT)(url, temporary, None)
        except OSError as error:
            cause = getattr(getattr(error, "response", None), "status_code", type(error).__name__)
            raise FetchError(f"{url}: could not be downloaded ({cause})") from error
        if not published.matches(temporary):
            raise FetchError(f"{url}: its checksum is not that of the published file, so it was not kept")
    return path
