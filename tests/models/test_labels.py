import pytest
import timm
import torch

from unlid import InputError
from unlid.models.image.loading import load_image_classifier
from unlid.models.labels import Labels
from unlid.models.options import ModelOptions

PUBLISHED = Labels.with_synonyms(
    [
        "tabby, tabby cat",
        "Cardigan, corgi",
        "cardigan",
        "crane",
        "crane",
        "mouse, computer mouse",
        "7",
    ]
)


@pytest.mark.parametrize(
    ("wanted", "index"),
    [
        ("tabby", 0),
        (" Tabby_Cat", 0),
        ("tabby, tabby cat", 0),
        ("Cardigan", 1),
        ("cardigan", 2),
        ("5", 5),
        (torch.tensor(3), 3),
        ("7", 6),
    ],
)
def test_a_class_is_found_by_any_name_or_its_index(wanted, index):
    assert PUBLISHED.find(wanted) == index


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("taby", "Close names: tabby"),
        ("cat", "Close names: tabby"),
        ("crane", r"3 \(crane\), 4"),
        (-1, "0 to 6"),
        ("xyz", "Give a name"),
    ],
)
def test_a_miss_says_what_to_give(wanted, message):
    with pytest.raises(InputError, match=message):
        PUBLISHED.find(wanted)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "cat\ndog\n"),
        ("a.TXT", "\ufeffcat \r\n\r\ndog\r\n\r\n"),
        ("a.txt", "cat, dog\n"),
        ("a.json", '["cat", "dog"]'),
        ("a.json", '{"1": "dog", "0": "cat"}'),
        ("a.json", '{"dog": 1, "cat": 0}'),
        ("a.json", '{"id2label": {"0": "cat", "1": "dog"}}'),
        ("a.json", '{"0": ["n01", "cat"], "1": ["n02", "dog"]}'),
    ],
)
def test_label_files_as_people_keep_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert (
        Labels.given(str(tmp_path / name))
        == Labels.given("cat, dog")
        == Labels.given(["cat", "dog"])
    )


def test_labels_that_do_not_fit():
    with pytest.raises(InputError, match="2 labels, but the model scores 3"):
        Labels.given("cat,dog").fitted_to(3)
    with pytest.raises(InputError, match="Cannot read the labels"):
        Labels.given("missing.yaml")


def test_only_imagenets_descriptions_are_lists_of_synonyms():
    own = Labels.published(["No, benign", "Yes, malignant"])
    assert (own[0], own.find("no, Benign")) == ("No, benign", 0)
    with pytest.raises(InputError, match="Close names: No, benign"):
        own.find("benign")
    for subset in ("imagenet-1k", "imagenet-12k"):
        info = timm.data.ImageNetInfo(subset)
        labels = Labels.published([*map(info.index_to_description, range(info.num_classes()))])
        assert labels[labels.find("Tinca tinca")] == "tench"


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"label_names": {"2": "c", "0": "No, benign", "1": "b"}}, ["No, benign", "b", "c"]),
        ({"label_names": {0: "a", 2: "c"}}, ["a", "class 1", "c"]),
        ({"label_names": {"b": 1, "a": 0, "c": 2}}, ["a", "b", "c"]),
        ({"label_names": ["x", "y", "z"], "label_descriptions": {"y": "b"}}, ["x", "b", "z"]),
        ({"label_descriptions": {"0": "a", "1": "b", "2": "c"}}, ["a", "b", "c"]),
    ],
)
def test_timms_names_are_shown_as_they_were_written(tmp_path, settings, names):
    module = timm.create_model("test_resnet", num_classes=3)
    timm.models.save_for_hf(module, tmp_path, dict(settings), safe_serialization=True)
    assert load_image_classifier(tmp_path, ModelOptions()).source.labels == Labels.given(names)


def test_imagenets_names_need_evidence(tmp_path):
    def labels(model):
        return load_image_classifier(model, ModelOptions()).source.labels

    own = timm.create_model("test_resnet")
    timm.models.save_for_hf(own, tmp_path, safe_serialization=True)
    assert (labels(own), labels(tmp_path)) == (None, None)
    (tmp_path / "README.md").write_text("---\ndatasets:\n- imagenet-1k\n---")
    assert labels(tmp_path)[0] == "tench"

    published = timm.create_model("resnet18.a1_in1k", pretrained=True)
    timm.models.save_for_hf(published, tmp_path / "copy", safe_serialization=True)
    assert labels(tmp_path / "copy")[0] == labels(published.bfloat16())[0] == "tench"
    published.reset_classifier(1000)
    assert labels(published) is None
