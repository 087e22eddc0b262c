"""A study keeps every row, keeps apart from other studies, and shows no folder of the user's."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

import unlid
from tests import planted
from tests.planted_study import mood, reviews, scenes
from unlid.explanation.study.sources.collect import collect
from unlid.explanation.study.sources.request import Request

DATA = Path(__file__).parents[2] / "data"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def home(source, model=mood):
    return unlid.study(source, model).folders[0].parent.name


def test_data_sets_that_share_a_name_and_items_do_not_share_a_folder():
    Path("b").mkdir()
    sources = ["r.2025.csv", "r.2026.csv.gz", "b/r.2025.csv"]
    for extra, source in enumerate(sources):
        reviews(6 + extra).to_csv(source)
    homes = ["r.2025.study", "r.2026.study", "r.2025-2.study"]
    assert [*map(home, sources)] == [*map(home, sources[::-1])][::-1] == homes
    tables = [pd.read_parquet(*Path(name).glob("*/predictions.parquet")) for name in homes]
    assert [*map(len, tables)] == [6, 7, 8]


def test_a_frame_is_known_by_its_items():
    first, second = reviews(12)[:7], reviews(12)[6:]
    assert home(first) != home(second)
    assert home(first[1:]) == "a data frame.study"


@pytest.mark.parametrize("name", ["reviews.csv", "reviews.2025.csv"])
def test_a_folder_of_the_first_release_is_resumed_by_its_own_input_only(name):
    shutil.copytree(DATA / "reviews-1.study", "reviews.study")
    shards = [*Path().rglob("shards/*")]
    reviews(12)[5:].to_csv("reviews.tsv", sep="\t")
    reviews(6).to_csv(name)
    assert (home("reviews.tsv"), home(name)) == ("reviews-2.study", "reviews.study")
    assert [*Path("reviews.study").rglob("shards/*")] == shards


def test_a_read_only_table_is_refused_before_any_item_is_explained():
    result = unlid.study(reviews(6), mood, folder="s")
    result.predictions.chmod(0o444)
    with pytest.raises(unlid.InputError, match="read-only"):
        unlid.study(reviews(9), mood, folder="s")
    assert len([*Path().rglob("shards/*")]) == 1


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("text,label\nfine,a\nTotal,b\n", ["fine", "Total"]),
        ("text\nfine\ntotal\n", ["fine", "total"]),
        ("text,label\nfine,a\ngood,\ntotals,\n", ["fine", "good", "totals"]),
        ("text,label\nNA,a\nnull,b\n# 1,a\ntext,label\n", ["NA", "null", "# 1", "text"]),
        ("id,text\n1,fine\n2,\n,\n3,good\n", ["fine", "", "good"]),
    ],
)
def test_every_row_is_an_item(content, texts):
    Path("t.csv").write_text(content)
    assert [item.content for item in collect("t.csv").items] == texts


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("t.txt", "a very fine film\t1\nnot good at all\t0\nwell worth a look\t1\n", "text,label"),
        ("t.csv", "It was fine.\nIt was not good.\nWell worth a look.\n", "text"),
        ("t.csv", "a.png,cat\nb.png,dog\nc.png,dog\n", "file,label"),
    ],
)
def test_a_first_item_is_not_taken_for_the_header(name, content, columns):
    Path(name).write_text(content)
    with pytest.raises(unlid.InputError, match="no header"):
        collect(name)
    assert len(collect(name, Request(reading={"columns": columns})).items) == 3


def test_a_question_may_be_the_header():
    Path("t.csv").write_text("id,How was the film?\n1,a very fine film\n2,not good at all\n")
    assert len(collect("t.csv").items) == 2


def test_every_skipped_row_is_counted():
    scenes(Path("p"), 1)
    table = pd.DataFrame({"file": ["p/plain/000.png", "gone.png", "gone.png", None]})
    result = unlid.study(table, planted.PatchWatcher(), **planted.OPTIONS)
    assert (result.count, result.models[0].count, result.skipped_count) == (4, 1, 3)


def assert_private(result):
    files = [result.save("a.html"), result.save("a.json"), result.folders[0] / "skipped.csv"]
    assert not any("secret" in file.read_text("utf-8") for file in files)
    assert "secret" not in pd.read_parquet(result.predictions).to_csv()


def test_a_column_of_paths_shows_no_folder(tmp_path):
    files = sorted(scenes(tmp_path / "secret place", 3).glob("*/*"))
    Path("secret place/broken.png").write_text("no picture")
    twin = shutil.copy(files[0], "secret place")
    others = [tmp_path / twin, tmp_path / "secret place/broken.png", r"C:\secret\gone.png"]
    Path("tables").mkdir()
    cells = [*files[:2], f"../{files[2].relative_to(tmp_path)}", *others]
    pd.DataFrame({"file": cells}).to_csv("tables/t.csv", index=False)
    result = unlid.study("tables/t.csv", planted.PatchWatcher(), **planted.OPTIONS)
    assert_private(result)
    names = ["002.png (row 1)", "000.png", "001.png", "002.png (row 4)"]
    assert pd.read_parquet(result.predictions).item.tolist() == names


def test_sources_that_lie_apart_show_no_folder_above_them():
    sources = [scenes(Path("secret/deep/day"), 2), scenes(Path("other secret/night"), 1)]
    names = [item.name for item in collect(sources).items]
    assert names == ["night/plain/000.png", "day/plain/000.png", "day/striped/001.png"]


def test_a_models_error_is_stored_without_its_folders(tmp_path):
    def fragile(texts):
        if any("poison" in text for text in texts):
            (tmp_path / "secret place" / "words.txt").read_text()
        return mood(texts)

    result = unlid.study(pd.DataFrame({"text": ["a great one", "a poison one"]}), fragile)
    assert "'words.txt'" in result.skipped[0][1]
    assert_private(result)


SLOW_MODEL = """
import multiprocessing, os, pathlib, time

def model(texts):
    if multiprocessing.current_process().name != "MainProcess":
        pathlib.Path(__file__).with_name(f"{os.getpid()}.pid").touch()
        time.sleep(60)
    return [[0, len(text) / 9] for text in texts]
"""


def test_workers_end_with_a_study_that_is_killed():
    Path("slow.py").write_text(SLOW_MODEL)
    reviews(70).to_csv("r.csv")
    words = ["-m", "unlid", "study", "r.csv", "--model", "slow.py:model", "--workers", "2"]
    with subprocess.Popen([sys.executable, *words], stderr=subprocess.PIPE) as study:
        while not [*Path().glob("*.pid")]:
            assert study.poll() is None
            time.sleep(0.1)
        os.kill(study.pid, signal.SIGKILL)
        study.communicate(timeout=30)  # Which ends once no process holds the pipe.
    assert study.returncode == -signal.SIGKILL


def test_an_unfinished_folder_of_the_first_release_is_kept_and_never_added_to():
    shutil.copytree(DATA / "reviews-1.study", "s")
    (old,) = Path("s").iterdir()
    assert "0.1.0" in unlid.study(reviews(6), mood, folder="s").notes[0]
    stored = {file: file.read_bytes() for file in old.rglob("*.*")}
    result = unlid.study(reviews(9), mood, folder="s")
    assert result.to_dict() == unlid.study(reviews(9), mood, folder="fresh").to_dict()
    assert {file: file.read_bytes() for file in old.rglob("*.*")} == stored


@pytest.mark.parametrize("medium", ["scenes", "reviews"])
def test_a_folder_of_format_2_is_summed_up_alone_and_never_added_to(medium):
    def study(count, folder):
        if medium == "reviews":
            return unlid.study(reviews(count), mood, folder=folder)
        photos = scenes(Path(f"photos-{count}"), count)
        # A photo is known by its bytes, which depend on the version of the encoder.
        shutil.copytree(DATA / "scenes", photos, dirs_exist_ok=True)
        return unlid.study(photos, planted.PatchWatcher(), folder=folder, **planted.OPTIONS)

    shutil.copytree(DATA / f"{medium}-2.study", "s")
    (old,) = Path("s").iterdir()
    whole = study(6, "s")
    assert "an earlier unlid" in whole.notes[0] and whole.folders[0].name == old.name
    stored = {file: file.read_bytes() for file in old.rglob("*.*")}
    assert study(8, "s").to_dict() == study(8, "fresh").to_dict()
    assert {file: file.read_bytes() for file in old.rglob("*.*")} == stored
    assert study(6, "s").folders[0].name != old.name  # The new method has explained them too.
