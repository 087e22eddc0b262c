"""No command loses a file, or its own work."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import unlid
from tests import planted, planted_text, planted_words
from tests.tables import loans
from unlid.cli import main

AUDIT = "--group sex --decision repaid"
TRIAGE = "triage a/loans.csv --score score --capacity 9 --queue q.csv"
TEXT = f"--model {planted_text.__file__}:sentiment --effort quick"
PHOTO = f"--model {planted.__file__}:PatchWatcher --size 96 --mean 0.5 --std 0.25 --effort quick"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for seed, name in enumerate("ab"):
        Path(name).mkdir()
        loans(200, seed).to_csv(f"{name}/loans.csv", index=False)
        Path(name, "corpus.txt").write_text(planted_words.text(200 + seed))
        planted.scene().rotate(seed).save(f"{name}/photo.png")
        words = ["apple", "pear", "plum", "nile"]
        unlid.Vectors(words, [[1, 2], [2, 1], [seed, 3], [3, -1]]).save(f"{name}/v.1.vectors")


def run(command):
    main(command.split())


def refused(command, capsys):
    before = made()
    with pytest.raises(SystemExit) as stopped:
        run(command)
    assert (stopped.value.code, made()) == (2, before)
    return capsys.readouterr().err


def made():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (f"audit {{}}/loans.csv {AUDIT}", "loans{}.unlid.html"),
        (f"audit {{}}/*.csv {AUDIT}", "audit{}.unlid.html"),
        ("drift a/loans.csv {}/loans.csv", "loans-drift{}.unlid.html"),
        (f"explain {{}}/photo.png {PHOTO}", "photo{}.unlid.html"),
        (f"explain --text {{}},dull {TEXT}", "text{}.unlid.html"),
        ("words train {}/corpus.txt --method svd --dim 4", "corpus{}.vectors"),
        ("words count {}/corpus.txt", "corpus{}.counts.parquet"),
        ("words plot {}/v.1.vectors apple pear --top 2", "v.1-plot{}.unlid.html"),
        ("lm train {}/corpus.txt --order 2", "corpus{}.ngram.lm"),
    ],
)
def test_each_input_keeps_a_default_name_of_its_own(command, name, capsys, tmp_path, monkeypatch):
    first, second = name.format(""), name.format("-2")
    run(command.format("a"))
    kept = made()
    assert [*kept] == [first] and not capsys.readouterr().err
    run(command.format("b"))
    printed = capsys.readouterr()
    assert second in printed.out and first in printed.err
    assert made().keys() == {first, second} and made()[first] == kept[first]
    assert not any(os.fsencode(tmp_path.name) in content for content in made().values())

    monkeypatch.chdir(shutil.copytree(".", tmp_path / "moved"))
    for source, own in (("b", second), ("./a", first))[: 1 if "--text" in command else 2]:
        os.utime(own, (0, 0))
        run(command.format(source))
        assert Path(own).stat().st_mtime and made().keys() == {first, second}


def test_a_default_name_keeps_the_whole_stem_and_tells_formats_and_sheets_apart():
    for name in ("t.2025.csv", "t.2026.csv.gz", "t.csv"):
        loans(50).to_csv(f"a/{name}")
    with pd.ExcelWriter("a/t.xlsx") as book:
        for sheet in "xy":
            loans(50).to_excel(book, sheet_name=sheet)
    for source in ("t.2025.csv", "t.2026.csv.gz", "t.csv", "t.xlsx --sheet x", "t.xlsx --sheet y"):
        run(f"audit a/{source} {AUDIT}")
    assert made().keys() == {f"t{part}.unlid.html" for part in (".2025", ".2026", "", "-2", "-3")}


def test_a_file_of_unknown_origin_stays_unless_it_is_named():
    Path("loans.unlid.html").write_text("mine")
    run(f"audit a/loans.csv {AUDIT}")
    assert made()["loans.unlid.html"] == b"mine"
    Path("loans-2.unlid.html").unlink()
    run(f"audit a/loans.csv {AUDIT} -o loans.unlid.html")
    run(f"audit a/loans.csv {AUDIT}")
    assert [*made()] == ["loans.unlid.html"] and made()["loans.unlid.html"] != b"mine"


@pytest.mark.parametrize("stem", ["x" * 251, "é" * 125, os.fsdecode(b"caf\xe9")], ids=len)
def test_any_file_name_gives_a_result(stem):
    shutil.copy("a/loans.csv", f"a/{stem}.csv")
    shutil.copy("a/corpus.txt", f"a/{stem}.txt")
    run(f"audit a/{stem}.csv {AUDIT}")
    run(f"audit a/{stem}.csv {AUDIT} -o a/a.json")
    assert unlid.load("a/a.json").source.startswith(stem[:3])
    run(f"lm train a/{stem}.txt --order 2")
    (model,) = Path().glob("*.lm")
    run(f"lm score {model} a/{stem}.txt")
    assert len(made()) == 3


def test_a_queue_and_a_read_only_report_stay(capsys):
    run(TRIAGE)
    run(
        "mitigate a/loans.csv --group sex --outcome repaid --score score --tolerance 1 -o rule.json"
    )
    assert "reviewers' queue" in refused("apply rule.json b/loans.csv -o q.csv", capsys)
    assert "reviewers' queue" in refused("words convert a/v.1.vectors q.csv", capsys)
    Path("loans-triage.unlid.html").chmod(0o444)
    assert "read-only" in refused(TRIAGE.replace("q.csv", "other.csv"), capsys)


@pytest.mark.parametrize(
    ("command", "work"),
    [
        (f"audit a/loans.csv {AUDIT} -o a.html -o locked/a.json", "audit"),
        ("explain a/photo.png -o locked/a.png", "explain"),
        ("explain a/photo.png --labels a/names.json -o a/names.json", "explain"),
        ("explain a/photo.png --model a -o a/names.json", "explain"),
        ("drift a/loans.csv a/*.json -o a/names.json", "drift"),
        ("study a -o locked/a.html", "study"),
        ("words train a/corpus.txt -o locked/a.vectors", "train_vectors"),
        ("words count a/corpus.txt -o locked/a.npz", "cooccurrences"),
        ("words align a b c --mapped locked/a.vectors", "load_vectors"),
        ("words convert a locked/a.txt", "load_vectors"),
        ("lm train a/corpus.txt -o locked/a.lm", "train_language_model"),
        ("lm convert a locked/a.lm", "load_language_model"),
        ("render a/names.json -o locked/a.html", "load"),
    ],
)
def test_the_destination_is_tried_before_the_work(command, work, capsys, monkeypatch):
    Path("locked").mkdir(0o555)
    Path("a/names.json").touch()
    monkeypatch.setitem(vars(unlid), work, lambda *_, **__: pytest.fail("The work began."))
    monkeypatch.setattr("unlid.explaining.Explainer.load", lambda *_: pytest.fail("It loaded."))
    assert ("read-only" if "locked" in command else "an input") in refused(command, capsys)


def test_python_tries_its_destinations_before_it_reads_anything():
    Path("locked").mkdir(0o555)
    for call in (
        lambda: unlid.triage("missing.csv", score="s", capacity=1, queue="locked/q.csv"),
        lambda: unlid.study("missing.csv", folder="locked/study"),
        lambda: unlid.train_language_model("missing.txt", "lstm", checkpoint="locked/c"),
    ):
        with pytest.raises(unlid.InputError, match="read-only"):
            call()


@pytest.mark.parametrize(
    "command",
    [
        TRIAGE,
        f"audit a/loans.csv {AUDIT} -o a.json -o a.html",
        "words align a/v.1.vectors b/v.1.vectors a/pairs.txt --mapped m.vectors --held-out 0.25",
    ],
)
def test_a_disk_that_fills_leaves_no_file_and_the_rerun_works(command, capsys, monkeypatch):
    words = [f"w{number}" for number in range(40)]
    Path("a/pairs.txt").write_text("".join(f"{word} {word}\n" for word in words))
    for name in "ab":
        unlid.Vectors(words, loans(40)[["income", "age"]]).save(f"{name}/v.1.vectors")
    written = []

    def filling(descriptor):
        written.append(descriptor)
        if len(written) == 2:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", filling)
    assert "No space left" in refused(command, capsys)
    run(command)
    assert len(made()) == 2
