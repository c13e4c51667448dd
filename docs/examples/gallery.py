"""What the examples share: their command line, their look, and how results are printed."""

import argparse
import io
from pathlib import Path

import matplotlib as mpl
from PIL import Image

IMAGES = Path(__file__).resolve().parents[1] / "images"
BLUE, ORANGE, GREEN, PINK, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#999999"
STYLE = {
    "axes.prop_cycle": mpl.cycler(color=[BLUE, ORANGE, GREEN, PINK]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
}


def save(figure, path):
    """Write a PNG with a palette, which makes it several times smaller."""
    full_colour = io.BytesIO()
    figure.savefig(full_colour, format="png", dpi=90)
    picture = Image.open(full_colour).convert("RGB")
    picture.quantize(128, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def print_table(table):
    """Print ``{row: {column: value}}`` as Markdown."""
    columns = list(next(iter(table.values())))
    print("| |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name, row in table.items():
        cells = (f"{value:.3f}" if isinstance(value, float) else value for value in row.values())
        print(f"| {name} |", " | ".join(cells), "|")


def show(run, script, argv=None):
    """Run an example, which gives a figure and a table; save the one and print the other."""
    parser = argparse.ArgumentParser(description=run.__doc__)
    parser.add_argument("--quick", action="store_true", help="less data and fewer repeats")
    parser.add_argument("--out", type=Path, help="the folder for the picture")
    options = parser.parse_args(argv)
    with mpl.rc_context(STYLE):
        figure, table = run(options.quick)
        # A quick run must not replace the manual's picture.
        folder = options.out or (Path.cwd() if options.quick else IMAGES)
        folder.mkdir(parents=True, exist_ok=True)
        save(figure, folder / f"{Path(script).stem}.png")
    print_table(table)
    return table
