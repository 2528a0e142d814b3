"""What `evaluate` does: from a data set and the names of contestants to a report."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from glassdepth.choices import Quantity
from glassdepth.datasets.booster import list_booster
from glassdepth.datasets.folder import list_samples
from glassdepth.datasets.sample import Entry
from glassdepth.errors import GlassdepthError
from glassdepth.evaluation import contestants, report, scoring
from glassdepth.evaluation.protocol import Protocol
from glassdepth.extras import needs_extra
from glassdepth.files.atomic import write_text
from glassdepth.files.record import own_file
from glassdepth.files.units import Unit
from glassdepth.inference.predictor import Predictor

_WORST_SHOWN = 8


@dataclass(frozen=True)
class Data:
    root: Path
    unit: Unit | None = None
    right_camera: bool = False
    test_only: bool = False


@dataclass(frozen=True)
class Lineup:
    """Who is scored. Each model is loaded only when its turn comes."""

    models: Sequence[Callable[[], Predictor]]
    predictions: Sequence[Path] = field(default_factory=list)
    predictions_are: Quantity = "disparity"
    predictions_unit: Unit | None = None
    fuse: bool = False
    repair: bool = False
    hide_camera: bool = False


def _entries(data: Data, protocol: Protocol, fuse: bool) -> list[Entry]:
    if ((fuse or data.right_camera) and protocol.name != "booster") or (data.test_only and protocol.name != "mirror3d"):
        raise GlassdepthError(
            "--fuse and --right-camera need --dataset booster, and --test-only needs --dataset mirror3d"
        )
    if protocol.name == "folder":
        return list_samples(data.root, data.unit)
    if data.unit:
        raise GlassdepthError(f"--unit is for the folder format; {protocol.name} has a unit of its own")
    if protocol.name == "booster":
        return list_booster(data.root, data.right_camera)
    with needs_extra("datasets"):
        from glassdepth.datasets.mirror3d import list_mirror3d
    return list_mirror3d(data.root, data.test_only)


def _contestants(lineup: Lineup, entries: Sequence[Entry], protocol: Protocol) -> Iterator[contestants.Contestant]:
    is_affine = protocol.alignment == "depth"
    stored = [
        contestants.from_files(folder, lineup.predictions_are, entries, lineup.predictions_unit, is_affine)
        for folder in lineup.predictions
    ]
    yield from [*(contestants.REPAIR_BASELINES if lineup.repair else []), *stored]
    for load in lineup.models:
        predictor = load()
        if lineup.repair:
            yield contestants.from_repair(predictor)
        elif protocol.alignment == "none" and not predictor.gives_metres:
            raise GlassdepthError(
                f"{predictor.source.name}: gives relative disparity, which cannot be scored without alignment"
            )
        else:
            yield contestants.from_model(predictor, entries if lineup.fuse else (), lineup.hide_camera)


def run_evaluation(
    data: Data, lineup: Lineup, protocol: Protocol, files: dict[str, Path], overwrite: bool = False
) -> dict[str, Any]:
    """`files` are by their kinds in `report.WRITERS`. Returns what the JSON holds."""
    if len({path.resolve() for path in files.values()}) < len(files):
        raise GlassdepthError("two reports cannot be written to one file")
    owned = {kind: own_file(path, overwrite) for kind, path in files.items()}
    entries, results = _entries(data, protocol, lineup.fuse), list[scoring.Result]()
    for contestant in _contestants(lineup, entries, protocol):
        # All are shown on the first one's worst images.
        shown = list(results[0].pictures) if results else _WORST_SHOWN if "html" in files else 0
        results.append(scoring.evaluate(entries, contestant, protocol, shown))
        if not any(results[0].rows.values()):
            raise GlassdepthError(
                f"{data.root}: no pixel has a true depth within {protocol.max_depth_m:g} m; see --unit and --max-depth"
            )
    content = scoring.to_json(results, protocol, {"root": str(data.root), "images": len(entries)})
    for kind, result in owned.items():
        with result.writing() as staged:
            write_text(staged, report.WRITERS[kind](content, results))
    return content
