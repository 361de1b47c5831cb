"""Nested plain data and arrays as compressed bytes. Unlike pickle, reading runs no code."""

import json
import math
from typing import Any

import numpy as np
import zstandard

_LENGTH_BYTES = 8


def pack(value: Any) -> bytes:
    """A zstd frame of: the JSON header's length, the header, then each array's bytes."""
    arrays = bytearray()
    header = json.dumps(_encode(value, arrays)).encode()
    length = len(header).to_bytes(_LENGTH_BYTES, "little")
    return zstandard.ZstdCompressor(level=1).compress(b"".join([length, header, arrays]))


def unpack(data: bytes, copy: bool = True) -> Any:
    """Without `copy`, the arrays are read-only."""
    raw = memoryview(zstandard.ZstdDecompressor().decompress(data))
    end = _LENGTH_BYTES + int.from_bytes(raw[:_LENGTH_BYTES], "little")
    return _decode(json.loads(bytes(raw[_LENGTH_BYTES:end])), raw[end:], copy)


def _encode(value: Any, arrays: bytearray) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        # As an array, because an empty string's own type has no size and could not be read back.
        array, offset = np.asarray(value), len(arrays)
        arrays += array.tobytes()
        dtype = array.dtype.descr if array.dtype.names else array.dtype.str
        return {
            "array" if isinstance(value, np.ndarray) else "scalar": [dtype, value.shape, offset]
        }
    if isinstance(value, dict):
        return {"dict": [[_encode(part, arrays) for part in pair] for pair in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [_encode(item, arrays) for item in value]}
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    return value


def _decode(value: Any, raw: memoryview, copy: bool) -> Any:
    if isinstance(value, list):
        return [_decode(item, raw, copy) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    if kind == "dict":
        return {_decode(key, raw, copy): _decode(item, raw, copy) for key, item in content}
    if kind == "tuple":
        return tuple(_decode(content, raw, copy))
    dtype, shape, offset = content
    dtype = np.dtype(
        dtype
        if isinstance(dtype, str)
        else [(*field[:2], *map(tuple, field[2:])) for field in dtype]
    )
    if not dtype.itemsize:  # An empty string, which frombuffer refuses.
        return np.zeros((), dtype)[()]
    # frombuffer refuses object arrays.
    array = np.frombuffer(raw, dtype, math.prod(shape), offset).reshape(shape)
    array = array.copy() if copy else array
    return array if kind == "array" else array[()]
