"""A layer beside the photo, under a divider that can be dragged. Pointing at it measures."""

from collections.abc import Callable

import numpy as np
from nicegui import events, ui

from glassdepth.web.layers import Layer, ramp_colours, shown_size
from glassdepth.web.result import Result

Spot = tuple[float, float]
"""In shares of the width and the height."""

STYLE = """
.divided, .divided .q-splitter__panel { pointer-events: none; }
.divided .q-splitter__separator { pointer-events: auto; background: white; width: 2px !important; }
"""


def point_at(result: Result, spot: Spot) -> np.ndarray | None:
    """In metres from the camera. None where depth is unknown."""
    if (depth_m := result.depth_m) is None:
        return None
    height, width = depth_m.shape
    column, row = (int(np.clip(share * side, 0, side - 1)) for share, side in zip(spot, (width, height), strict=True))
    camera = result.prediction.camera.scaled(width / result.prediction.photo.size[0])
    ray = np.array([(column - camera.cx) / camera.fx, (row - camera.cy) / camera.fy, 1])
    return ray * depth_m[row, column] if depth_m[row, column] else None


def _colour(levels: tuple[int, ...] | list[int]) -> str:
    return "rgb({}, {}, {})".format(*levels)


def _legend(layer: Layer) -> None:
    with ui.row().classes("items-center gap-2").props("id=legend"):
        if layer.ramp:
            ui.label(layer.ramp[0])
            stops = ", ".join(map(_colour, ramp_colours()))
            ui.element().classes("w-32 h-3 rounded").style(f"background: linear-gradient(to right, {stops})")
            ui.label(layer.ramp[1]).classes("mr-3")
        for colour, meaning in layer.keys:
            ui.element().classes("w-3 h-3 rounded").style(f"background: {_colour(colour)}")
            ui.label(meaning).classes("mr-2")


class PictureView:
    def __init__(self, result: Result, name: str, layer: Layer, address_of: Callable[[str], str]) -> None:
        self._result, self._size = result, shown_size(result)
        self._marks: list[Spot] = []
        aspect = self._size[0] / self._size[1]
        # The height is held so that the controls under it stay in view.
        with ui.element().classes("relative self-center").style(f"width: min(100%, {54 * aspect:.1f}vh)"):
            self._image = ui.interactive_image(address_of(name), on_mouse=self._pointed, events=["mousemove", "click"])
            self._image.classes("w-full block cursor-crosshair").props("id=picture")
            with ui.splitter(value=35 if layer.beside == "Photo" else 65).classes(
                "divided absolute inset-0"
            ) as divider:
                with divider.before:
                    beside = f"background: url({address_of(layer.beside)}) left / auto 100% no-repeat"
                    ui.element().classes("w-full h-full").style(beside)
                with divider.separator:
                    ui.avatar("code", color="white", text_color="black", size="28px").props("id=divider")
            self._overlay = ui.interactive_image(size=self._size).classes("w-full pointer-events-none")
            self._overlay.style("position: absolute; top: 0")
        with ui.row(wrap=False).classes("w-full items-center"):
            ui.label(layer.beside)
            ui.slider(min=0, max=100).bind_value(divider).props('aria-label="Divider"')
            ui.label(name)
        _legend(layer)
        ui.label(layer.meaning)
        with ui.row().classes("font-medium").set_visibility(result.depth_m is not None):
            self._depth = ui.label("Point at the picture for its depth.").props("id=depth")
            self._distance = ui.label("Click two points for the distance between them.").props("id=distance")

    def _pointed(self, event: events.MouseEventArguments) -> None:
        spot = event.image_x / self._size[0], event.image_y / self._size[1]
        point = point_at(self._result, spot)
        self._depth.text = "The depth here is unknown." if point is None else f"The depth here is {point[2]:.2f} m."
        if event.type == "click" and point is not None:
            self._marks = [*self._marks, spot] if len(self._marks) == 1 else [spot]
            self._measure()

    def _measure(self) -> None:
        places, radius = [np.multiply(mark, self._size) for mark in self._marks], max(self._size) / 120
        line = " ".join(f"{x},{y}" for x, y in places)
        dots = (f'<circle cx="{x}" cy="{y}" r="{radius}" fill="lime" stroke="black"/>' for x, y in places)
        self._overlay.content = f'<polyline points="{line}" stroke="lime" stroke-width="{radius / 2}"/>' + "".join(dots)
        if len(self._marks) == 1:
            self._distance.text = "Now click the second point."
            return
        first, second = (np.asarray(point_at(self._result, mark)) for mark in self._marks)
        self._distance.text = f"The two points are {np.linalg.norm(first - second):.2f} m apart."
