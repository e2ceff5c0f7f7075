"""Finished runs and trained models on disk, each under a hash of all that went into it."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from owleye import OwlEye
from owleye.atomic import replacing

Measured = dict[str, float]


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        for part in "runs", "models":
            (path / part).mkdir(parents=True, exist_ok=True)

    def run(self, inputs: Any, measure: Callable[[], Measured]) -> Measured:
        """What `measure` gives. It is called only if no run with these `inputs` has finished."""
        path = self.path / "runs" / f"{_key(inputs)}.json"
        if not path.exists():
            _write(path, inputs, measure())
        return _read(path)

    def model(self, inputs: Any, train: Callable[[], OwlEye]) -> tuple[OwlEye, Measured]:
        """The detector that `train` gives, and the time that it took."""
        path = self.path / "models" / f"{_key(inputs)}.safetensors"
        record = path.with_suffix(".json")
        if not (path.exists() and record.exists()):
            clock = Clock()
            detector = train()
            taken = clock.read()
            detector.save(path)
            _write(record, inputs, taken)
        return OwlEye.load(path), _read(record)


class Clock:
    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def read(self) -> Measured:
        return {"seconds": time.perf_counter() - self._wall, "cpu_seconds": time.process_time() - self._cpu}


def _plain(record: Any) -> dict[str, Any]:
    """A dataclass for JSON: its type, and the fields that tell it from another."""
    compared = {field.name: getattr(record, field.name) for field in fields(record) if field.compare}
    return {type(record).__name__: compared}


def _key(inputs: Any) -> str:
    return hashlib.sha256(json.dumps(inputs, default=_plain, sort_keys=True).encode()).hexdigest()[:24]


def _write(path: Path, inputs: Any, measured: Measured) -> None:
    with replacing(path) as temporary:
        temporary.write_text(json.dumps({"measured": measured, "inputs": inputs}, default=_plain))


def _read(path: Path) -> Measured:
    try:
        return json.loads(path.read_text())["measured"]
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path}: is damaged; delete it to repeat that run") from error
