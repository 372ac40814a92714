"""`scripts/setup` selects the interpreter in `.python-version`."""

import shutil
import subprocess
import sys

import pytest
from helpers import ROOT


@pytest.fixture
def checkout(tmp_path):
    """A checkout that requires this interpreter's version, and a `bin` directory without any Python."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / ".python-version").write_text("{}.{}\n".format(*sys.version_info))
    (tmp_path / "bin").mkdir()
    for name in ("bash", "cat", "dirname"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    return tmp_path


def run_setup(checkout):
    environment = {"PATH": str(checkout / "bin")}
    return subprocess.run([checkout / "scripts/setup"], env=environment, capture_output=True, text=True, check=False)


def test_missing_interpreter_gives_install_instructions(checkout):
    result = run_setup(checkout)
    assert result.returncode == 1
    assert "Python {}.{} was not found. Install it".format(*sys.version_info) in result.stderr


def test_virtual_environment_of_another_version_is_recreated(checkout):
    (checkout / "bin/python3").symlink_to(sys._base_executable)
    (checkout / ".venv/bin").mkdir(parents=True)
    for name in ("python", "pip"):
        (checkout / ".venv/bin" / name).write_text("#!/bin/sh\necho 3.11\n")
        (checkout / ".venv/bin" / name).chmod(0o755)
    run_setup(checkout)  # It stops before installing, since this checkout has no pyproject.toml.
    assert (checkout / ".venv/bin/python").samefile(sys._base_executable)
