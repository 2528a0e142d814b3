import subprocess
import sys

import pytest

from glassdepth.cli.main import app
from glassdepth.files.cache import cache_path


@pytest.mark.parametrize("command", [[], *([command.callback.__name__] for command in app.registered_commands)])
def test_each_help_has_an_example(cli, command):
    assert " ".join(["Example: glassdepth", *command]) in cli(*command, "--help")


def test_the_command_line_starts_without_numpy():
    program = "import sys, glassdepth.cli.main; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_cache_is_shown_and_only_our_files_are_cleared(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("GLASSDEPTH_CACHE", str(tmp_path))
    (ours := cache_path("features", 1)).mkdir(parents=True)
    (ours / "blob").write_bytes(bytes(3_000_000))
    (mine := ours.with_name("notes.txt")).write_text("mine")
    assert "3 MB  Encoder features" in cli("cache") and ours.exists()
    cli("cache", "--clear")
    assert mine.exists() and not ours.exists()
