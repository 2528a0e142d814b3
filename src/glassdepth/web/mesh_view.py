"""The textured mesh, to be turned by mouse, touch, keys or buttons."""

from functools import partial

import numpy as np
from nicegui import ui

from glassdepth.web.result import Result

_TURN, _ZOOM = np.radians(10), 1.2
# For each: its key, its icon, and what it does to the angle around, the angle above and the distance.
_MOVES = {
    "Turn left": ("left", "arrow_back", (-_TURN, 0, 1)),
    "Turn right": ("right", "arrow_forward", (_TURN, 0, 1)),
    "Look from above": ("up", "arrow_upward", (0, _TURN, 1)),
    "Look from below": ("down", "arrow_downward", (0, -_TURN, 1)),
    "Zoom in": ("page-up", "zoom_in", (0, 0, 1 / _ZOOM)),
    "Zoom out": ("page-down", "zoom_out", (0, 0, _ZOOM)),
}


class MeshView:
    """The mesh is turned from glTF's y up to the viewer's z up, so the photo's camera looks along +y."""

    def __init__(self, result: Result, address: str) -> None:
        depth_m = np.asarray(result.depth_m)[::8, ::8]
        self._middle = np.array([0, float(np.median(depth_m[depth_m > 0])) if depth_m.any() else 1, 0])
        with ui.element().classes("w-full").props('id=mesh tabindex=0 role=application aria-label="3D view"') as frame:
            camera = ui.scene.perspective_camera(fov=45, near=0.02)
            with ui.scene(grid=False, camera=camera, background_color="#333").classes("w-full h-[54vh]") as self._scene:
                self._scene.gltf(address).rotate(np.pi / 2, 0, 0)
        with ui.row().classes("gap-1"):
            for name, (key, icon, move) in _MOVES.items():
                frame.on(f"keydown.{key}.prevent", partial(self._move, *move))
                ui.button(icon=icon, on_click=partial(self._move, *move)).props(f'flat dense aria-label="{name}"')
            frame.on("keydown.home.prevent", self._reset)
            ui.button("Reset", on_click=self._reset).props("flat dense no-caps")
        ui.label("Drag to turn, and scroll or pinch to zoom. Keys: the arrows, Page Up, Page Down and Home.")
        self._reset()

    def _place(self, around: float, above: float, distance: float) -> None:
        offset = distance * np.array([np.sin(around) * np.cos(above), -np.cos(around) * np.cos(above), np.sin(above)])
        x, y, z = (self._middle + offset).tolist()
        self._scene.move_camera(x, y, z, 0, float(self._middle[1]), 0, duration=0)

    def _reset(self) -> None:
        """A little beside the photo's camera, from where the mesh would look like the photo itself."""
        self._place(2 * _TURN, _TURN, 1.1 * self._middle[1])

    async def _move(self, around: float, above: float, zoom: float) -> None:
        # A browser without a graphics card takes longer over a frame than `get_camera` would wait.
        position = (await self._scene.run_method("get_camera", timeout=30))["position"]
        x, y, z = offset = np.array([position[axis] for axis in "xyz"]) - self._middle
        above = float(np.clip(np.arctan2(z, np.hypot(x, y)) + above, -1.5, 1.5))
        self._place(np.arctan2(x, -y) + around, above, zoom * float(np.linalg.norm(offset)))
