"""Reads Keras's HDF5 files and `.keras` archives as arrays and JSON. Keras never sees them."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np

from settings import UsageError
from utils.checkpoints.foreign_checkpoint import MAX_BYTES, natural
from utils.system import files

_CONFIG, _WEIGHTS = "config.json", "model.weights.h5"  # The parts of a `.keras` archive.
_MAX_CONFIG_BYTES = 2**24
# What reading raises where a file's contents are not what its format says.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, RuntimeError, ArithmeticError)


@dataclass(frozen=True)
class SavedLayer:
    name: str
    path: str  # Its place in the file.
    weights: list[np.ndarray]
    kind: str = ""  # Its class in lower case, where the path shows it.


@dataclass(frozen=True)
class KerasFile:
    layers: list[SavedLayer]
    config: Any  # The model's description, or None in a file of weights alone.
    by_class: bool  # Paths are made of classes, as in Keras 3's formats, and not of names.
    is_keras_1: bool = False
    backend: str = ""  # Keras 1 did not record it, and it makes no difference in Keras 3.


def find(path: Path) -> Path | None:
    """`path` if it is a Keras file, or the only one in that folder."""
    inside = [path / name for name in sorted(files.names_in(path))] if path.is_dir() else [path]
    found = [x for x in inside if x.is_file() and (x.suffix == ".keras" or h5py.is_hdf5(x))]
    if len(found) > 1:
        names = ", ".join(file.name for file in found)
        raise UsageError(f"--checkpoint: {path} holds several; pick one of {names}")
    return found[0] if found else None


def read(path: Path) -> KerasFile:
    try:
        if not h5py.is_hdf5(path):
            return _read_archive(path)
        with path.open("rb") as raw:
            file = _read_hdf5(raw, path)
        if path.name == _WEIGHTS and (config := path.with_name(_CONFIG)).is_file():  # Unzipped.
            _check_size(config.stat().st_size, _MAX_CONFIG_BYTES, config)
            described = json.loads(config.read_bytes())
            return replace(file, config=described) if "class_name" in described else file
        return file
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, *MALFORMED) as error:
        raise UsageError(f"--checkpoint: {path} is damaged or incomplete") from error


def stem(name: str) -> str:
    """`leaky_re_lu_2` gives `leakyrelu`, the class that Keras made this name from."""
    return re.sub(r"_\d+$|_", "", name.lower())


def _read_archive(path: Path) -> KerasFile:
    with zipfile.ZipFile(path) as archive:

        def unpacked(name: str, limit: int) -> bytes:
            member = archive.getinfo(name)
            _check_size(member.file_size, limit, path / name)
            # The other methods unpack all that they are given, whatever size the archive states.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise UsageError(f"--checkpoint: {path / name} is not compressed as Keras does it")
            with archive.open(member) as stream:
                return stream.read(member.file_size)

        config = json.loads(unpacked(_CONFIG, _MAX_CONFIG_BYTES))
        return replace(_read_hdf5(io.BytesIO(unpacked(_WEIGHTS, MAX_BYTES)), path), config=config)


def _read_hdf5(raw: IO[bytes], path: Path) -> KerasFile:
    with h5py.File(raw) as file:
        paths = _checked_paths(file, path)
        group = file.get("model_weights", file)
        if names := _listed(group, "layer_names"):
            about = dict(group.attrs) | dict(file.attrs)
            return KerasFile(
                [layer for name in names for layer in _by_name(group[name], name)],
                json.loads(_text(about.get("model_config", "null"))),
                by_class=False,
                is_keras_1=_text(about.get("keras_version", "1")).startswith("1"),
                backend=_text(about.get("backend", "")),
            )
        if layers := list(_by_class(file, paths)):
            return KerasFile(layers, None, by_class=True)
    raise UsageError(f"--checkpoint: {path} is not a Keras file")


def _checked_paths(file: h5py.File, path: Path) -> list[str]:
    """HDF5 can point into other files of this machine, and can unpack to any size."""
    links: dict[str, object] = {}
    file.visititems_links(lambda name, link: links.update({name: link}))
    size = 0
    for name, link in links.items():
        item = file[name] if isinstance(link, h5py.HardLink) else None
        if item is None or (isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)):
            raise UsageError(f"--checkpoint: {path} holds a link in place of {name}")
        size += getattr(item, "nbytes", 0)
    _check_size(size, MAX_BYTES, path)
    return list(links)


def _check_size(size: int, limit: int, path: Path) -> None:
    if size > limit:
        raise UsageError(f"--checkpoint: {path} is larger than the limit of {limit >> 20} MiB")


def _by_name(group: h5py.Group, layer: str) -> Iterator[SavedLayer]:
    """A layer that is itself a model yields each of its own layers."""
    by_layer: dict[str, list[np.ndarray]] = {}
    for name in _listed(group, "weight_names"):
        parts = name.split("/")
        inner = parts[-2] if parts[1:] else re.sub(r"_([Wb]|gamma|beta|running_.+)(:0)?$", "", name)
        by_layer.setdefault(inner, []).append(np.asarray(group[name]))
    for inner, weights in (by_layer or {layer: []}).items():
        yield SavedLayer(inner if len(by_layer) > 1 else layer, f"{layer}/{inner}", weights)


def _by_class(file: h5py.File, paths: list[str]) -> Iterator[SavedLayer]:
    """A model's second dense layer has its weights in `layers/dense_1/vars`, under 0 and 1."""
    for saved in sorted(paths, key=natural):
        # Keras 2.13 had another name for the list of layers, and used Windows's separator there.
        path = saved.replace("\\", "/").replace("_layer_checkpoint_dependencies", "layers")
        *parents, last = path.split("/")
        if last == "vars" and parents and not re.search("optimizer|metric|loss|seed_gen", path):
            group = file[saved]
            weights = [np.asarray(group[key]) for key in sorted(group, key=natural)]
            name = _text(group.attrs.get("name", "/".join(parents)))
            kind = stem(parents[-1]) if parents[-2:-1] == ["layers"] else ""
            yield SavedLayer(name, "/".join(parents), weights, kind)


def _listed(group: h5py.Group, key: str) -> list[str]:
    return list(dict.fromkeys(_text(name) for name in group.attrs.get(key, [])))


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
