"""Reads the HDF5 files of Keras 1 and 2 as arrays and JSON. Keras itself never sees them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from settings import UsageError
from utils.checkpoints.foreign_checkpoint import MAX_BYTES
from utils.system import files


@dataclass(frozen=True)
class KerasLayer:
    name: str
    kind: str  # Its class in lower case; in a file of weights alone, its name's stem.
    config: dict[str, Any]  # Empty in a file of weights alone.
    weights: list[np.ndarray]
    inputs: list[str]  # The layers that feed it, where the file says.


@dataclass(frozen=True)
class KerasFile:
    layers: list[KerasLayer]
    version: str
    backend: str  # Keras 1 did not record it.


def find(path: Path) -> Path | None:
    """`path` if it is an HDF5 file, or the only one in that folder."""
    inside = [path / name for name in sorted(files.names_in(path))] if path.is_dir() else [path]
    found = [file for file in inside if file.is_file() and h5py.is_hdf5(file)]
    if len(found) > 1:
        names = ", ".join(file.name for file in found)
        raise UsageError(f"--checkpoint: {path} holds several; pick one of {names}")
    return found[0] if found else None


def read(path: Path) -> KerasFile:
    try:
        with path.open("rb") as raw, h5py.File(raw) as file:
            _check_self_contained(file, path)
            group = file.get("model_weights", file)
            if not (names := _listed(group, "layer_names")):
                raise UsageError(f"--checkpoint: {path} is not a file of Keras 1 or 2")
            weights = dict(pair for name in names for pair in _weights(group[name], name))
            about = dict(group.attrs) | dict(file.attrs)
        if "model_config" in about:
            layers = list(_described(json.loads(_text(about["model_config"])), weights))
        else:
            stems = {name: re.sub(r"_\d+$|_", "", name.lower()) for name in weights}
            layers = [KerasLayer(name, stems[name], {}, x, []) for name, x in weights.items()]
        version, backend = about.get("keras_version", "1"), about.get("backend", "")
        return KerasFile(layers, _text(version), _text(backend))
    except (OSError, KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise UsageError(f"--checkpoint: {path} is damaged or incomplete") from error


def _check_self_contained(file: h5py.File, path: Path) -> None:
    """HDF5 can point into other files of this machine, and can unpack to any size."""
    sizes = []

    def check(name: str, link: object) -> None:
        item = file[name] if isinstance(link, h5py.HardLink) else None
        if item is None or (isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)):
            raise UsageError(f"--checkpoint: {path} holds a link in place of {name}")
        sizes.append(getattr(item, "nbytes", 0))

    links: dict[str, object] = {}
    file.visititems_links(lambda name, link: links.update({name: link}))
    for name, link in links.items():
        check(name, link)
    if sum(sizes) > MAX_BYTES:
        raise UsageError(f"--checkpoint: {path} is larger than the limit of 2 GiB")


def _weights(group: h5py.Group, layer: str) -> Iterator[tuple[str, list[np.ndarray]]]:
    """A layer that is itself a model yields each of its own layers."""
    by_layer: dict[str, list[np.ndarray]] = {}
    for name in _listed(group, "weight_names"):
        inner = name.split("/")[-2] if "/" in name else re.sub(r"_[Wb](:0)?$", "", name)
        by_layer.setdefault(inner, []).append(np.asarray(group[name]))
    if len(by_layer) > 1 and all(arrays[0].ndim > 1 for arrays in by_layer.values()):
        yield from by_layer.items()
    else:
        yield layer, [array for arrays in by_layer.values() for array in arrays]


def _described(model: Any, weights: dict[str, list[np.ndarray]]) -> Iterator[KerasLayer]:
    listed = model["config"] if isinstance(model["config"], list) else model["config"]["layers"]
    previous: list[str] = []
    for layer in listed:
        config = layer["config"]
        if isinstance(config, list) or "layers" in config:
            yield from (inner := list(_described(layer, weights)))
            previous = [inner[-1].name]
            continue
        name, nodes = config["name"], json.dumps(layer.get("inbound_nodes", []))
        inputs = re.findall(r'\["([^"]+)", \d', nodes) or previous
        yield KerasLayer(name, layer["class_name"].lower(), config, weights.get(name, []), inputs)
        previous = [name]


def _listed(group: h5py.Group, key: str) -> list[str]:
    return [_text(name) for name in group.attrs.get(key, [])]


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
