"""Results as tables and as a page."""

import base64
import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import jinja2
import numpy as np
from PIL import Image

from glassdepth.evaluation.metrics import THRESHOLDS
from glassdepth.evaluation.scoring import ERROR_MAP_LIMIT, Result

Table = list[list[str]]

_REGIONS = {"all": "All", "tom": "ToM", "other": "Other"}
_COLUMNS = {f"delta_{value:.2f}": f"δ{value:.2f}" for value in THRESHOLDS} | {
    "abs_rel": "AbsRel",
    "mae_m": "MAE m",
    "rmse_m": "RMSE m",
}
_HEADLINE = ("delta_1.05", "abs_rel")
_WAYS = "If its maps have far as large, pass --predictions-are depth, and --align depth unless they are metres."
_EXTRAS = {
    ("mask", "iou"): "mask IoU",
    ("mask", "marked_share"): "share marked ToM",
    ("tom", "relief"): "relief",
    ("all", "readings_kept"): "readings kept",
    ("geometry", "edge_f1"): "edge F1",
    ("geometry", "normals_deg"): "normals' error °",
    ("geometry", "fov_deg"): "field of view's error °",
    ("geometry", "mirror_iou"): "mirror IoU",
    ("geometry", "behind_abs_rel"): "second layer AbsRel",
}


def _difference(summary: dict[str, Any], group: str, name: str) -> str:
    change = summary.get("differences", {}).get(group, {}).get(name)
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(change["mean"], *change["interval"]) if change else ""


def main_table(summaries: Sequence[dict[str, Any]]) -> Table:
    """A heading, then a row for each model and region."""
    compared = _HEADLINE if len(summaries) > 1 else ()
    titles = [*(f"{_COLUMNS[name]} 95%" for name in _HEADLINE), *(f"Δ {_COLUMNS[name]} (95%)" for name in compared)]
    rows = [["Model", "Region", *_COLUMNS.values(), *titles]]
    for summary in summaries:
        for region, title in _REGIONS.items():
            if metrics := summary["metrics"].get(region):
                spans = ("{:.3f}–{:.3f}".format(*summary["intervals"][region][name]) for name in _HEADLINE)
                changes = (_difference(summary, region, name) for name in compared)
                rows.append([summary["model"], title, *(f"{metrics[name]:.3f}" for name in _COLUMNS), *spans, *changes])
    return rows


def remarks(report: dict[str, Any]) -> list[str]:
    """Figures outside the main table, and what the table would hide."""
    lines, data = [], report["data"]
    for summary in report["models"]:
        metrics, model = summary["metrics"], summary["model"]
        figures = [
            f"{title} {metrics[group][name]:.3f}"
            + (f", Δ {change}" if (change := _difference(summary, group, name)) else "")
            for (group, name), title in _EXTRAS.items()
            if name in metrics.get(group, {})
        ]
        if figures:
            lines.append(f"{model}: {'; '.join(figures)}")
        if count := summary["reversed_images"]:
            lines.append(f"Warning: {model} runs the wrong way in {count} of {data['images']} images. {_WAYS}")
        if count := summary["constant_images"]:
            lines.append(
                f"Warning: {model} is constant in {count} of {data['images']} images; it scores as a flat wall."
            )
    if dropped := data["dropped_pixels"]:
        share, limit_m = dropped / (dropped + data["scored_pixels"]), report["protocol"]["max_depth_m"]
        lines.append(
            f"--max-depth dropped {dropped:,} pixels, {share:.1%} of those with truth, as beyond {limit_m:g} m."
        )
    return lines


def to_markdown(table: Table) -> str:
    cells = [[re.sub(r"([\\|`*<>\[\]])", r"\\\1", " ".join(cell.split())) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "".join("| " + " | ".join(map(str.ljust, row, widths, strict=True)) + " |\n" for row in cells)


def to_csv(table: Table) -> str:
    """A spreadsheet would run a name that starts like a formula, so such a name gets a leading apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows([re.sub(r"^(?=\s*[=+\-@]|[\t\r])", "'", cell) for cell in row] for row in table)
    # Without the mark, Excel misreads δ.
    return "\ufeff" + text.getvalue()


def _data_url(pixels: np.ndarray) -> str:
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()


def to_html(report: dict[str, Any], results: Sequence[Result]) -> str:
    """One file that needs nothing else."""
    environment = jinja2.Environment(loader=jinja2.PackageLoader("glassdepth.evaluation", "."), autoescape=True)
    return environment.get_template("report.html").render(
        report=report,
        table=main_table(report["models"]),
        remarks=remarks(report),
        results=results,
        data_url=_data_url,
        error_limit=f"{ERROR_MAP_LIMIT:.0%}",
    )


WRITERS: dict[str, Callable[[dict[str, Any], Sequence[Result]], str]] = {
    "json": lambda report, _: json.dumps(report, indent=1) + "\n",
    "csv": lambda report, _: to_csv(main_table(report["models"])),
    "markdown": lambda report, _: to_markdown(main_table(report["models"])),
    "html": to_html,
}
