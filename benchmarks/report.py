"""Write the results of speed.py into docs/speed.md and docs/speed.csv, and draw its chart."""

import csv
import platform
import re
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from statistics import geometric_mean

import scaling
from datasets import SHAPES
from matplotlib.figure import Figure
from measure import Comparison, times

DOCS = Path(__file__).parents[1] / "docs"
_PEERS = ("scikit-learn", "scikit-learn-intelex", "xgboost-cpu", "lightgbm", "catboost")
_COLUMNS = ("data", "model", "trees", "peer", "our_fit_seconds")
_COLUMNS += ("fit", "predict", "one_row", "memory", "pickle", "loss")
# A title, the models, the figure, and the peers, of which the faster counts on each table.
_SUMMARY = [
    ("Boosting fit", "depthwise leafwise", "fit", "XGBoost LightGBM"),
    ("compat.XGB* fit, at the defaults", "XGB", "fit", "XGBoost"),
    ("compat.LGBM* fit, at the defaults", "LGBM", "fit", "LightGBM"),
    ("Symmetric-tree fit", "symmetric", "fit", "CatBoost"),
    ("GradientBoosting and AdaBoost fit", "GradientBoosting AdaBoost", "fit", "scikit-learn"),
    ("Random forest fit", "RandomForest", "fit", "scikit-learn"),
    ("Random forest fit, 256 bins", "binned", "fit", "scikit-learn-intelex"),
    ("Extra trees fit", "ExtraTrees", "fit", "scikit-learn"),
    ("Isolation forest fit", "IsolationForest", "fit", "scikit-learn"),
    ("Decision tree fit", "DecisionTree", "fit", "scikit-learn"),
    ("Boosted predict", "depthwise leafwise", "batch", "XGBoost"),
    ("Symmetric-tree predict", "symmetric", "batch", "CatBoost"),
    ("Forest predict", "RandomForest ExtraTrees", "batch", "scikit-learn"),
    ("Boosted predict, one row", "depthwise leafwise", "one_row", "XGBoost"),
    ("Forest predict, one row", "RandomForest ExtraTrees", "one_row", "scikit-learn"),
]
_MEMORY = [
    ("Boosting, peak memory", "depthwise leafwise", "memory", "LightGBM"),
    ("Forests, peak memory", "RandomForest ExtraTrees", "memory", "scikit-learn"),
]


def fill(page: Path, name: str, lines: Iterable[str]) -> None:
    """Replace what stands between a page's comments ``name`` and ``/name``."""
    pattern = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)
    text, n_found = pattern.subn(lambda _: "\n".join(lines) + "\n", page.read_text("utf-8"))
    if n_found != 1:
        raise SystemExit(f"{page.name} needs one pair of comments named {name}.")
    page.write_text(text, "utf-8")


def machine() -> str:
    """Describe the processor and the peers."""
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = []
    for name in _PEERS:
        try:
            versions.append(f"{name} {version(name)}")
        except PackageNotFoundError:
            continue
    processor = found[1] if found else platform.machine()
    return (
        f"Two threads of an {processor}, Python {platform.python_version()}; {', '.join(versions)}."
    )


def _ratios(found: list[Comparison], models: str, figure: str, peers: str) -> dict[tuple, float]:
    ratios: dict[tuple, float] = {}
    for each in found:
        if each.model in models.split() and each.peer_name in peers.split():
            key = (each.data, each.model)
            ratios[key] = min(ratios.get(key, float("inf")), each.ratio(figure))
    return ratios


def _chart(summary: list[tuple[str, str, dict[tuple, float]]]) -> None:
    figure = Figure(figsize=(9, 0.36 * len(summary) + 1.1), layout="constrained")
    axes = figure.subplots()
    for place, (_, _, ratios) in enumerate(summary):
        mean = geometric_mean(ratios.values())
        axes.barh(place, mean - 1, left=1, color="#9ecae1", height=0.7)
        axes.plot(list(ratios.values()), [place] * len(ratios), ".", color="#08519c", markersize=4)
        axes.text(1.01, place, times(mean), va="center", transform=axes.get_yaxis_transform())
    axes.set_yticks(range(len(summary)), [f"{title} ({peers})" for title, peers, _ in summary])
    axes.set(
        xscale="log", xlabel="Times as fast as the peer: each real table, and the geometric mean"
    )
    ticks = [1, 2, 3, 5, 10, 20, 50]
    axes.set_xticks(ticks, [f"{tick}×" for tick in ticks])
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed.png", dpi=100)


def _write_csv(found: list[Comparison]) -> None:
    with (DOCS / "speed.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(_COLUMNS)
        for each in sorted(found, key=lambda comparison: comparison.model):
            writer.writerow(cell.rstrip("×–") for cell in each.cells())


def _summary(found: list[Comparison], works: list[tuple]) -> list[tuple[str, str, dict]]:
    return [
        (title, peers.replace(" ", " or "), ratios)
        for title, models, figure, peers in works
        if (ratios := _ratios(found, models, figure, peers))
    ]


def _table(summary: list[tuple[str, str, dict]]) -> list[str]:
    lines = ["| Work | Peer | Geometric mean | Least | On |", "|---|---|--:|--:|---|"]
    for title, peers, ratios in summary:
        worst = min(ratios, key=ratios.__getitem__)
        cells = [title, peers, times(geometric_mean(ratios.values())), times(ratios[worst])]
        lines.append("| " + " | ".join([*cells, worst[0]]).replace("*", r"\*") + " |")
    return lines


def write(found: list[Comparison], scaling_rows: list[str]) -> None:
    """Write the tables, the CSV file and the chart."""
    names, page = {shape.name for shape in SHAPES.values()}, DOCS / "speed.md"
    real = _summary([each for each in found if each.data not in names], _SUMMARY)
    generated = _summary([each for each in found if each.data in names], _SUMMARY + _MEMORY)
    fill(page, "summary", [machine(), "", *_table(real)])
    fill(page, "generated", _table(generated))
    fill(page, "scaling", [scaling.HEADER, *scaling_rows])
    _write_csv(found)
    _chart([row for row in real if "one row" not in row[0]])
