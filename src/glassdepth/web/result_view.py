"""One result on the page: its views and its downloads."""

import secrets
from urllib.parse import quote
from weakref import WeakValueDictionary

import cv2
from nicegui import ui

from glassdepth.web.downloads import content_of, downloads_of
from glassdepth.web.layers import layers_of
from glassdepth.web.mesh_view import MeshView
from glassdepth.web.picture_view import PictureView
from glassdepth.web.result import Result

SERVED: WeakValueDictionary[str, Served] = WeakValueDictionary()
"""By secret. A result is served for as long as a page shows it, whatever happens in other windows."""


class Served:
    def __init__(self, result: Result) -> None:
        self.result, self.layers, self.downloads = result, layers_of(result), downloads_of(result)
        self._secret = secrets.token_hex(16)
        SERVED[self._secret] = self

    def address_of(self, name: str) -> str:
        """Of a layer or a download."""
        return f"/results/{self._secret}/{quote(name, safe='')}"

    def content(self, name: str) -> tuple[bytes, str]:
        """With its media type."""
        if name in self.downloads:
            return content_of(self.result, self.downloads[name]), "application/octet-stream"
        return cv2.imencode(".jpg", self.layers[name].draw()[..., ::-1])[1].tobytes(), "image/jpeg"


def show_views(served: Served, chosen: dict[str, str]) -> None:
    """`chosen` remembers the view from one result to the next."""
    mesh = served.result.name + ".mesh.glb"
    names = [*(name for name in served.layers if name != "Photo"), *(["3D"] if mesh in served.downloads else [])]

    def show(name: str) -> None:
        chosen["view"] = name
        with stage.clear():
            if name == "3D":
                MeshView(served.result, served.address_of(mesh))
            else:
                PictureView(served.result, name, served.layers[name], served.address_of)

    first = chosen["view"] if chosen.get("view") in names else names[0]
    ui.toggle(names, value=first, on_change=lambda event: show(event.value)).props("no-caps flat").classes("flex-wrap")
    stage = ui.column().classes("w-full gap-1")
    show(first)


def show_downloads(served: Served) -> None:
    ui.label("Downloads").classes("text-lg")
    with ui.element().classes("w-full grid gap-2 sm:grid-cols-2 lg:grid-cols-4").props("id=downloads"):
        for name, download in served.downloads.items():
            with ui.column().classes("gap-0 min-w-0"):
                link = ui.element("a").classes("underline break-all")
                link.props.update(href=served.address_of(name), download=name)
                with link:
                    ui.label(name)
                ui.label(download.meaning).classes("text-xs")
