"""Refuse work that cannot fit in memory before it starts."""

from collections.abc import Iterator
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_TRIFLE = 1 << 24  # bytes; not worth asking the system about


class TooLargeError(ValueError):
    """The job needs more memory than this process can have."""


def require(size: float, what: str) -> None:
    """Raise `TooLargeError` unless `size` more bytes can be held. `what` is the subject of the message."""
    if size > _TRIFLE and size > (free := available()):
        raise TooLargeError(
            f"{what} would need about {_spell(size)} of memory, and {_spell(free)} is available"
        )


def available() -> int:
    """Bytes that this process can still take, under the machine's, its cgroups' and its own limits."""
    return max(0, min(psutil.virtual_memory().available, *_cgroup_room(), _address_room()))


def _address_room() -> int:
    process = psutil.Process()
    limit = process.rlimit(psutil.RLIMIT_AS)[0] if hasattr(process, "rlimit") else -1
    return int(limit - process.memory_info().vms) if limit >= 0 else 1 << 63


def _cgroup_room() -> Iterator[int]:
    for line in _text(_MEMBERSHIP).splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:  # cgroup v2
            root, limit_file, usage_file, cache = _CGROUPS, "max", "current", ""
        elif "memory" in controllers.split(","):
            root, limit_file, usage_file = _CGROUPS / "memory", "limit_in_bytes", "usage_in_bytes"
            cache = "total_"
        else:
            continue
        own = Path(group.lstrip("/"))
        for folder in (root / level for level in (own, *own.parents)):
            limit = _text(folder / f"memory.{limit_file}").strip()
            if limit.isdigit():
                stat = dict(row.split() for row in _text(folder / "memory.stat").splitlines())
                # Cached file pages count as used, but the kernel gives them back on demand.
                cached = sum(int(stat.get(f"{cache}{age}_file", 0)) for age in ("active", "inactive"))
                yield int(limit) - int(_text(folder / f"memory.{usage_file}") or 0) + cached


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _spell(size: float) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9)):
        if size >= scale:
            return f"{size / scale:,.1f} {unit}"
    return f"{size / 1e6:.0f} MB"
