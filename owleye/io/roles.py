"""The columns, or keys, that the user named."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Roles:
    source: str | None = None
    targets: tuple[str, ...] = ()
    types: tuple[str, ...] = ()  # of the nodes in the source column and in each target column
    time: str | None = None
    values: tuple[str, ...] = ()
    id: str | None = None
    label: str | None = None
    ignore: tuple[str, ...] = ()
