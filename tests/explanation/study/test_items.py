"""The ways in which people keep a data set."""

import shutil

import pandas as pd
import pytest

import unlid
from tests.planted_study import mood, reviews, scenes
from unlid.explanation.study.sources.collect import collect
from unlid.explanation.study.sources.request import Columns, Request
from unlid.explanation.study.truth import true_classes
from unlid.models.image.loading import load_image_classifier
from unlid.models.labels import Labels
from unlid.models.options import ModelOptions


def listed(source, **columns):
    found = collect(source, Request(Columns(**columns)))
    return [
        (item.name, item.key, label) for item, label in zip(found.items, found.labels, strict=True)
    ]


def test_a_folder_a_pattern_and_a_table_of_paths_are_the_same(tmp_path):
    folder = scenes(tmp_path / "photos", 9)
    expected = listed(folder)
    assert expected[0][::2] == ("barred/002.png", "barred")
    for junk in (".DS_Store", "plain/._000.png", "__MACOSX/a.png", "plain/000.txt", "Thumbs.db"):
        (folder / junk).parent.mkdir(exist_ok=True)
        (folder / junk).write_text("junk")
    (folder / "plain" / "up").symlink_to(folder)
    assert (
        listed(folder)
        == listed(f"{folder}/*/*.png")
        == listed([*folder.glob("[a-z]*/0*.png")])
        == expected
    )
    rows = [(name, label, "some words of a caption") for name, _, label in expected]
    pd.DataFrame(rows, columns=["File", "Class", "caption"]).to_csv(folder / "index.csv", sep=";")
    assert listed(folder / "index.csv", path="file") == expected
    with pytest.raises(unlid.InputError, match=r"“File”, “caption” as `text` or as `path`"):
        listed(folder / "index.csv")
    shutil.move(folder / "plain" / "000.png", folder / "plain" / "000.PNG")
    assert len(listed(folder)) == 9


def test_texts_in_files_equal_texts_in_any_table(tmp_path):
    table = reviews(8)
    for at, row in table.iterrows():
        (tmp_path / "texts" / row.label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "texts" / row.label / f"{at}.txt").write_text(row.review + "\r\n", "utf-8-sig")
    pd.concat([table, pd.DataFrame({"review": ["Total"]})]).to_excel(
        tmp_path / "a.xlsx", startrow=2, index=False
    )
    table.rename(columns={"review": "what they said"}).to_csv(tmp_path / "a.csv.gz")
    table.to_csv(tmp_path / "tabs.txt", sep="\t", index=False)
    (tmp_path / "lines.txt").write_text("\n\n".join(table.review))
    assert [each[1] for each in listed(tmp_path / "lines.txt")] == [
        each[1] for each in listed(table)
    ]
    sources = [
        tmp_path / "tabs.txt",
        table,
        tmp_path / "texts",
        tmp_path / "a.xlsx",
        tmp_path / "a.csv.gz",
    ]
    assert len({frozenset(each[1:] for each in listed(source)) for source in sources}) == 1


@pytest.mark.parametrize(
    ("classes", "given", "expected"),
    [
        (["NEGATIVE", "POSITIVE"], ["1", "0", "1.0", None], [1, 0, 1, -1]),
        (["NEGATIVE", "POSITIVE"], ["pos", "Neg", "positive ", "unsup"], [1, 0, 1, -1]),
        (["NEGATIVE", "POSITIVE"], ["yes", "no"], [1, 0]),
        (["NEGATIVE", "POSITIVE"], ["1", "2"], [-1, -1]),
        (["NEGATIVE", "POSITIVE"], ["0", "1", "-1"], [0, 1, -1]),
        (["NEGATIVE", "POSITIVE"], ["1", "-1"], [1, 0]),
        (["bad", "fair", "good"], ["-1", "0", "1"], [-1, -1, -1]),
        (["-1", "1"], ["1", "-1", "1.0"], [1, 0, 1]),
        (["1", "2", "3"], ["1", "3", "0"], [0, 2, -1]),
        (["tiger cat", "tench"], ["001.Tiger_Cat", "n0144-tench", "cat"], [0, 1, -1]),
    ],
)
def test_labels_mean_a_class_or_none(classes, given, expected):
    found, notes = true_classes(given, Labels.given(classes))
    assert found.tolist() == expected
    assert bool(notes) == any(a and b < 0 for a, b in zip(given, expected, strict=True))


def test_imagenets_own_folder_names():
    labels = load_image_classifier("timm/resnet18.a1_in1k", ModelOptions()).source.labels
    assert true_classes(["n01440764", "n02123045", "281_tabby"], labels)[0].tolist() == [
        0,
        281,
        281,
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": "nowhere"}, "does not exist"),
        ({"source": "*.jpg"}, "No file matches"),
        ({"source": "empty"}, "holds no pictures"),
        ({"source": "photos", "label": "kind"}, "is no table"),
        ({"source": "photos", "swap": True}, "not for photos"),
        ({"label": "lable"}, "Close names: “label”"),
        ({"show": "angry"}, "no class 'angry'"),
        ({"workers": 0}, "`workers`"),
        ({"path": "review"}, "No item could be explained"),
        ({"model": []}, "from 1 to 6 models"),
    ],
)
def test_mistakes_are_named(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    scenes(tmp_path / "photos", 2)
    model = "timm/resnet18.a1_in1k" if "path" in arguments else mood
    with pytest.raises(unlid.InputError, match=message):
        unlid.study(**{"source": reviews(4), "model": model} | arguments)
