"""What a saved model is put to, beyond the task and the settings of its architecture."""

import numpy as np
import pytest
import timm
import torch
import transformers

import unlid
from tests.architectures import TEXT, text_model
from tests.planted import scene
from tests.planted_text import assert_matches, called


def test_a_language_model_with_a_checkpoint_is_the_base_of_a_classifier(tmp_path):
    module, tokens = text_model("llama")
    transformers.LlamaForCausalLM(module.config).save_pretrained(tmp_path / "base")
    tokens.save_pretrained(tmp_path / "base")
    torch.save(module.state_dict(), tmp_path / "best.pt")
    result = unlid.explain(text=TEXT, model=tmp_path / "base", checkpoint=tmp_path / "best.pt")
    assert_matches(result, called(module, tokens))


def test_vectors_come_from_a_folder_without_safetensors(tmp_path):
    module, tokens = text_model("bert")
    module.config.save_pretrained(tmp_path), tokens.save_pretrained(tmp_path)
    torch.save(module.state_dict(), tmp_path / "pytorch_model.bin")
    expected = module.get_input_embeddings().weight[tokens.vocab["soup"]].detach()
    np.testing.assert_array_equal(unlid.load_vectors(tmp_path)["soup"], expected)


def test_a_checkpoints_own_normalisation_is_asked_for(tmp_path):
    weights = timm.create_model("test_resnet", num_classes=2).state_dict()
    torch.save({"model": weights, "mean": [0.2] * 3, "std": torch.tensor(0.1)}, tmp_path / "a.pt")
    with pytest.raises(unlid.InputError, match=r"--mean 0.2,0.2,0.2 --std 0.1\."):
        unlid.explain(scene(), "test_resnet", checkpoint=tmp_path / "a.pt")
