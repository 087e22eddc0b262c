"""Lists, torch data sets and deep pictures give the study that a folder of plain files does."""

import io
import json
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch.utils import data
from torchvision import transforms as tf
from torchvision.datasets import ImageFolder

import unlid
from tests.deep_pictures import PATIENT, dicom, png16
from tests.planted import LABELS, OPTIONS, PatchWatcher, scene
from tests.planted_study import mood, reviews, scenes
from unlid.explanation.study.job import Job, fingerprint_of
from unlid.explanation.study.sources.collect import collect
from unlid.explanation.study.sources.request import Request
from unlid.explanation.task import ExplainTask
from unlid.models.options import ModelOptions

VALIDATION = tf.Compose([tf.CenterCrop(96), tf.ToTensor(), tf.Normalize([0.5] * 3, [0.25] * 3)])


class Mapped(data.Dataset):
    def __init__(self, count, item):
        self.count, self.item, self.transform = count, item, None

    def __len__(self):
        return self.count

    def __getitem__(self, at):
        return self.transform(self.item(at)) if self.transform else self.item(at)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return ImageFolder(scenes(tmp_path / "photos", 6))


def pixels(source, **request):
    return [np.asarray(item.photo()) for item in collect(source, Request(**request)).items]


def test_every_form_gives_the_folders_pictures_and_labels(folder):
    expected, labels = pixels("photos"), collect("photos").labels
    files = [Path(file) for file, _ in folder.samples]
    unopened = [*map(Image.open, files)]
    forms = [
        unopened,
        [picture for picture, _ in folder],
        expected,
        np.stack(expected),
        torch.tensor(np.stack(expected)).permute(0, 3, 1, 2) / 255,
        [file.read_bytes() for file in files],
        [io.BytesIO(file.read_bytes()) for file in files],
        [*map(str, files)],
    ]
    for form in forms:
        assert np.array_equal(pixels(form), expected)
        pairs = [*zip(form, labels, strict=True)]
        assert np.array_equal(pixels(pairs), expected) and collect(pairs).labels == labels
    assert all(picture.tile for picture in unopened)  # None was decoded into the user's list.
    for picture in unopened:
        picture.close()
    rows = Mapped(6, lambda at: {"image": folder[at][0], "label": torch.tensor(folder[at][1])})
    rows.classes = folder.classes
    tensors = ImageFolder("photos", tf.ToTensor())
    for dataset in (folder, tensors, rows, data.ConcatDataset([folder])):
        assert np.array_equal(pixels(dataset), expected) and collect(dataset).labels == labels
    subset = data.Subset(data.Subset(folder, [5, 3, 0]), [1, 0])
    names = [item.name for item in collect("photos").items]
    assert [item.name for item in collect(subset).items] == [names[3], names[5]]
    assert np.array_equal(pixels(subset), [expected[3], expected[5]])


def test_a_data_sets_photos_are_not_turned_where_it_does_not_turn_them(folder):
    exif = Image.Exif()
    exif[274] = 6
    scene().save(folder.samples[0][0], exif=exif)
    for dataset in (folder, ImageFolder("photos", loader=Image.open), data.ConcatDataset([folder])):
        assert np.array_equal(pixels(dataset)[0], scene())
    assert np.array_equal(pixels("photos")[0], scene().rotate(-90))


def test_a_list_of_files_shows_no_folder(folder):
    assert collect([file for file, _ in folder.samples[:2]]).name == "files"


def test_a_normalised_data_set_gives_the_models_own_answers():
    dataset, model = ImageFolder("photos", VALIDATION), PatchWatcher()
    tensors = torch.stack([picture for picture, _ in dataset])
    expected = model(tensors).softmax(1).detach().max(1)
    for source, options in [
        (data.Subset(dataset, range(6)), {}),
        (dataset, {"preprocess": VALIDATION}),
        (data.TensorDataset(tensors), OPTIONS),
    ]:
        found = pd.read_parquet(unlid.study(source, model, **options).predictions)
        np.testing.assert_allclose(found.probability, expected.values, rtol=1e-4)
        names = options.get("labels", dataset.classes)
        assert found.prediction.tolist() == [names[at] for at in expected.indices]
    assert dataset.transform is VALIDATION
    for options in ({}, OPTIONS | {"std": 5}):
        with pytest.raises(unlid.InputError, match="seem to be normalised"):
            unlid.study(data.TensorDataset(tensors), model, **options)


def test_a_grey_data_set_whose_transform_does_not_resize():
    digits = Mapped(2, lambda at: scene(at).convert("L").resize((28, 28)))
    digits.transform = tf.Compose([tf.ToTensor(), tf.Normalize([0.13], [0.3])])
    model = torch.nn.Sequential(
        torch.nn.Conv2d(1, 2, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(1352, 2)
    )
    expected = model(torch.stack([digits[0], digits[1]])).softmax(1).detach().amax(1)
    found = pd.read_parquet(unlid.study(digits, model).predictions)
    np.testing.assert_allclose(found.probability, expected, rtol=1e-4)


def test_one_bright_normalised_picture_is_not_taken_for_a_plain_one():
    pictures = [np.full((8, 8, 3), 0.5)] * 40
    pictures[1] = np.full((8, 8, 3), 2.2)
    with pytest.raises(unlid.InputError, match="seem to be normalised"):
        collect(pictures)


def test_random_augmentation_is_refused(folder):
    generator, reads = np.random.default_rng(0), []
    late = Mapped(30, lambda at: reads.append(at) or scene(1 if reads.count(1) > 1 else at / 40))
    for dataset in (
        ImageFolder("photos", tf.Compose([tf.RandomGrayscale(0.001), tf.ToTensor()])),
        ImageFolder("photos", tf.ColorJitter(0.3)),
        Mapped(6, lambda at: np.asarray(folder[at][0])[:, :: generator.choice([1, -1])]),
        late,
    ):
        with pytest.raises(unlid.InputError, match="augments at random"):
            unlid.study(dataset, PatchWatcher(), **OPTIONS)


def test_a_data_set_is_never_held_in_memory_and_resumes_and_skips_what_fails():
    alive, most = [], []

    def item(at):
        picture = np.asarray(scene(1 / (at - 1) ** 2)) + np.uint8(at)  # Item 1 fails.
        alive.append(weakref.ref(picture))
        most.append(sum(ref() is not None for ref in alive))
        return picture, LABELS[1]

    unlid.study(Mapped(17, item), PatchWatcher(), **OPTIONS)
    shards = {path: path.stat().st_mtime_ns for path in Path().glob("*.study/*/shards/*")}
    study = unlid.study(Mapped(24, item), PatchWatcher(), **OPTIONS)
    after = {path: path.stat().st_mtime_ns for path in Path().glob("*.study/*/shards/*")}
    assert len(shards) == 1 and len(after) == 2 and shards.items() < after.items()
    assert max(most) <= 14  # The sample of 12, and the one in hand.
    assert study.skipped[0][0] == "item 1" and "ZeroDivisionError" in study.skipped[0][1]


def test_a_worker_gets_the_pixels_and_the_checkpoints_whole_path():
    (item,) = collect([np.asarray(scene()).astype(np.uint16) * 16]).items
    assert item.portable().photo() == item.photo() and isinstance(item.portable().picture, bytes)
    Path("last.ckpt").touch()
    task = ExplainTask("resnet18", ModelOptions(checkpoint="last.ckpt", labels="a,b"))
    sent = Job("photos", task, (), fingerprint_of(task)).portable().task
    assert (sent.model, sent.options.labels) == ("resnet18", "a,b")
    assert sent.options.checkpoint == str(Path("last.ckpt").absolute())
    with pytest.raises(unlid.InputError, match="One `checkpoint`"):
        unlid.study("photos", ["resnet18", "resnet50"], checkpoint="last.ckpt")


def test_texts_in_any_list_equal_a_frames():
    table = reviews(8)
    expected = collect(table)
    pairs = [*zip(table.review, table.label, strict=True)]
    labelled = [pairs, Mapped(8, pairs.__getitem__), {"text": table.review, "label": table.label}]
    plain = [[*table.review], table.review.set_axis(range(8, 0, -1)), table.review.to_numpy()]
    for source in labelled + plain:
        found = collect(source)
        assert [item.key for item in found.items] == [item.key for item in expected.items]
        assert found.labels == (
            [*table.label] if any(source is s for s in labelled) else [None] * 8
        )
    assert unlid.study([*table.review, None], mood).skipped == (("item 8", "The text is empty."),)


def test_a_list_of_texts_needs_no_torch():
    code = (
        "import sys, unlid; unlid.study(['a fine film', 'a dull one'],"
        "lambda texts: [[0.0, 3.0 * ('fine' in t) - 1] for t in texts]);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "texts",
    [
        ["great film", "dull"],
        ["Great acting/directing.", "10/10", "I saw it on example.com twice"],
        ["这部电影很好看", "太无聊了"],
        [*["a fine film"] * 30, "photos", "https://example.com/a"],
        {"text": ["photos", "a.jpg"]},
    ],
)
def test_texts_are_taken_for_texts(texts):
    assert collect(texts).medium == "texts"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (["phtos"], "does not exist"),
        (["cat.jpg", "dog.jpg"], "does not exist"),
        (["my cat.jgp", "my dog.jgp"], "does not exist"),
        (["holiday photos/cats 2024"], "does not exist"),
        (["photo s"], "does not exist"),
        (["photos", "more pictures"], "“more pictures” is no file"),
        (["a fine film", "a dull one", "reviws/3.txt"], "looks like a path"),
        ([("photos/plain/00.png", "plain")], "is no file"),
        (["good", "bad"], "If they are all texts"),
        ("https://example.com/photos.zip", "is a URL"),
        (["https://example.com/a.jpg"], "is a URL"),
        (pd.DataFrame({"image": ["https://example.com/a.jpg"]}), "is a URL"),
        ([("It rains.", "The street is wet.")], "pairs of texts"),
        (np.zeros((8, 8, 3)), "one picture"),
        (iter(["a fine film"]), "a length and an index"),
        (data.DataLoader(["a fine film"]), "loader.dataset"),
        ([], "no items"),
    ],
)
def test_what_is_unclear_is_never_studied_as_text(source, message):
    with pytest.raises(unlid.InputError, match=message):
        collect(source)


def test_deep_pictures_share_one_range_which_is_part_of_their_keys():
    bright = np.asarray(scene())[..., 0].astype(np.uint16) * 16
    Path("scans").mkdir()
    Path("scans/dark.png").write_bytes(png16(bright // 16))
    alone = collect("scans").items[0]
    Path("scans/light.png").write_bytes(png16(bright))
    found = collect("scans")
    dark, light = pixels("scans")
    assert dark.max() <= 16 and light.max() > 200 and found.items[0].key != alone.key
    assert "0 to 4095 became black to white, alike in 2 pictures" in found.assumed[0]
    assert "leaves 1 nearly black" in found.assumed[0]
    assert np.array_equal(pixels([bright // 16, bright]), [dark, light])

    usual = unlid.study("scans", PatchWatcher(), **OPTIONS)
    asked = unlid.study("scans", PatchWatcher(), intensity_range="0,8000", **OPTIONS)
    assert "0 to 4095" in usual.report().notes[0] and "0 to 8000" in asked.report().notes[0]
    settings = [json.loads((s.folders[0] / "settings.json").read_text()) for s in (usual, asked)]
    assert settings[1] == settings[0] | {"intensity_range": [0, 8000]} != settings[0]


def test_dicom_files_without_a_suffix_and_with_windows_of_their_own():
    stored = np.asarray(scene())[..., 0].astype(np.uint16) * 16
    Path("scans").mkdir()
    for name, centre in {"IM0001": 2000, "1.2.840.113": 1500, "a.DCM": 2000, "DICOMDIR": 1}.items():
        Path("scans", name).write_bytes(dicom(stored, WindowCenter=centre, WindowWidth=3000))
    study = unlid.study("scans", PatchWatcher(), **OPTIONS)
    assert study.count == 3 and "own window, and there are 2 different" in study.notes[0]
    assert np.ptp(pixels("scans", intensity_range=(0, 4095)), axis=0).max() == 0
    written = [study.save("a.html"), study.save("a.json"), *study.folders[0].rglob("*.*")]
    assert not any(PATIENT.encode() in path.read_bytes() for path in written)
