"""Evaluations as tables, as JSON and as a success plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from followspot.offline.evaluation import Evaluation
from followspot.offline.scores import THRESHOLDS, ManyTargetScores, OneTargetScores

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_KINDS = {"one_target": OneTargetScores, "many_targets": ManyTargetScores}
_COLUMNS = {
    "frames": ("Frames", "d"),
    "auc": ("AUC", ".3f"),
    "success": ("IoU > 0.5", ".3f"),
    "centre_error": ("Centre error, px", ".1f"),
    "idf1": ("IDF1", ".3f"),
    "mota": ("MOTA", ".3f"),
    "id_switches": ("Id switches", "d"),
    "ms_per_frame": ("ms a frame", ".2f"),
}
_MOST_NAMED_CURVES = 10

Report = dict[str, Any]


def summarise(evaluations: Sequence[Evaluation]) -> Report:
    """For each kind of sequence that is present: its `sequences`, and `overall`.

    There counts are added up, and the rest are means in which each sequence weighs the same.
    """
    report = {}
    for kind, scores_type in _KINDS.items():
        rows: list[dict[str, Any]] = [
            {"name": name, "frames": frames, **scores._asdict(), "ms_per_frame": milliseconds}
            for name, frames, milliseconds, scores in evaluations
            if isinstance(scores, scores_type)
        ]
        if rows:
            overall = {
                key: (np.sum if isinstance(value, int) else np.mean)(
                    [row[key] for row in rows], axis=0
                ).tolist()
                for key, value in rows[0].items()
                if key != "name"
            }
            report[kind] = {"sequences": rows, "overall": overall}
    return report


def print_tables(report: Report) -> None:
    for part in report.values():
        keys = [key for key in _COLUMNS if key in part["overall"]]
        table = Table(box=None, pad_edge=False)
        table.add_column("Sequence", overflow="fold")
        for key in keys:
            table.add_column(_COLUMNS[key][0], justify="right", no_wrap=True)
        rows = part["sequences"]
        for row in rows if len(rows) == 1 else [*rows, {"name": "Overall", **part["overall"]}]:
            table.add_row(Text(row["name"]), *(format(row[key], _COLUMNS[key][1]) for key in keys))
        Console().print(table)


def plot_success(report: Report, title: str, path: Path) -> None:
    from matplotlib.figure import Figure  # It takes half a second to load.

    rows, overall = report["one_target"]["sequences"], report["one_target"]["overall"]
    figure = Figure(figsize=(7.5, 4.5), dpi=150, layout="constrained")
    axes = figure.subplots()
    named = []
    if len(rows) > 1:
        named.append(
            (axes.plot(THRESHOLDS, overall["curve"], "k", linewidth=3, zorder=3)[0], "Mean", overall)
        )
    for row in sorted(rows, key=lambda row: -row["auc"]):
        if len(rows) <= _MOST_NAMED_CURVES:
            named.append((axes.plot(THRESHOLDS, row["curve"], linewidth=1.2)[0], row["name"], row))
        else:
            axes.plot(THRESHOLDS, row["curve"], color="0.75", linewidth=0.8)
    labels = [f"{name} [{row['auc']:.3f}]" for _, name, row in named]
    legend = figure.legend([line for line, _, _ in named], labels, loc="outside right upper", title="AUC")
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set(
        xlabel="IoU threshold", ylabel="Share of frames above it", xlim=(0, 1), ylim=(0, 1.02), title=title
    )
    axes.grid(alpha=0.3)
    figure.savefig(path)
