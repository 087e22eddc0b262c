import http.server
import os
import subprocess
import sys
import threading

import pytest
import timm
import transformers

import unlid
from tests.planted import OPTIONS, PatchWatcher, scene


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": PatchWatcher()}, "does not say how it wants its pictures"),
        ({"model": PatchWatcher(), "size": 96}, "does not say how"),
        ({"model": PatchWatcher(), "size": 96, "mean": 0.5}, "together"),
        ({"model": PatchWatcher(), **OPTIONS, "mean": 128}, "Divide"),
        ({"model": PatchWatcher(), **OPTIONS, "size": "large"}, "`size` must be"),
        ({"model": PatchWatcher(), **OPTIONS, "device": "abacus"}, "Cannot use the device"),
        ({"model": PatchWatcher(), **OPTIONS, "effort": "heroic"}, "quick, normal, thorough"),
        ({"model": PatchWatcher(), **OPTIONS, "regions": 1}, "from 2 to 50"),
        ({"model": PatchWatcher(), **OPTIONS, "regions": 20, "effort": "quick"}, "at most 11"),
        ({"model": PatchWatcher(), **OPTIONS, "against": "striped"}, "another class"),
        ({"model": lambda batch: batch.softmax(1)}, r"uint8 array of shape \(1, 96, 96, 3\)"),
        ({"model": PatchWatcher(), **OPTIONS, "layers": []}, "`layers` must be"),
        ({"model": PatchWatcher(), **OPTIONS, "labels": 3}, "`labels` must be"),
        ({"model": PatchWatcher(), "mean": 0.5, "std": 0.5}, "Give `size` along"),
        ({"model": timm.create_model("test_resnet", num_classes=0)}, "has no head"),
        ({"model": 3}, "not a model"),
        ({"model": "resnet51"}, "Close torchvision names: resnet50"),
        ({"model": "weights.pth"}, "file.py:function"),
        ({"model": "missing.onnx"}, "does not exist"),
        ({"model": "./missing"}, "does not exist"),
        ({"model": "missing.py:build"}, "does not exist"),
        ({"model": "tests/planted.py:build"}, "It has: .*PatchWatcher"),
        ({"model": "facebook/dinov2-small"}, "not an image classifier"),
    ],
)
def test_mistakes_name_their_fix(arguments, message):
    with pytest.raises(unlid.InputError, match=message):
        unlid.explain(scene(), **arguments)


def test_a_folder_that_is_saved_again_is_loaded_again(tmp_path):
    for classes in (3, 4):
        module = timm.create_model("test_resnet", num_classes=classes)
        timm.models.save_for_hf(module, tmp_path, safe_serialization=True)
        assert unlid.explain(scene(), tmp_path, effort="quick").model.classes == classes


def test_a_transformers_model_says_that_it_is_multi_label():
    config = transformers.ResNetConfig(
        depths=[1] * 4, num_labels=3, problem_type="multi_label_classification"
    )
    result = unlid.explain(
        scene(), transformers.ResNetForImageClassification(config), effort="quick", **OPTIONS
    )
    assert result.model.head == "multi-label"


class NoSuchModel(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404)
        self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()

    do_HEAD = do_GET  # noqa: N815


@pytest.mark.parametrize(
    ("offline", "message"), [("0", "Check the spelling"), ("1", "hf download")]
)
def test_a_model_that_cannot_be_had_says_what_to_do(photo, tmp_path, offline, message):
    with http.server.HTTPServer(("127.0.0.1", 0), NoSuchModel) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HUB_OFFLINE": offline,
            "HF_HOME": str(tmp_path),
            "NO_PROXY": "127.0.0.1",
        }
        command = [
            sys.executable,
            "-m",
            "unlid",
            "explain",
            photo,
            "--model",
            "some/model",
            "--json",
        ]
        done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
        hub.shutdown()
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr
