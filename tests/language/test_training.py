"""Each kernel against a plain NumPy step, and each method on planted topics."""

import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from gensim.models.fasttext import ft_ngram_hashes
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import unlid
from tests.planted_words import TOPICS, sentences
from unlid.language.vectors.subwords import SubwordHashing
from unlid.language.vectors.training import glove, windows
from unlid.language.vectors.training.rows import table_of
from unlid.language.vectors.training.word2vec import input_rows

METHODS = ["skipgram", "cbow", "fasttext", "glove", "svd"]


def plain_windows(reaches, targets, inputs, outputs, rows, rate, averages):
    """The gradient of the logistic loss of the centre and its negatives, a window at a time."""
    loss, words = 0, targets[:, 0]
    for at, (reach, chosen) in enumerate(zip(reaches, targets, strict=True)):
        line = (words < 0).cumsum()
        near = [i for i in range(len(words)) if 0 < abs(i - at) <= reach and line[i] == line[at]]
        if words[at] < 0 or not (near := [words[i] for i in near if words[i] >= 0]):
            continue
        hidden = np.array([inputs[rows[word]].mean(0) for word in near])
        hidden = hidden.mean(0, keepdims=True) if averages else hidden
        chosen = [chosen[0], *(negative for negative in chosen[1:] if negative != chosen[0])]
        labels, scores = np.eye(len(chosen))[0], hidden @ outputs[chosen].T
        loss += np.logaddexp(0, scores * (1 - 2 * labels)).sum()
        errors = rate * (labels - expit(scores))
        steps = np.broadcast_to(errors @ outputs[chosen], (len(near), inputs.shape[1]))
        np.add.at(outputs, chosen, errors.T @ hidden)
        for word, step in zip(near, steps, strict=True):  # As in word2vec, each takes it whole.
            inputs[rows[word]] += step
    return loss


@pytest.mark.parametrize("dim", [5, 100])
@pytest.mark.parametrize("method", ["skipgram", "cbow", "fasttext"])
def test_a_window_is_one_gradient_step(method, dim):
    generator = np.random.default_rng(0)
    words = [chr(0x4E00 + at) * (1 + at % 3) + chr(0x5E00 + at) for at in range(40)]
    starts, parts, buckets = input_rows(words, SubwordHashing() if method == "fasttext" else None)
    inputs, outputs = (generator.normal(0, dim**-0.25, (n, dim)) for n in (40 + len(buckets), 40))
    targets = generator.integers(40, size=(40, 4)).astype(np.int32)
    targets[:, 0] = generator.permutation(40)
    targets[[9, 11, 30], 0], targets[3, 1:] = -1, [targets[3, 0], 7, 7]
    reaches = generator.integers(1, 4, 40).astype(np.int32)
    tables, averages = (table_of(inputs), table_of(outputs)), method == "cbow"
    loss, _ = windows.train_windows(reaches, targets, *tables, starts, parts, 0.05, averages)
    before, rows = inputs.copy(), np.split(parts, starts[1:-1])
    assert loss == pytest.approx(
        plain_windows(reaches, targets, inputs, outputs, rows, 0.05, averages), rel=1e-3
    )
    assert np.abs(inputs - before).max() > 0.05
    for table, expected in zip(tables, (inputs, outputs), strict=True):
        np.testing.assert_allclose(table["values"][:, :dim], expected, atol=5e-4)
        assert not table["values"][:, dim:].any()


def test_a_cell_is_one_adagrad_step():
    generator = np.random.default_rng(0)
    rows, biases, sums = generator.normal(0, 0.3, (8, 20)), np.zeros(8), np.ones((8, 2))
    cells = np.array([(at % 4, 4 + at % 3, at / 5, 1 - at / 20) for at in range(12)], glove.CELL)
    table, state = table_of(rows), np.c_[biases, sums, biases].astype(np.float32)
    loss, expected = glove.train_cells(cells, table, state, 20, 0.1), 0
    for word, context, log, weight in cells.tolist():
        miss, pair = (
            rows[word] @ rows[context] + biases[[word, context]].sum() - log,
            [word, context],
        )
        expected, gradients = expected + weight * miss**2, weight * miss * rows[pair[::-1]]
        sums[pair] += np.c_[[(weight * miss) ** 2] * 2, (gradients**2).mean(1)]
        biases[pair] -= 0.1 * weight * miss / np.sqrt(sums[pair, 0])
        rows[pair] -= 0.1 * gradients / np.sqrt(sums[pair, 1:])
    assert loss == pytest.approx(expected, rel=1e-5)
    np.testing.assert_allclose(
        np.c_[table["values"][:, :20], state[:, 0]], np.c_[rows, biases], atol=1e-5
    )


def test_svd_equals_a_dense_one():
    found = unlid.cooccurrences(sentences(), weighting="linear")
    counts = found.matrix.toarray()
    totals = counts.sum(1)
    with np.errstate(divide="ignore"):
        ppmi = np.log(counts / totals[:, None] * (totals**0.75).sum() / totals**0.75).clip(min=0)
    left, singular, _ = np.linalg.svd(ppmi)
    expected, ours = (
        left[:, :3] * singular[:3] ** 0.5,
        unlid.train_vectors(sentences(), "svd", dim=3),
    )
    np.testing.assert_allclose(ours.matrix @ ours.matrix.T, expected @ expected.T, atol=1e-3)


def test_negatives_and_subsampling_follow_their_shares():
    shares = np.array([50.0, 20, 20, 9, 1])
    keep = (np.array([0.25, 1, 1, 1, 1]) * 2**32).astype(np.int64)
    stream = np.tile(np.int32([0, 1, -1]), 20_000)
    reaches, targets = windows.draw(stream, keep, windows.alias_table(shares), 4, 5, 1)
    assert np.bincount(targets[:, 0] + 1) / 20_000 == pytest.approx([1, 0.25, 1], abs=0.01)
    assert np.bincount(targets[:, 1:].ravel()) / targets[:, 1:].size == pytest.approx(
        shares / 100, abs=0.004
    )
    assert np.bincount(reaches) / len(reaches) == pytest.approx([0, *[0.25] * 4], abs=0.01)


@given(st.lists(st.text("aé語😀я<", max_size=9), max_size=4), st.integers(1, 4), st.integers(4, 6))
def test_subwords_are_hashed_as_fasttext_hashes_them(words, shortest, longest):
    starts, found = SubwordHashing(shortest, longest, 1009).bucket_ids(words)
    expected = [ft_ngram_hashes(word, shortest, longest, 1009) for word in words]
    assert [found[a:b].tolist() for a, b in pairwise(starts)] == expected


@pytest.mark.parametrize("method", METHODS)
def test_topics_are_found_and_one_thread_repeats(method, tmp_path):
    first, again, other = (
        unlid.train_vectors(sentences(), method, workers=1, seed=s) for s in (0, 0, 1)
    )
    for words in TOPICS.values():
        assert {word for word, _ in first.similar(words[0], top=5)} == set(words[1:])
    assert first.save(tmp_path / "a").read_bytes() == again.save(tmp_path / "b").read_bytes()
    assert not np.array_equal(first.matrix, other.matrix)
    losses = [epoch.loss for epoch in first.training.epochs]
    assert method == "svd" or (len(losses) >= 5 and losses[-1] < losses[0])


def test_an_unseen_word_has_a_vector_from_its_subwords(tmp_path):
    vectors = unlid.load_vectors(unlid.train_vectors(sentences(), "fasttext").save(tmp_path / "a"))
    found = vectors.similar("Hammers")
    assert found[0][0] in TOPICS["tools"] and found.unseen == ("Hammers",)
    with pytest.raises(KeyError):
        vectors["ωψχ"]


@pytest.mark.parametrize("method", ["skipgram", "cbow", "glove"])
def test_divergence_is_an_error(method):
    with pytest.raises(unlid.InputError, match="diverged"):
        unlid.train_vectors(sentences(), method, rate=1e30 if method == "glove" else 50)


@pytest.mark.parametrize("method", ["skipgram", "fasttext", "cbow"])
def test_wide_windows_and_many_negatives_stay_stable(method):
    short = sentences()
    lines = [[word for sentence in short[at::300] for word in sentence] for at in range(300)]
    vectors = unlid.train_vectors(lines, method, window=30, negatives=25)
    assert np.abs(vectors.matrix).max() < 20


@pytest.mark.parametrize("processor", ["haswell", "generic"])
def test_the_kernels_run_without_avx_512(processor, tmp_path):
    if os.uname().machine != "x86_64":
        pytest.skip("these are names of x86 processors")
    environment = {
        "NUMBA_CPU_NAME": processor,
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    test = f"{__file__}::test_a_window_is_one_gradient_step[fasttext-100]"
    command = [sys.executable, "-m", "pytest", "-q", "--noconftest", test]  # It imports torch.
    subprocess.run(command, env=os.environ | environment, check=True)
