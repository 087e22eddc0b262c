"""What may be replaced, what is tried before the work, and writes that stand or fall together."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unlid import InputError
from unlid.files.atomic import together, write_atomically
from unlid.files.destinations import check_destination
from unlid.files.naming import Outputs, fitted, mark_for, stem_of
from unlid.files.texts import without_folders


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("kept.html", "is read-only"),
        ("locked/a.html", "folder is read-only"),
        ("locked/new/a.html", "folder is read-only"),
        ("kept.html/a.html", "Not a directory"),
        ("new/" + "x" * 300, "too long"),
        ("locked", "is a folder"),
        ("pipe", "a device or a pipe"),
        ("nowhere/a.html", "No such file"),
    ],
)
def test_a_destination_is_tried_without_a_trace(name, message):
    Path("kept.html").touch(0o444)
    Path("locked").mkdir(0o555)
    Path("nowhere").symlink_to("unmounted")
    os.mkfifo("pipe")
    before = contents()
    check_destination(Path("new/deep/a.html"))
    with pytest.raises(InputError, match=message):
        check_destination(Path(name))
    assert contents() == before


@pytest.mark.parametrize(
    "content",
    [
        '"rank","table_row","score","verdict"\r\n"1","7","0.9",""\r\n'.encode("utf-8-sig"),
        "Week 3\nVerdict;Bemerkung für uns;table_row;score\nyes;;7;0,9\n".encode("cp1252"),
        "table_row\tscore\tverdict\n7\t0.9\tno\n".encode("utf-16"),
    ],
)
def test_a_queue_stays_however_its_reviewers_saved_it(content):
    Path("q.csv").write_bytes(content)
    with pytest.raises(InputError, match="reviewers' queue"):
        write_atomically(Path("q.csv"), b"new")
    assert contents() == {"q.csv": content}


def test_other_files_are_replaced_and_keep_their_mode():
    (path := Path("cases.csv")).write_text("case,verdict\n1,guilty\n")
    path.chmod(0o600)
    write_atomically(path, b"new")
    assert (contents(), path.stat().st_mode & 0o777) == ({"cases.csv": b"new"}, 0o600)


@pytest.mark.parametrize("failing", ["the work", "the last move"])
def test_files_that_are_written_together_fail_together(failing):
    Path("old").write_bytes(b"old")
    with pytest.raises((KeyboardInterrupt, InputError)), together():
        for name in ("old", "new/folder/file", "last"):
            write_atomically(Path(name), b"new")
        if failing == "the work":
            raise KeyboardInterrupt
        Path("last").touch(0o444)
    Path("last").unlink(missing_ok=True)
    assert contents() == {"old": b"old"}


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        ("loans.2025.csv", "loans.2025"),
        ("loans.2026.CSV.gz", "loans.2026"),
        ("loans.2026.zip", "loans.2026"),
        ("loans.2027", "loans.2027"),
        ("glove.6B.100d.txt", "glove.6B.100d"),
        ("a[1].parquet", "a[1]"),
        (".hidden", ".hidden"),
    ],
)
def test_a_stem_lacks_only_the_ending(name, stem):
    Path(name).touch()
    assert stem_of(Path(name)) == stem


@given(st.text(st.characters(codec="utf-8"), max_size=300))
def test_any_stem_is_cut_to_a_name_that_fits(stem):
    name = fitted(stem, ".unlid.html")
    assert len(name.encode()) <= 255 and stem.startswith(name.removesuffix(".unlid.html"))


def saved(outputs):
    with outputs.saving():
        write_atomically(outputs.paths[0], mark_for(outputs.paths[0]).encode())
    return str(outputs.paths[0])


def test_commands_that_start_at_once_do_not_share_a_name():
    started = [Outputs([], "a", ".x", [Path(source)]) for source in ("en/a", "es/a", "fr/a")]
    assert [*map(saved, started)] == ["a.x", "a-2.x", "a-3.x"]
    Path("a.x").unlink()
    assert saved(Outputs([], "a", ".x", [Path("fr/../fr/a").absolute()])) == "a-3.x"


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("No such file: '/home/ann/My Files/a.txt'.", "No such file: 'a.txt'."),
        (r"Cannot open C:\Users\Ann Lee\a.bin now", "Cannot open a.bin now"),
        ("Failed (OSError: ../x/a: no ~/y/b)", "Failed (OSError: a: no b)"),
        ("timm/resnet18 gave 1 / 0 and/or NaN", "timm/resnet18 gave 1 / 0 and/or NaN"),
    ],
)
def test_a_stored_message_loses_its_folders(message, shown):
    assert without_folders(message) == shown
