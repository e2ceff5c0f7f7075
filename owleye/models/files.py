"""Model files: one safetensors file, with the settings, a format version and a checksum in its metadata."""

import hashlib
import json
import os
from dataclasses import asdict, replace
from pathlib import Path

import torch
from filelock import SoftFileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from owleye.atomic import OutputError, check_output, is_stream, replacing
from owleye.models.config import Config
from owleye.models.constants import Constants, UnknownStatisticError
from owleye.models.dictionary import CaseColumns, Dictionary, LogSummary
from owleye.models.migration import from_format_1
from owleye.models.model import Model, Source, new_network

FORMAT = 2
LOCK_SECONDS = 30
SHIPPED = Path(__file__).parents[1] / "weights" / "default.safetensors"


class ModelFileError(ValueError):
    """The file is not a whole OwlEye model that this release can read."""


class ModelChangedError(OutputError):
    """Saving would undo what somebody else has saved in the meantime."""


def write_model(model: Model, path: str | os.PathLike[str]) -> Source | None:
    """Returns the model's source as it is afterwards. That file is replaced only if it is as it was read."""
    source = model.source
    if source is None or source.path != os.path.realpath(path):
        _write(model, path)
        return source
    check_output(path)
    try:
        with SoftFileLock(f"{source.path}.lock", timeout=LOCK_SECONDS):
            if _saved_checksum(path) not in (None, source.checksum):
                raise ModelChangedError(
                    f"{path}: was changed by somebody else in the meantime; load it and repeat the edit, "
                    "or save to another file"
                )
            return Source(source.path, _write(model, path))
    except Timeout as error:
        raise OutputError(
            f"{path}: is being saved by another program; if not, delete {error.lock_file}"
        ) from error


def source_of(path: str | os.PathLike[str]) -> Source | None:
    """A file as it is now, though it may not exist yet. None for a pipe or a device."""
    return None if is_stream(Path(path)) else Source(os.path.realpath(path), _saved_checksum(path) or "")


def _saved_checksum(path: str | os.PathLike[str]) -> str | None:
    try:
        with safe_open(path, "pt") as file:
            return (file.metadata() or {}).get("checksum")
    except (SafetensorError, OSError):
        return None


def _write(model: Model, path: str | os.PathLike[str]) -> str:
    """Returns the checksum."""
    tensors = {f"network.{name}": tensor for name, tensor in model.network.state_dict().items()}
    tensors["losses"] = torch.tensor(model.losses, dtype=torch.float32)
    entries = []
    for at, dictionary in enumerate(model.dictionaries):
        cases, halved = dictionary.cases, dictionary.rows.half()
        parts = {
            "rows": halved
            if torch.equal(halved.float().nan_to_num(), dictionary.rows.nan_to_num())
            else dictionary.rows,
            "labels": dictionary.labels,
            "channels": dictionary.channels,
            "values": cases and cases.values,
            "quantiles": cases and cases.quantiles,
        }
        tensors |= {f"dictionary.{at}.{name}": part for name, part in parts.items() if part is not None}
        entries.append(
            {
                "name": dictionary.name,
                "nodes": dictionary.nodes,
                "kind": dictionary.kind,
                "columns": cases and cases.names,
                "log": cases and cases.log and asdict(cases.log),
                "type": dictionary.node_type,
                "has_ids": dictionary.has_ids,
            }
        )
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    metadata = {
        "format_version": str(FORMAT),
        "config": json.dumps(asdict(model.network.config)),
        "constants": json.dumps(model.network.constants and asdict(model.network.constants)),
        "seed": str(model.seed),
        "dictionaries": json.dumps(entries),
    }
    checksum = _checksum(tensors, metadata)
    with replacing(path) as temporary:
        temporary.write_bytes(save(tensors, metadata | {"checksum": checksum}))
    return checksum


def read_model(path: str | os.PathLike[str]) -> Model:
    if not Path(path).is_file():
        raise ModelFileError(f"{path}: {'is not a model file' if Path(path).exists() else 'no such file'}")
    try:
        with safe_open(path, "pt") as file:
            metadata = dict(file.metadata() or {})
            if not {"format_version", "checksum"} <= set(metadata):
                raise ModelFileError(f"{path}: is not an OwlEye model, or is damaged")
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, OSError) as error:
        raise ModelFileError(f"{path}: is not an OwlEye model, or is damaged ({error})") from error
    version = metadata["format_version"]
    if version not in map(str, range(1, FORMAT + 1)):
        raise ModelFileError(
            f"{path}: has model format {version!r}, and this release reads up to {FORMAT}; upgrade OwlEye"
        )
    if (checksum := metadata.pop("checksum")) != _checksum(tensors, metadata):
        raise ModelFileError(f"{path}: is damaged (its checksum does not match)")
    try:
        if version == "1":
            from_format_1(tensors, metadata)
        return replace(_assemble(tensors, metadata), source=Source(os.path.realpath(path), checksum))
    except UnknownStatisticError as error:
        raise ModelFileError(f"{path}: {error}") from error
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise ModelFileError(f"{path}: does not hold a whole OwlEye model ({error!r})") from error


def _assemble(tensors: dict[str, torch.Tensor], metadata: dict[str, str]) -> Model:
    def under(prefix: str) -> dict[str, torch.Tensor]:
        return {
            name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)
        }

    constants = json.loads(metadata["constants"])
    network = new_network(
        Config(**json.loads(metadata["config"])), constants and Constants.from_json(constants)
    )
    network.load_state_dict(under("network."))
    dictionaries = []
    for at, entry in enumerate(json.loads(metadata["dictionaries"])):
        parts, columns = under(f"dictionary.{at}."), entry["columns"]
        log, cases = entry["log"] and LogSummary(**entry["log"]), None
        if columns is not None:
            cases = CaseColumns(tuple(columns), parts["values"], parts["quantiles"], log)
        patterns = parts["rows"].float(), parts["labels"], tuple(entry["nodes"]), parts.get("channels")
        origin = entry["kind"], cases, entry["type"], entry["has_ids"]
        dictionaries.append(Dictionary(entry["name"], *patterns, *origin))
    return Model(network, tuple(dictionaries), int(metadata["seed"]), tuple(tensors["losses"].tolist()))


def _checksum(tensors: dict[str, torch.Tensor], metadata: dict[str, str]) -> str:
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.reshape(-1).view(torch.uint8).numpy().tobytes() if tensor.numel() else b"")
    return digest.hexdigest()
