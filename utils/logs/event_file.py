"""A FileWriter that writes on the caller's thread.

The stock one writes from a thread of its own, where a full disk ends in tracebacks. Here it is an
OSError, like any other failed write.
"""

import contextlib
import errno
import time
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
from tensorflow.compat import v1

_FLUSH_SECONDS = 5.0


class DirectFileWriter(v1.summary.FileWriter):  # type: ignore[misc]
    def __init__(self, path: Path) -> None:
        # FileWriter's own constructor only makes the threaded file, so it is passed over.
        self._closed = False
        super(v1.summary.FileWriter, self).__init__(_EventFile(path))


class _EventFile:
    def __init__(self, path: Path) -> None:
        self._path, self._flushed_at = path, 0.0
        with self._as_os_error():
            self._records = tf.io.TFRecordWriter(bytes(path.absolute()))
        self.add_event(v1.Event(wall_time=time.time(), file_version="brain.Event:2"))

    def get_logdir(self) -> str:
        return str(self._path.parent)

    def add_event(self, event: v1.Event) -> None:
        with self._as_os_error():
            self._records.write(event.SerializeToString())
        if time.monotonic() - self._flushed_at >= _FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        with self._as_os_error():
            self._records.flush()
        self._flushed_at = time.monotonic()

    def close(self) -> None:
        with self._as_os_error():
            self._records.close()

    @contextlib.contextmanager
    def _as_os_error(self) -> Iterator[None]:
        try:
            yield
        except (tf.errors.OpError, IndexError, RuntimeError, UnicodeError) as error:
            reason = str(error).rpartition("; ")[2].strip()
            raise OSError(errno.EIO, reason, str(self._path)) from error
