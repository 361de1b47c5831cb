import tracemalloc

import av
import numpy as np
import pytest

from utils.media import overlay
from utils.media.video import VideoWriter, enlarge


def test_bars_are_in_proportion_to_q_and_the_best_is_marked():
    q = np.array([[1.0], [2.0]])
    canvas = overlay.ValuePanel(["A", "B"]).beside(
        np.zeros((600, 10, 3), np.uint8), q, q * 0 + 1, 0
    )
    upper, lower = (canvas[y, 10 + 162 : 10 + 392] for y in (84, 164))
    assert (lower == overlay.CHOSEN).all(axis=1).sum() == 229
    assert (upper != overlay.BACKGROUND).any(axis=1).sum() == 114
    assert not (upper == overlay.CHOSEN).all(axis=1).any()


def test_saliency_lands_where_the_crop_was_taken():
    heat = np.zeros((10, 10), np.float32)
    heat[5, 2] = 1
    tinted = overlay.tint(np.zeros((200, 100, 3), np.uint8), heat, (100, 50), np.s_[60:100, 0:50])
    centre = np.argwhere(tinted[..., 2] > 150).mean(axis=0)
    np.testing.assert_allclose(centre, [2 * (60 + 5.5 * 4), 2 * 2.5 * 5], atol=2)


@pytest.mark.slow
def test_a_27000_step_game_streams_to_the_encoder(tmp_path):
    writer = VideoWriter(tmp_path, 15)
    tracemalloc.start()
    for step in range(27_000):
        writer.add(enlarge(np.full((15, 15, 3), step % 256, np.uint8), 31))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6
    with av.open(str(writer.finish("long"))) as container:
        assert container.duration == 1800 * av.time_base
