"""Results as tables and as a page."""

import base64
import csv
import io
import re
from collections.abc import Sequence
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
_EXTRAS = {
    ("mask", "iou"): "mask IoU",
    ("mask", "marked_share"): "share marked ToM",
    ("tom", "relief"): "relief",
    ("all", "readings_kept"): "readings kept",
}


def main_table(summaries: Sequence[dict[str, Any]]) -> Table:
    """A heading, then a row for each model and region."""
    rows = [["Model", "Region", *_COLUMNS.values(), "δ1.05 95%", "AbsRel 95%"]]
    for summary in summaries:
        for region, title in _REGIONS.items():
            if metrics := summary["metrics"].get(region):
                spans = (
                    "{:.3f}–{:.3f}".format(*summary["intervals"][region][name]) for name in ("delta_1.05", "abs_rel")
                )
                rows.append([summary["model"], title, *(f"{metrics[name]:.3f}" for name in _COLUMNS), *spans])
    return rows


def remarks(summaries: Sequence[dict[str, Any]]) -> list[str]:
    """A line for each model that has figures outside the main table."""
    lines = []
    for summary in summaries:
        metrics = summary["metrics"]
        figures = [
            f"{title} {metrics[group][name]:.3f}"
            for (group, name), title in _EXTRAS.items()
            if name in metrics.get(group, {})
        ]
        if figures:
            lines.append(f"{summary['model']}: {', '.join(figures)}")
    return lines


def to_markdown(table: Table) -> str:
    cells = [[re.sub(r"([\\|`*<>\[\]])", r"\\\1", " ".join(cell.split())) for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "".join("| " + " | ".join(map(str.ljust, row, widths)) + " |\n" for row in cells)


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
        remarks=remarks(report["models"]),
        results=results,
        data_url=_data_url,
        error_limit=f"{ERROR_MAP_LIMIT:.0%}",
    )
