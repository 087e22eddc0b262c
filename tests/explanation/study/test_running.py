"""Nothing is lost, nothing is mixed, and workers give what one process does."""

import errno
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import unlid
from tests import planted
from tests.planted_study import mood, reviews, scenes
from unlid import progress

ROOT = Path(__file__).parents[3]
SCRIPT = f"""
import os, signal, sys
from pathlib import Path
sys.path.insert(0, {str(ROOT)!r})
from tests.planted import OPTIONS, PatchWatcher

def load():
    module, calls, fuse = PatchWatcher(), [], Path(__file__).with_name("fuse")
    def burn(*_):
        calls.append(1)
        Path(__file__).with_name(f"{{os.getpid()}}.pid").touch()
        stored = (shard for shard in fuse.parent.glob("*/*/shards/*") if "whole" not in shard.parts)
        if fuse.exists() and len(calls) >= 60 and any(stored):
            try:
                number = int(fuse.read_text())
                fuse.unlink()
            except FileNotFoundError:
                return
            os.kill(os.getpid(), number)
    forward = PatchWatcher.forward
    methods = {{"forward": lambda self, batch: burn() or forward(self, batch)}}
    module.__class__ = type("Fused", (PatchWatcher,), methods)
    return {{"model": module, **OPTIONS}}
"""


class Counting:
    def __init__(self, function=mood):
        self.function, self.texts = function, set()

    def __call__(self, texts):
        self.texts.update(texts)
        return self.function(texts)


@pytest.fixture
def place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenes(tmp_path / "photos", 80)
    (tmp_path / "photos" / "plain" / "005-broken.png").write_bytes(b"nothing")
    (tmp_path / "model.py").write_text(SCRIPT)
    return tmp_path


def command(*arguments, **environment):
    words = [sys.executable, "-m", "unlid", "study", "photos", "--model", "model.py:load", "--json"]
    environment = os.environ | environment
    return subprocess.run([*words, *arguments], capture_output=True, env=environment, timeout=240)


def tables(folder):
    return [pd.read_parquet(each) for each in sorted(Path(folder).glob("*/*.parquet"))]


def assert_same(ours, theirs):
    assert len(tables(ours)) == 2
    for a, b in zip(tables(ours), tables(theirs), strict=True):
        pd.testing.assert_frame_equal(a, b, rtol=1e-4, atol=1e-4)


def shards(folder):
    return {each: each.stat().st_mtime_ns for each in Path(folder).glob("*/shards/*.parquet")}


@pytest.mark.parametrize(("number", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_killed_study_goes_on_and_equals_an_unbroken_one(place, number, status):
    whole = unlid.study("photos", "model.py:load", folder="whole")
    (place / "fuse").write_text(str(int(number)))
    stopped = command()
    assert stopped.returncode == status and b"Traceback" not in stopped.stderr
    before = shards("photos.study")
    assert 0 < len(before) < len(shards("whole"))
    resumed = unlid.study("photos", "model.py:load")
    assert before.items() <= shards("photos.study").items()
    assert resumed.to_dict() == whole.to_dict()
    assert resumed.predictions.read_bytes() == whole.predictions.read_bytes()
    assert resumed.skipped == (("plain/005-broken.png", "It is not a picture, or is damaged."),)


def test_processes_give_the_same_study(place):
    unlid.study("photos", "model.py:load", folder="here")
    unlid.study("photos", "model.py:load", folder="there", workers=2)
    assert len(list(place.glob("*.pid"))) > 1
    assert_same("there", "here")


def test_two_ray_workers_give_the_same_study_though_one_is_lost(place):
    pytest.importorskip("ray")
    unlid.study("photos", "model.py:load", folder="here")
    (place / "fuse").write_text(str(int(signal.SIGKILL)))
    run = command("--ray", "local", "--workers", "2", HOME=str(place))
    assert run.returncode == 0, run.stderr
    assert not (place / "fuse").exists()
    assert (
        len(list(place.glob("*.pid"))) >= 4
    )  # This process, the command, and two or three workers.
    assert_same("photos.study", "here")


def test_a_local_ray_keeps_to_this_machine_and_can_be_joined_by_address(place):
    pytest.importorskip("ray")
    code = """
import subprocess, sys
from unlid.explanation.study.cluster import connected
with connected("local") as ray:
    node = ray._private.worker._global_node
    assert "dashboard" not in node.all_processes and node.node_ip_address == "127.0.0.1"
    sys.exit(subprocess.run([*sys.argv[1:], "--ray", node.gcs_address]).returncode)
"""
    reviews(70).to_csv("reviews.csv")
    joined = [sys.executable, "-m", "unlid", "study", "reviews.csv", "--model", "mood.py:load"]
    Path("mood.py").write_text(
        f"{SCRIPT}\nfrom tests.planted_study import mood\nload = lambda: mood"
    )
    environment = os.environ | {"HOME": str(place)}
    run = subprocess.run(
        [sys.executable, "-c", code, *joined], capture_output=True, env=environment, timeout=240
    )
    assert run.returncode == 0, run.stderr
    assert b"MapBatches" not in run.stdout + run.stderr  # As in Ray's own progress bars.
    unlid.study("reviews.csv", "mood.py:load", folder="here")
    assert_same("reviews.study", "here")


def test_only_what_changed_is_explained_again(tmp_path):
    table = reviews(100)
    unlid.study(table, Counting(), folder=tmp_path)
    table.loc[41, "review"] = "a new great one"
    table["label"] = "sad"
    model = Counting()
    result = unlid.study(table[::-1], model, folder=tmp_path, labels=["sad", "happy"])
    assert "a new one" in model.texts and len(model.texts) <= 30
    fresh = unlid.study(table[::-1], Counting(), folder=tmp_path / "new", labels=["sad", "happy"])
    assert result.to_dict() == fresh.to_dict()


def test_a_photo_that_changes_in_place_is_explained_again(tmp_path):
    folder, options = scenes(tmp_path / "p", 6), {"folder": tmp_path / "s", **planted.OPTIONS}
    unlid.study(folder, planted.PatchWatcher(), **options)
    file = folder / "plain" / "000.png"
    stat = file.stat()
    planted.scene().save(file)
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    table = pd.read_parquet(unlid.study(folder, planted.PatchWatcher(), **options).predictions)
    assert table.set_index("item").prediction["plain/000.png"] == "striped"


def test_other_settings_weights_and_functions_never_mix(tmp_path):
    table, folder = reviews(40), tmp_path / "s"
    first = unlid.study(table, Counting(), folder=folder)
    others = [
        unlid.study(table, Counting(), folder=folder, effort="quick"),
        unlid.study(table, Counting(), folder=folder, swap="gender"),
        unlid.study(table, Counting(lambda texts: mood(texts) * 1.1), folder=folder),
        unlid.study(table.assign(review=table.review + "!"), Counting(), folder=folder),
    ]
    module, photos = planted.PatchWatcher(), scenes(tmp_path / "p", 3)
    others.append(unlid.study(photos, module, folder=folder, **planted.OPTIONS))
    with torch.no_grad():
        module.features[0].weight[0, 0, 0, 0] += 1e-6
    others.append(unlid.study(photos, module, folder=folder, **planted.OPTIONS))
    assert len({each.predictions for each in [first, *others]}) == 7
    assert unlid.study(table, Counting(), folder=folder).predictions == first.predictions


def test_a_full_disk_and_a_damaged_shard_lose_nothing_else(tmp_path, monkeypatch):
    table, sync = reviews(130), os.fsync
    whole = unlid.study(table, mood, folder=tmp_path / "whole")

    def filling(descriptor):
        if len(shards(tmp_path / "s")) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        sync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling)
        with pytest.raises(unlid.InputError, match=r"No space left.*goes on"):
            unlid.study(table, mood, folder=tmp_path / "s")
    damaged, *kept = shards(tmp_path / "s").items()
    damaged[0].write_bytes(damaged[0].read_bytes()[:-50])
    assert unlid.study(table, mood, folder=tmp_path / "s").to_dict() == whole.to_dict()
    assert set(kept) <= set(shards(tmp_path / "s").items())


def test_an_item_that_breaks_the_model_is_listed_and_tried_again(tmp_path):
    table = reviews(20)
    table.loc[3, "review"], table.loc[5, "review"] = "a poison text", " "

    def fragile(texts):
        return np.where([["poison" in each] for each in texts], np.nan, mood(texts))

    result = unlid.study(table, Counting(fragile), folder=tmp_path)
    assert [name for name, _ in result.skipped] == ["row 4", "row 6"]
    assert result.models[0].count == 18
    assert unlid.study(table, Counting(), folder=tmp_path).skipped == (
        ("row 6", "The text is empty."),
    )


def test_progress_names_the_rate_and_the_time_left(tmp_path):
    steps = []
    token = progress.listener.set(steps.append)
    unlid.study(reviews(70), mood, folder=tmp_path)
    progress.listener.reset(token)
    assert any("32 of 70" in each and "a second" in each and "s left" in each for each in steps)


def test_a_model_that_changes_itself_as_it_runs_is_still_resumed(tmp_path):
    model = Counting()
    assert len({unlid.study(reviews(9), model, folder=tmp_path).predictions for _ in "ab"}) == 1


def test_a_model_that_hides_its_content_must_repeat_every_answer(tmp_path, monkeypatch):
    table, connection = reviews(60), threading.Lock()

    def remote(texts):
        with connection:
            return mood(texts) * [[1 + (text == os.environ["ODD_ONE"])] for text in texts]

    folders = []
    for odd_one in ("none", "none", table.review[41]):
        monkeypatch.setenv("ODD_ONE", odd_one)
        folders += unlid.study(table, remote, folder=tmp_path).folders
    assert folders[0] == folders[1] != folders[2]


def test_a_model_that_changed_only_for_shortened_texts_gets_another_folder(tmp_path, monkeypatch):
    table = reviews(12)

    def remote(texts):
        is_new = [
            text not in {*table.review, "A text."} and os.environ["VERSION"] == "2"
            for text in texts
        ]
        scores = mood(texts)
        return np.where(np.array(is_new)[:, None], scores[:, ::-1], scores)

    folders = []
    for version in "112":
        monkeypatch.setenv("VERSION", version)
        folders += unlid.study(table, remote, folder=tmp_path).folders
    assert folders[0] == folders[1] != folders[2]
