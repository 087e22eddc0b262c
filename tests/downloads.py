"""Fetches the models that the tests use, so that no worker meets another's half-fetched folder.

A model that is missing here is still fetched by its test.
"""

import sys

from huggingface_hub import snapshot_download, try_to_load_from_cache

SMALL_FILES = ["*.json", "*.txt", "*.model"]
MODELS = [
    "distilbert/distilbert-base-uncased",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "distilbert/distilgpt2",
    "google/vit-base-patch16-224",
    "microsoft/resnet-50",
    "timm/resnet18.a1_in1k",
    "timm/resnet50.a1_in1k",
    "timm/vgg16.tv_in1k",
]

if __name__ == "__main__":
    for name in MODELS:
        if not try_to_load_from_cache(name, "model.safetensors"):
            try:
                for patterns in (SMALL_FILES, ["model.safetensors"]):
                    snapshot_download(name, allow_patterns=patterns, ignore_patterns="*/*")
            except OSError as error:  # The tests that need no model can still run.
                print(f"Cannot fetch {name}: {error}", file=sys.stderr)
