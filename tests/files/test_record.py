import contextlib
from pathlib import Path

import pytest

from glassdepth import GlassdepthError
from glassdepth.files.record import Results


def write(folder, endings, text="one", overwrite=False, **basis):
    with Results(folder / "a", overwrite, basis, endings).writing({"metres": [".mask"]}) as stem:
        for ending in endings:
            (path := Path(f"{stem}{ending}")).parent.mkdir(exist_ok=True)
            path.write_text(text)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_text()
        for path in (*folder.glob("a*"), *folder.glob("a*/*"))
        if path.is_file()
    }


def test_a_users_file_stops_the_whole_job(tmp_path):
    (tmp_path / "a.mask").write_text("mine")
    with pytest.raises(GlassdepthError, match=r"a\.mask is there already"):
        write(tmp_path, [".depth", ".mask"])
    assert contents(tmp_path) == {"a.mask": "mine"}
    write(tmp_path, [".depth", ".mask"], overwrite=True)
    assert contents(tmp_path) == {"a.depth": "one", "a.mask": "one"}


def test_a_result_that_was_edited_is_the_users(tmp_path):
    write(tmp_path, [".depth", ".mask"], photo=1)
    (tmp_path / "a.mask").write_text("edited")
    with pytest.raises(GlassdepthError):
        write(tmp_path, [".mask"], photo=1)
    write(tmp_path, [".other"], "two", photo=2)
    assert contents(tmp_path) == {"a.mask": "edited", "a.other": "two"}


def test_earlier_results_stay_until_their_basis_is_contradicted(tmp_path):
    write(tmp_path, [".mask", ".depth"], photo=1, metres=1)
    write(tmp_path, [".frames/0"], photo=1, metres=None)
    assert len(contents(tmp_path)) == 3
    write(tmp_path, [".cloud"], photo=1, metres=2)
    assert contents(tmp_path).keys() == {"a.mask", "a.frames/0", "a.cloud"}
    write(tmp_path, [".depth"], photo=2)
    assert [path.name for path in tmp_path.glob("a*")] == ["a.depth"]


@pytest.mark.parametrize("steps", range(4))
def test_a_kill_at_any_step_leaves_a_job_that_is_not_done_and_can_be(tmp_path, monkeypatch, steps):
    write(tmp_path, [".one", ".stale"], photo=1)
    allowed, replace = iter(range(steps)), Path.replace
    with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
        patch.setattr(
            Path, "replace", lambda *paths: replace(*paths) if next(allowed, None) is not None else interrupt()
        )
        write(tmp_path, [".one", ".two"], "two", photo=2)
    assert Results(tmp_path / "a", False, {"photo": 2}, [".one", ".two"]).are_done() == (steps == 3)
    write(tmp_path, [".one", ".two"], "two", photo=2)
    assert contents(tmp_path) == {"a.one": "two", "a.two": "two"}


def interrupt():
    raise KeyboardInterrupt
