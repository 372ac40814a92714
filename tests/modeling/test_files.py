"""Atomic writes, and the validation of the model cache."""

import os

import pytest

from swaylens import SwaylensError
from swaylens.files import write_atomically
from swaylens.loading import cache


@pytest.mark.parametrize("is_directory", [False, True])
def test_path_that_appeared_during_a_write_is_not_replaced(is_directory, tmp_path):
    def write_content(path, content):
        file_path = path / "file" if is_directory else path
        file_path.parent.mkdir(exist_ok=True)
        file_path.write_text(content)
        return file_path

    output_path = tmp_path / "output"
    with pytest.raises(SwaylensError, match="already in use"), write_atomically(output_path, overwrite=False) as path:
        write_content(path, "new")
        existing_path = write_content(output_path, "existing")
    assert existing_path.read_text() == "existing"
    assert list(tmp_path.iterdir()) == [output_path]


@pytest.mark.parametrize("max_checksummed_bytes", [0, 100])
@pytest.mark.parametrize(
    ("modify_directory", "expected_build_count"),
    [
        (lambda directory: None, 1),
        (lambda directory: os.utime(directory / "weights", (0, 0)), 1),
        (lambda directory: (directory / "weights").write_text("1"), 2),
        (lambda directory: (directory / "weights").write_text("000"), 2),
        (lambda directory: (directory / "weights").unlink(), 2),
        (lambda directory: (directory / "manifest.json").write_bytes(b"\xff"), 2),
        (lambda directory: (directory / "manifest.json").unlink(), 2),
    ],
    ids=["intact", "copied", "truncated", "overwritten", "deleted", "damaged manifest", "no manifest"],
)
def test_cache_is_rebuilt_only_if_damaged(
    modify_directory, expected_build_count, max_checksummed_bytes, tmp_path, monkeypatch
):
    monkeypatch.setattr(cache, "cached_assets_path", lambda *_: tmp_path)
    monkeypatch.setattr(cache, "_MAX_ALWAYS_CHECKSUMMED_BYTES", max_checksummed_bytes)
    built_paths = []

    def build_directory(path):
        path.mkdir()
        (path / "weights").write_text("123")
        os.utime(path / "weights", (1000, 1000))
        built_paths.append(path)

    modify_directory(cache.get_or_build_cache_directory("model", "key", build_directory))
    assert (cache.get_or_build_cache_directory("model", "key", build_directory) / "weights").read_text() == "123"
    assert len(built_paths) == expected_build_count
