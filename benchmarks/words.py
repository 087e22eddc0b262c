"""Word vectors beside gensim, from the text file to trained vectors.

env -u OPENBLAS_CORETYPE python -m benchmarks.words TEXT_FOLDER [PART...]

The folder holds dictionary-corpus.txt.xz, eval/ and bilingual/. gensim scores every set of vectors.
"""

import argparse
import lzma
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from gensim.models import FastText, KeyedVectors, Word2Vec
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

import unlid

OURS = {"dim": 100, "window": 5, "min_count": 5, "negatives": 5, "subsample": 1e-3, "workers": 2}
THEIRS = {
    "vector_size": 100,
    "window": 5,
    "min_count": 5,
    "negative": 5,
    "sample": 1e-3,
    "workers": 2,
}
PEAK = """import sys, time, unlid
start = time.perf_counter()
unlid.train_vectors(sys.argv[2:], sys.argv[1], epochs=1, workers=2)
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
print(f"{time.perf_counter() - start:.1f} s, {int(peak) / 1024:,.0f} MB")"""


def timed(function, *arguments, **options):
    start = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start


def keyed(words, matrix):
    found = KeyedVectors(matrix.shape[1])
    found.add_vectors(words, matrix)
    return found


def show(name, seconds, vectors, data, peer=None):
    analogies = vectors.evaluate_word_analogies(data / "eval/questions-words.txt", 30_000)[0]
    pairs = [
        vectors.evaluate_word_pairs(data / "eval" / file)[1][0]
        for file in ("wordsim353.tsv", "simlex999.txt")
    ]
    ratio = f"  {peer / seconds:.1f}x" if peer else ""
    print(
        f"{name:22}{seconds:6.1f} s  {analogies:.1%}  {pairs[0]:.3f}  {pairs[1]:.3f}{ratio}",
        flush=True,
    )


def ours(corpus, method, **options):
    unlid.train_vectors([["a", "b"] * 9], method, epochs=1)  # Loads the compiled kernels.
    return timed(unlid.train_vectors, corpus, method, **options)


def training(data, corpus):
    for method, peer, options in (
        ("skipgram", Word2Vec, {"sg": 1, "alpha": 0.05, "epochs": 3}),
        ("cbow", Word2Vec, {"sg": 0, "alpha": 0.025, "epochs": 3}),
        ("fasttext", FastText, {"sg": 1, "alpha": 0.05, "epochs": 1}),
    ):
        model, theirs = timed(peer, corpus_file=str(corpus), **THEIRS, **options)
        show(f"gensim {method}", theirs, keyed(model.wv.index_to_key, model.wv.vectors), data)
        if method == "skipgram":
            epoch = model.total_train_time / 3
        del model
        vectors, seconds = ours(corpus, method, epochs=options["epochs"], **OURS)
        show(f"unlid {method}", seconds, keyed(vectors.words, vectors.matrix), data, theirs)
    vectors, seconds = ours(corpus, "glove", workers=2)
    show("unlid glove, defaults", seconds, keyed(vectors.words, vectors.matrix), data)
    own = np.mean([epoch_record.seconds for epoch_record in vectors.training.epochs])
    print(f"an epoch: GloVe {own:.2f} s, gensim's skip-gram {epoch:.1f} s, {epoch / own:.0f}x")


def plain_svd(corpus, window=5):
    lines = [line.split() for line in corpus.read_text().splitlines()]
    counts = Counter(word for line in lines for word in line)
    words = [word for word, count in counts.most_common() if count >= 5]
    index = {word: word_id for word_id, word in enumerate(words)}
    rows = [[index[word] for word in line if word in index] for line in lines]
    ids = np.array([word_id for row in rows for word_id in row], np.int32)
    line_ids = np.repeat(np.arange(len(rows)), [*map(len, rows)])
    matrix = sparse.csr_array((len(words),) * 2, dtype=np.float32)
    for distance in range(1, window + 1):
        same = line_ids[distance:] == line_ids[:-distance]
        weights = np.full(same.sum(), 1 - (distance - 1) / window, np.float32)
        matrix += sparse.csr_array(
            (weights, (ids[distance:][same], ids[:-distance][same])), matrix.shape
        )
    matrix = (matrix + matrix.T).tocoo()
    totals = matrix.sum(1)
    contexts = totals**0.75 / (totals**0.75).sum()
    matrix.data = np.maximum(0, np.log(matrix.data / totals[matrix.row] / contexts[matrix.col]))
    matrix.eliminate_zeros()
    left, singular, _ = randomized_svd(matrix.tocsr(), 100, n_iter=5, random_state=0)
    return words, left * singular**0.5


def svd(data, corpus):
    found, theirs = timed(plain_svd, corpus)
    show("SciPy, scikit-learn", theirs, keyed(*found), data)
    vectors, seconds = ours(corpus, "svd", **OURS)
    show("unlid svd", seconds, keyed(vectors.words, vectors.matrix), data, theirs)


def files(data, corpus):
    vectors, questions = ours(corpus, "svd")[0], data / "eval/questions-words.txt"
    peer = keyed(vectors.words, vectors.matrix)
    (score, _), theirs = timed(peer.evaluate_word_analogies, questions, 30_000)
    result, seconds = timed(vectors.evaluate, questions)
    print(
        f"analogies: gensim {theirs:.2f} s ({score:.2%}), unlid {seconds:.2f} s "
        f"({result.scores[0].score.value:.2%}), {theirs / seconds:.1f}x"
    )
    path, matrix = (
        corpus.with_name("large.vec"),
        np.random.default_rng(0).normal(0, 0.2, (200_000, 300)),
    )
    vectors.save(path)
    unlid.load_vectors(path)
    unlid.Vectors(map("word{}".format, range(len(matrix))), matrix.round(5)).save(path)
    peer, theirs = timed(KeyedVectors.load_word2vec_format, path)
    opened, seconds = timed(unlid.load_vectors, path)
    assert np.array_equal(peer.vectors, opened.matrix)
    print(
        f"{path.stat().st_size / 2**20:.0f} MB of text: gensim {theirs:.1f} s, unlid {seconds:.2f} "
        f"s, {theirs / seconds:.0f}x"
    )


def translation(data, corpus):
    bibles, pairs = (
        [data / f"bilingual/bible.{language}.txt" for language in ("en", "es")],
        data / "bilingual/en-es.tsv",
    )
    source, target = map(unlid.train_vectors, bibles)
    for method in ("procrustes", "least-squares"):
        found = [source.align(target, pairs, method=method, seed=seed) for seed in range(5)]
        first, five = (
            np.mean([getattr(alignment, f"precision_at_{n}").value for alignment in found])
            for n in (1, 5)
        )
        print(
            f"{method}: {first:.1%} at 1, {five:.1%} at 5, over 5 splits with {found[0].held_out} "
            "held-out words"
        )


def growth(data, corpus):
    """Ten copies have the vocabulary of one, at ten times the least count."""
    large = corpus.with_name("large.txt")
    large.write_bytes(corpus.read_bytes() * 10)
    for method in ("skipgram", "cbow", "fasttext", "glove", "svd"):
        for path, times in ((corpus, 1), (large, 10)):
            code = PEAK.replace("epochs=1", f"epochs=1, min_count={5 * times}")
            print(f"{method}, {times} times: ", end="", flush=True)
            subprocess.run([sys.executable, "-c", code, method, path], check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (training, svd, files, translation, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=[*parts])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        text = Path(scratch) / "corpus.txt"
        text.write_bytes(
            lzma.decompress((arguments.data / "dictionary-corpus.txt.xz").read_bytes())
        )
        for name in arguments.parts:
            parts[name](arguments.data, text)
