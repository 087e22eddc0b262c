"""Draws docs/faithfulness.svg from the last runs of `benchmarks.faithfulness`."""

import json
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from benchmarks.faithfulness import CACHE, EFFORTS, gaps
from unlid.report.charts import house_style
from unlid.report.colours import FOR, MUTED

MODELS = {
    "ResNet-50": "timm--resnet50.a1_in1k",
    "VGG-16": "timm--vgg16.tv_in1k",
    "ViT-B/16": "google--vit-base-patch16-224",
}


def draw(axes, results):
    points = {
        method: (results["seconds"][method]["stock"], gaps(rows, "mean").mean())
        for method, rows in results["scores"].items()
    }
    axes.plot(*zip(*(points[each] for each in EFFORTS if each in points), strict=True), color=FOR)
    for method, point in points.items():
        colour = FOR if method in EFFORTS else MUTED
        axes.plot(*point, "o", color=colour)
        place = (
            {"xytext": (-3, 7), "ha": "right"}
            if method in EFFORTS
            else {"xytext": (0, -15), "ha": "center"}
        )
        axes.annotate(method, point, textcoords="offset points", color=colour, **place)
    axes.set(xscale="log", xlabel="Seconds a photo")
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.margins(0.18)


def main():
    with house_style():
        figure = Figure(figsize=(11, 3.6), layout="constrained")
        for axes, (title, name) in zip(figure.subplots(1, 3), MODELS.items(), strict=True):
            draw(axes, json.loads((CACHE / f"{name}.json").read_text()))
            axes.set_title(title, loc="left", weight="bold")
        figure.axes[0].set_ylabel("Faithfulness (insertion − deletion)")
        path = Path(__file__).parents[1] / "docs" / "faithfulness.svg"
        figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
