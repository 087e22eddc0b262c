import os

import pytest

from unlid import InputError
from unlid.files.atomic import write_atomically
from unlid.files.destinations import check_destination


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "new" / "a.html"
    write_atomically(path, b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_atomically(path, b"new")
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


def test_an_input_is_refused_under_any_name(tmp_path):
    photo = tmp_path / "a.png"
    photo.touch()
    (tmp_path / "link.png").symlink_to(photo)
    with pytest.raises(InputError, match="never overwrites"):
        check_destination(tmp_path / "link.png", [photo])
