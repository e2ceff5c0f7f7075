"""Numbers, durations and counts as a reason writes them."""

from collections.abc import Iterable

import numpy as np

NAMED_NODES = 3
_UNITS = (("second", 1), ("minute", 60), ("hour", 3600), ("day", 86_400))


def plural(count: int, noun: str) -> str:
    if count != 1 and noun.endswith(("ss", "x", "ch", "sh")):
        noun += "es"
    elif count != 1 and not noun.endswith("s"):
        noun += "s"
    return f"{count:,} {noun}"


def listing(names: Iterable[str]) -> str:
    """The first few in alphabetical order, and how many more there are."""
    names = sorted(names)
    more = f" and {len(names) - NAMED_NODES:,} more" if len(names) > NAMED_NODES else ""
    return ", ".join(names[:NAMED_NODES]) + more


def percent(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{share:.1%}"


def share(value: float) -> str:
    """Whole percent, but 0% and 100% only for none and all."""
    return "over 99%" if 0.99 < value < 1 else "under 1%" if 0 < value < 0.01 else f"{value:.0%}"


def number(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if 10**digits <= abs(value) * 10 < 1e16 else f"{value:.{digits}g}"


def pair(one: float, other: float) -> list[str]:
    """Two numbers, with as many digits as it takes to tell them apart."""
    for digits in range(3, 10):
        texts = [number(one, digits), number(other, digits)]
        if texts[0] != texts[1]:
            break
    return texts


def span(values: np.ndarray) -> str:
    low, high = number(values.min()), number(values.max())
    return low if low == high else f"{low} to {high}"


def seconds_in_unit(times: np.ndarray) -> float | None:
    """Numbers that are dates from 1973 to 2286, in seconds or a fraction of one, are taken to be so."""
    middle = float(np.nanmedian(times))
    return next((1 / scale for scale in (1, 1e3, 1e6, 1e9) if 1e8 <= middle / scale < 1e10), None)


def within(length: float, seconds: float | None) -> str:
    """Rounded up, so that it stays true."""
    if length == 0:
        return "at the same time"
    if seconds is None:
        step = 10.0 ** (np.floor(np.log10(length)) - 2)
        rounded = np.ceil(length / step - 1e-6) * step
        return f"within {number(rounded)} time unit{'s' * int(rounded != 1)}"
    name, size = next((unit for unit in _UNITS[::-1] if length * seconds >= 2 * unit[1]), _UNITS[0])
    return f"within {plural(int(np.ceil(length * seconds / size)), name)}"
