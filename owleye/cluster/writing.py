"""A partitioned table of scores, as a folder of Parquet files or as one file. Neither is left in part."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from owleye import io
from owleye.atomic import PART, OutputError, is_folder_name, replacing_folder
from owleye.cluster.partitioned import Partitioned, apply


def write_scores(columns: Mapping[str, Partitioned], destination: str | os.PathLike[str] | TextIO) -> int:
    names = list(columns)
    table = apply(lambda own: dict(zip(names, own, strict=True)), [*columns.values()])
    filled = [block for block, size in zip(table.blocks, table.length.sizes, strict=True) if size]
    parts = (table.workers.gather([block])[0] for block in filled)
    if not isinstance(destination, str | os.PathLike):
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as whole:  # the cluster may yet fail
            guarded = io.write_scores(parts, whole)
            whole.seek(0)
            shutil.copyfileobj(whole, destination)
        return guarded
    if not is_folder_name(destination):
        return io.write_scores(parts, destination)
    with replacing_folder(destination) as folder:
        files = [str(folder / PART.replace("*", f"{at:05}")) for at in range(len(filled))]
        table.workers.results(_write_part, filled, files)
        if not all(map(os.path.exists, files)):
            raise _unseen(destination)
        for leftover in {*folder.iterdir()} - {*map(Path, files)}:  # of a worker that died while it wrote
            leftover.unlink()
    return 0


def _write_part(columns: Mapping[str, np.ndarray], path: str) -> None:
    if not os.path.isdir(os.path.dirname(path)):
        raise _unseen(Path(path).parents[1])
    io.write_scores(columns, path)


def _unseen(folder: Any) -> OutputError:
    return OutputError(
        f"{folder}: the workers do not share this folder; write one file, such as scores.parquet"
    )
