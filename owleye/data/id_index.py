"""Finds nodes by their ids as text, without a pass over all of them."""

import zlib

import numpy as np


class IdIndex:
    """Sorted checksums take 12 bytes a node, where a dict would take over 100."""

    def __init__(self, ids: np.ndarray) -> None:
        checksums = np.fromiter(map(_checksum, ids.tolist()), np.uint32, len(ids))
        self._ids, self._order = ids, np.argsort(checksums)
        self._checksums = checksums[self._order]

    def find(self, names: list[str]) -> np.ndarray:
        """The index of each, or -1."""
        checksums = np.fromiter(map(_checksum, names), np.uint32, len(names))
        starts, ends = (self._checksums.searchsorted(checksums, side).tolist() for side in ("left", "right"))
        found = (
            next((at for at in self._order[start:end].tolist() if str(self._ids.item(at)) == name), -1)
            for name, start, end in zip(names, starts, ends, strict=True)
        )
        return np.fromiter(found, np.int64, len(names))


def _checksum(name: object) -> int:
    """Unlike `hash`, it is the same in the process that a pickled graph arrives in."""
    return zlib.crc32(str(name).encode(errors="surrogatepass"))
