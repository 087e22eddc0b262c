import numpy as np
import pytest
import torch

import unlid
from tests.planted_words import TOPICS, sentences
from unlid import progress
from unlid.language.models.neural import loss, training
from unlid.language.models.neural.networks import Shape, build_network

SMALL = {"dim": 24, "epochs": 2}
KINDS = [
    ("feedforward", {}),
    ("rnn", {}),
    ("rnn", {"activation": "sigmoid"}),
    ("rnn", {"activation": "relu"}),
    ("lstm", {}),
]


@pytest.mark.parametrize(("kind", "options"), KINDS)
def test_a_network_learns_topics_and_is_saved_whole(kind, options, tmp_path):
    state = torch.get_rng_state()
    model = unlid.train_language_model(
        sentences(), kind, **SMALL | {"epochs": 4, "rate": 0.02}, **options
    )
    assert torch.equal(state, torch.get_rng_state())
    shares = dict(zip(model.words, model.probabilities("pear of plum"), strict=True))
    assert sum(shares.values()) == pytest.approx(1)
    assert sum(shares[word] for word in TOPICS["fruit"]) > 0.5
    loaded, held = unlid.load_language_model(model.save(tmp_path / "a.lm")), sentences(50, 1)
    assert loaded.score(held).perplexity == model.score(held).perplexity < 14
    ids = model.encode("pear of plum apple\n", strict=True)
    assert np.exp(model.log_probabilities(ids)[3]) == pytest.approx(shares["apple"], rel=1e-4)
    assert np.array_equal(unlid.load_vectors(tmp_path / "a.lm").matrix, model.vectors().matrix)


@pytest.mark.parametrize(("hidden", "tied"), [(11, False), (7, True)])
def test_the_feed_forward_network_is_the_chapters(hidden, tied):
    model = unlid.train_language_model(
        sentences(50), "feedforward", order=4, dim=7, hidden=hidden, tied=tied, epochs=1
    )
    d, h, n, v = 7, hidden, 3, len(model.words)
    assert model.training.parameters == d * v + n * d * h + h + h * v * (not tied)
    weights = {name: tensor.numpy() for name, tensor in model.network.state_dict().items()}
    x = weights["embeddings"][model.context("nile the pear")].ravel()
    z = weights.get("untied", weights["embeddings"]) @ np.tanh(
        weights["layer.weight"] @ x + weights["layer.bias"]
    )
    assert model.probabilities("of nile the pear") == pytest.approx(
        np.exp(z) / np.exp(z).sum(), rel=1e-4
    )


def test_the_sampled_denominator_has_no_bias(monkeypatch):
    monkeypatch.setattr(loss, "_MIN_SAMPLE_SIZE", 60)
    torch.manual_seed(0)
    network, hidden = (
        build_network(Shape("rnn", 500, 8, 8, 0, "tanh", True)),
        8 * torch.randn(1, 1, 8),
    )
    sampled, generator = (
        loss.SampledSoftmaxLoss(1000 // np.arange(1, 501)),
        np.random.default_rng(0),
    )
    with torch.no_grad():
        found = [sampled(network, hidden, np.array([[400]]), generator).exp() for _ in range(1500)]
        expected = 1 / network.logits(hidden)[0, 0].softmax(0)[400].item()
    assert np.mean(found) == pytest.approx(expected, rel=0.02) and np.std(found) > 0


@pytest.mark.parametrize("kind", ["feedforward", "lstm"])
def test_a_resumed_training_equals_an_unbroken_one(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_CHECKPOINT_SECONDS", 0)
    lines, path, steps = sentences(300), tmp_path / "checkpoint", []
    whole = unlid.train_language_model(lines, kind, **SMALL)

    def stop(step):
        steps.append(step)
        if len(steps) == 100:
            raise KeyboardInterrupt

    token = progress.listener.set(stop)
    with pytest.raises(KeyboardInterrupt):
        unlid.train_language_model(lines, kind, checkpoint=path, **SMALL)
    with pytest.raises(unlid.InputError, match="other settings"):
        unlid.train_language_model(lines[1:], kind, checkpoint=path, **SMALL)
    resumed = unlid.train_language_model(lines, kind, checkpoint=path, **SMALL)
    progress.listener.reset(token)
    assert len(steps) < 180 and "validation perplexity" in steps[-1]
    assert np.array_equal(resumed.probabilities("pear"), whole.probabilities("pear"))


def test_training_stops_early_or_on_time_with_its_best_weights():
    lines, other = sentences(40), sentences(40, 1)
    model = unlid.train_language_model(
        lines, "lstm", dim=64, dropout=0, epochs=300, validation=other
    )
    seen = [validation.perplexity for validation in model.training.validations]
    assert len(seen) < 300 and "stopped early" in model.training.notes[-1]
    assert model.score(other).perplexity == pytest.approx(min(seen), rel=1e-4) != seen[-1]
    hurried = unlid.train_language_model(sentences(), "rnn", dim=8, epochs=10_000, minutes=0.001)
    assert "time limit" in hurried.training.notes[-1]


def test_embeddings_start_from_word_vectors(tmp_path):
    path = unlid.train_vectors(sentences(), dim=12).save(tmp_path / "a.vectors")
    model = unlid.train_language_model(sentences(50), "rnn", vectors=path, epochs=1, rate=1e-6)
    assert {word for word, _ in model.vectors().similar("nile", top=5)} == set(TOPICS["rivers"]) - {
        "nile"
    }
    with pytest.raises(unlid.InputError, match="is an input"):
        model.save(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "ngram", "dim": 8}, "for a network"),
        ({"kind": "lstm", "order": 3}, "Leave `order` out"),
        ({"kind": "lstm", "activation": "relu"}, "for the `kind` rnn"),
        ({"kind": "rnn", "dim": 8, "hidden": 9, "tied": True}, "equal `dim`"),
        ({"kind": "rnn", "dim": 8, "activation": "relu", "rate": 1e4}, "diverged"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(unlid.InputError, match=message):
        unlid.train_language_model(sentences(50), **options)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_a_gpu_is_used_where_there_is_one():
    model = unlid.train_language_model(sentences(), "lstm", **SMALL)
    assert model.training.settings["device"] == "cuda"
    assert model.probabilities("pear").sum() == pytest.approx(1)
