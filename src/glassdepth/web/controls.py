"""The page's inputs."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import events, ui
from nicegui.elements.mixins.value_element import ValueElement

from glassdepth.web.result import Settings

MAX_UPLOAD_BYTES = 512 * 2**20
_EXAMPLES = {
    "Bathroom": ["bathroom.jpg"],
    "Glassware": ["glassware.jpg"],
    "Bathroom with a depth camera": ["bathroom.jpg", "bathroom.sensor.png"],
}
_UNITS = {
    "auto": "assume from the file",
    "mm": "millimetres",
    "cm": "centimetres",
    "m": "metres",
    "4000": "4,000 a metre (L515)",
    "5000": "5,000 a metre (TUM)",
    "10000": "10,000 a metre (D405)",
    "256": "256 a metre (KITTI)",
}


def drop_zone(
    receive: Callable[[events.MultiUploadEventArguments], Awaitable[None]], complain: Callable[[str], None]
) -> None:
    upload = ui.upload(multiple=True, auto_upload=True, max_total_size=MAX_UPLOAD_BYTES, on_multi_upload=receive)
    upload.props('flat bordered no-thumbnails label="Drop a photo here, with its sensor’s depth if you have it"')
    upload.classes("w-full [&_.q-uploader\\_\\_subtitle]:hidden")
    upload.on_rejected(lambda: complain(f"That is over the limit of {MAX_UPLOAD_BYTES // 2**20} MB; drop less."))
    upload.on("failed", lambda: complain("That could not be sent. If it is a folder, drop the photo in it."), args=[])
    # It would refuse a file of a name that it has seen.
    upload.on("finish", upload.reset, args=[])


def examples(open_files: Callable[[Sequence[Path]], Awaitable[None]]) -> None:
    with ui.row().classes("items-center gap-1"):
        ui.label("Or try a render:")
        for name, files in _EXAMPLES.items():
            paths = [Path(__file__).parents[1] / "examples" / file for file in files]
            ui.button(name, on_click=partial(open_files, paths)).props("outline dense no-caps")


def settings_form(settings: Settings, has_sensor: bool, changed: Callable[[], Awaitable[None]]) -> None:
    numbers = {"field_of_view": "Field of view, across (°)"}
    numbers |= {} if has_sensor else {"near_m": "Nearest (m)", "far_m": "Farthest (m)"}
    controls: list[ValueElement[Any]] = [
        *(ui.number(label).props("dense debounce=600").bind_value(settings, key) for key, label in numbers.items()),
        ui.switch("High detail (slower)").bind_value(settings, "high_detail"),
    ]
    if has_sensor:
        controls += [
            ui.select(_UNITS, label="Sensor unit").props("dense").bind_value(settings, "unit"),
            ui.switch("Fill doubtful holes too").bind_value(settings, "fill_all"),
            ui.switch("Trust the sensor’s map").bind_value(settings, "trusted"),
        ]
    for control in controls:
        control.classes("w-full").on_value_change(changed)
