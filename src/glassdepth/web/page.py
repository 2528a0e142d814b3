"""The page in one window: what was dropped on it, its settings, and the work that is under way."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from nicegui import events, ui

from glassdepth.errors import GlassdepthError
from glassdepth.files.cameras import read_camera
from glassdepth.inference.predictor import Predictor
from glassdepth.web import picture_view
from glassdepth.web.controls import drop_zone, examples, settings_form
from glassdepth.web.dropped import Dropped, sort_dropped
from glassdepth.web.result import Settings, Subject, assumptions, compute, in_the_pages_words
from glassdepth.web.result_view import Served, show_downloads, show_views


class _AbandonedError(Exception):
    """Later work has taken this work's place."""


@dataclass
class _Work:
    is_abandoned: bool = False
    share: float = 0.0

    def report(self, share: float) -> None:
        if self.is_abandoned:
            raise _AbandonedError
        self.share = share


class Page:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._work = predictor, _Work()
        self._subject: Subject | None = None
        self._settings, self._chosen = Settings(), dict[str, str]()
        self._uploads = TemporaryDirectory(ignore_cleanup_errors=True)
        ui.context.client.on_delete(self._close)
        self._lay_out()

    def _lay_out(self) -> None:
        ui.add_css(picture_view.STYLE)
        with ui.column().classes("w-full max-w-7xl mx-auto gap-2"):
            with ui.row().classes("items-baseline gap-y-0"):
                ui.label("glassdepth").classes("text-2xl font-bold")
                ui.label("Depth in metres from one photo, that lands on the glass or the mirror and not behind it.")
            with ui.element().classes("w-full grid gap-4 md:grid-cols-[18rem_1fr] md:grid-rows-[auto_1fr]"):
                with ui.column().classes("gap-2 min-w-0"):
                    drop_zone(self._receive, self._complain)
                    examples(self._open)
                with ui.column().classes("gap-1 min-w-0 md:row-span-2"):
                    self._message = ui.label().classes("text-red-500 font-medium wrap-anywhere")
                    self._message.props("id=message role=alert")
                    with ui.row(wrap=False).classes("w-full items-center").props("id=busy") as self._busy:
                        ui.spinner()
                        self._doing = ui.label().classes("shrink-0")
                        self._progress = ui.linear_progress(show_value=False)
                        ui.button("Cancel", on_click=self._abandon).props("flat dense no-caps")
                    self._views = ui.column().classes("w-full gap-1")
                self._form = ui.column().classes("gap-1 min-w-0")
            self._downloads = ui.column().classes("w-full gap-1")
        self._abandon()
        with self._views:
            ui.label("Drop a photo, or try an example. Nothing leaves this computer.").classes("py-8 self-center")

    def _close(self) -> None:
        self._work.is_abandoned = True
        self._uploads.cleanup()

    def _abandon(self) -> None:
        self._work.is_abandoned, self._busy.visible = True, False

    def _complain(self, message: str) -> None:
        self._message.text = message

    def _clear(self) -> None:
        """Nothing of one photo may stay under the next one's name."""
        self._subject, self._settings, self._chosen = None, Settings(), {}
        for part in (self._views, self._form, self._downloads):
            part.clear()

    async def _attempt[T](self, doing: str, job: Callable[[_Work], T]) -> T | None:
        """In place of any work under way. What abandoned work gives, even a fault, is never shown."""
        self._abandon()
        self._work = work = _Work()
        self._doing.text, self._message.text, self._busy.visible = doing, "", True
        self._progress.bind_value_from(work, "share").bind_visibility_from(work, "share", bool)
        try:
            outcome = await asyncio.to_thread(job, work)
        except (GlassdepthError, OSError, MemoryError, _AbandonedError) as error:
            if not work.is_abandoned:
                self._complain(in_the_pages_words(error, Path(self._uploads.name)))
            return None
        finally:
            if self._work is work:
                self._busy.visible = False
        return None if work.is_abandoned else outcome

    async def _receive(self, event: events.MultiUploadEventArguments) -> None:
        folder = Path(mkdtemp(dir=self._uploads.name))
        paths = [folder / str(number) / _short(file.name) for number, file in enumerate(event.files)]
        for file, path in zip(event.files, paths, strict=True):
            await file.save(path)
        await self._open(paths)

    async def _open(self, paths: Sequence[Path]) -> None:
        if (dropped := await self._attempt("Reading", lambda _: sort_dropped(paths))) is None:
            return
        if len(dropped.photos) > 1:
            self._ask(dropped)
        elif dropped.photos or self._subject:
            await self._take(dropped)
        else:
            self._complain(f"{paths[0].name} is no photo; drop it together with its photo")

    def _ask(self, dropped: Dropped) -> None:
        self._clear()
        with self._views:
            ui.label(f"Are these {len(dropped.photos)} photos exposures of one view?").classes("text-lg")
            ui.button("Yes: fuse them, which can take minutes", on_click=lambda: self._take(dropped)).props("no-caps")
            ui.label("If not, choose one:")
            for photo in dropped.photos:
                alone = replace(dropped, photos=[photo])
                ui.button(photo.name, on_click=lambda _, one=alone: self._take(one)).props("flat no-caps").classes(
                    "break-all"
                )

    async def _take(self, dropped: Dropped) -> None:
        """A depth map or a camera that comes alone joins the photo that is there."""
        before, is_bracket = None if dropped.photos else self._subject, len(dropped.photos) > 1
        if before is None:
            self._clear()

        def read(work: _Work) -> Subject:
            camera = read_camera(dropped.camera) if dropped.camera else None
            if before:
                return replace(before, sensor=dropped.depth or before.sensor, camera=camera or before.camera)
            photo = self._predictor.read(dropped.photos if is_bracket else dropped.photos[0], "high", work.report)
            return Subject(dropped.photos[0].stem, photo, dropped.depth, camera)

        if subject := await self._attempt("Fusing the exposures" if is_bracket else "Reading", read):
            self._subject, self._chosen = subject, {}
            with self._form.clear():
                self._said = ui.label().classes("text-sm").props("id=assumptions")
                settings_form(self._settings, subject.sensor is not None, self._update)
            await self._update()

    async def _update(self) -> None:
        if (subject := self._subject) is None:
            return
        settings = Settings(**asdict(self._settings))
        served = await self._attempt("Finding depth", lambda _: Served(compute(self._predictor, subject, settings)))
        if served:
            self._served, result = served, served.result
            self._said.text = " ".join(assumptions(result))
            self._complain(in_the_pages_words(result.fault, Path(self._uploads.name)) if result.fault else "")
            with self._views.clear():
                show_views(served, self._chosen)
            with self._downloads.clear():
                show_downloads(served)


def _short(name: str) -> str:
    """File systems take 255 bytes, and results add endings."""
    path = Path(name)
    return path.stem.encode()[:200].decode(errors="ignore") + path.suffix[:10]
