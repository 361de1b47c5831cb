"""The manual's figures. Kept apart, so that no memory benchmark loads Matplotlib."""

import io

from matplotlib.figure import Figure
from PIL import Image

from benchmarks.common import ROOT

IMAGES = ROOT / "docs" / "images"


def save_figure(figure: Figure, name: str) -> None:
    """With few colours, as it goes into the repository."""
    png = io.BytesIO()
    figure.savefig(png, dpi=120)
    Image.open(png).convert("RGB").quantize(128).save(IMAGES / f"{name}.png", optimize=True)
