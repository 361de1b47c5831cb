"""The device line, with a GPU and its driver mocked."""

import sys
from types import SimpleNamespace

import pytest
import tensorflow as tf

from utils.system import cuda, tensorflow_loader
from utils.system.tensorflow_loader import device_name, load_tensorflow

PREFIX = "W0000 00:00:1.5    9 file.cc:73] "
NO_CUDNN = (
    f"{PREFIX}Could not load dynamic library 'libcudnn.so.9'; dlerror: libcudnn.so.9: cannot open "
    f"shared object file: No such file or directory; LD_LIBRARY_PATH: /lib\n{PREFIX}Cannot dlopen "
    "some GPU libraries. Please make sure the missing libraries mentioned above are installed"
)


@pytest.mark.parametrize("imported_first", [False, True])
@pytest.mark.parametrize("has_gpu", [False, True])
def test_ops_are_deterministic_whenever_the_line_says_so(monkeypatch, imported_first, has_gpu):
    enabled, gpus = [], [SimpleNamespace(name="/physical_device:GPU:0")] * has_gpu
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: gpus)
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: {})
    monkeypatch.setattr(tf.config.experimental, "enable_op_determinism", lambda: enabled.append(1))
    monkeypatch.setattr(cuda, "has_driver", lambda: False)
    if not imported_first:
        monkeypatch.setattr(
            tensorflow_loader, "sys", SimpleNamespace(modules={}, stderr=sys.stderr)
        )
    load_tensorflow(onednn=False)
    assert ("deterministic ops" in device_name(1)) == bool(enabled) == has_gpu


@pytest.mark.parametrize(
    ("log", "shown"),
    [
        (NO_CUDNN, ["libcudnn.so.9: cannot open", "requirements-gpu.txt"]),
        (f"{PREFIX}failed call to cuInit: CUDA_ERROR_NO_DEVICE\nmore", ["CUDA_ERROR_NO_DEVICE"]),
        (f"{PREFIX}kernel version 535.1.0 does not match DSO version 550.2.0", ["535.1.0", "550"]),
        (f"{PREFIX}Ignoring visible gpu device (device: 0) with capability 3.0.", ["3.0"]),
        ("", ["no reason"]),
    ],
)
def test_the_reason_is_picked_from_tensorflows_log(log, shown):
    reason = cuda.reason_in(log)
    assert all(words in reason for words in shown) and "file.cc" not in reason


@pytest.fixture
def driver(monkeypatch):
    if tf.config.list_physical_devices("GPU"):
        pytest.skip("TensorFlow finds a GPU here")
    monkeypatch.setattr(cuda, "has_driver", lambda: True)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


@pytest.mark.slow
@pytest.mark.skipif(
    not tf.test.is_built_with_cuda() or cuda.has_driver(), reason="needs CUDA to fail"
)
def test_tensorflows_real_error_is_shown(driver, capfd):
    assert device_name(2) == "CPU, 2 threads"
    warning = capfd.readouterr().err
    assert "failed call to cuInit" in warning and "libcuda.so.1: cannot open" in warning


def test_a_build_without_cuda_is_named(driver, capfd, monkeypatch):
    monkeypatch.setattr(tf.test, "is_built_with_cuda", lambda: False)
    device_name(1)
    assert "no CUDA support" in capfd.readouterr().err


def test_no_warning_where_the_gpu_is_hidden_or_there_is_no_driver(driver, capfd, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "CUDA_VISIBLE_DEVICES" in device_name(1)
    monkeypatch.setattr(cuda, "has_driver", lambda: False)
    assert device_name(1) == "CPU, 1 thread" and not capfd.readouterr().err
