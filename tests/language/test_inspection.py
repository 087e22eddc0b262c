from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from scipy.stats import ortho_group, permutation_test

import unlid
from tests.planted_words import text
from unlid.cli import main
from unlid.language.vectors.inspection import mapping
from unlid.language.vectors.inspection.mapping import hubness

DATA = Path(__file__).parents[1] / "data" / "language"


@pytest.fixture(scope="module")
def trained(shared):
    return unlid.train_vectors(shared / "text" / "ptb" / "ptb.train.txt", "svd", dim=50)


@pytest.fixture(scope="module")
def published(shared):
    return unlid.load_vectors(shared / "text" / "weat" / "word2vec_weat.txt")


def keyed(vectors):
    found = KeyedVectors(vectors.dim)
    found.add_vectors(vectors.words, vectors.matrix)
    return found


def test_tejuino_is_nearest_to_wine():
    words = ["tejuino", "loud", "motor-oil", "tortillas", "choices", "wine"]
    table = [[1, 1, 1, 1], [0, 0, 0, 0], [1, 0, 0, 0], [0, 1, 0, 1], [0, 1, 0, 0], [1, 1, 1, 0]]
    vectors = unlid.Vectors(words, table)
    found = vectors.similar("tejuino")
    assert found[0] == ("wine", pytest.approx(3**0.5 / 2)) and found[-1] == ("loud", 0)
    with pytest.raises(unlid.InputError, match="all zeros"):
        vectors.similar("loud")
    with pytest.raises(unlid.InputError, match="Near spellings: tortillas"):
        vectors.similar("tortilas")


def test_neighbours_and_analogies_equal_gensims(trained):
    theirs = keyed(trained)
    for ours, expected in (
        (trained.similar("Monday"), theirs.most_similar("monday")),
        (trained.analogy("he", "his", "she"), theirs.most_similar(["his", "she"], ["he"])),
    ):
        assert dict(ours) == pytest.approx(dict(expected), abs=1e-5)
        assert [word for word, _ in ours] == [word for word, _ in expected]


def test_scores_and_coverage_equal_gensims(trained, shared, tmp_path):
    cased = unlid.Vectors(
        [*trained.words[:4000], *(w.title() for w in trained.words[:900])],
        trained.matrix[np.r_[:4000, :900]] + 1e-3,
    )
    questions, pairs = (
        shared / "text" / "eval" / n for n in ("questions-words.txt", "wordsim353.tsv")
    )
    for vectors in (trained, cased):
        analogies = vectors.evaluate(questions, max_words=5000).scores[0]
        score, sections = keyed(vectors).evaluate_word_analogies(questions, 5000)
        assert (
            analogies.score.value == pytest.approx(score, abs=0.002) and analogies.total == 19_544
        )
        assert analogies.covered == len(sections[-1]["correct"] + sections[-1]["incorrect"])
    _, (expected, _), unknown = keyed(trained).evaluate_word_pairs(pairs)
    rows = [line.replace(".", ",").split("\t") for line in pairs.read_text().splitlines()[2:]]
    (tmp_path / "a.csv").write_text(
        "\r\n".join(["My pairs;;", "Word 1;Word 2;Mean", ";;", *map(";".join, rows)])
    )
    for scored in trained.evaluate([pairs, tmp_path / "a.csv"]).scores:
        assert scored.score.value == pytest.approx(expected, abs=1e-4)
        assert 100 - 100 * scored.covered / scored.total == pytest.approx(unknown)


def test_weat_gives_the_published_effect_sizes(published):
    found = published.bias([1, 6, "gender-math", 8])
    assert [test.effect_size for test in found.tests] == pytest.approx(
        [1.539, 1.890, 0.966, 1.244], abs=1e-3
    )
    assert "male names to career" in found.report().summary[0]


def test_the_permutation_test_equals_scipys(published):
    (test,) = published.bias(7).tests
    a, b = (word_set.words for word_set in test.attributes)

    def lean(word):
        return np.subtract(
            *(np.mean([published.similarity(word, w) for w in words]) for words in (a, b))
        )

    samples = [[*map(lean, word_set.words)] for word_set in test.targets]
    expected = permutation_test(
        samples, lambda x, y: x.sum() - y.sum(), n_resamples=np.inf, alternative="greater"
    )
    assert test.p_value == pytest.approx(expected.pvalue, abs=1e-4)


def test_random_vectors_seldom_show_a_lean(published):
    generator = np.random.default_rng(0)
    found = [
        unlid.Vectors(published.words, generator.normal(size=(347, 20))).bias([6, 7, 8]).clear
        for _ in range(60)
    ]
    assert sum(map(bool, found)) <= 6


def test_own_lists_and_a_direction(published, tmp_path):
    (tmp_path / "jobs.txt").write_text("executive\r\nsalary\r\noffice\r\nunheard-of\r\n")
    found = published.bias(
        targets=["John,Paul,Mike,Kevin", ["Amy", "Joan", "Lisa", "Sarah"]],
        attributes=[tmp_path / "jobs.txt", "home family wedding"],
        direction=["he,she", "man,woman"],
    )
    (test,) = found.tests
    assert test.effect_size > 1 and test.attributes[0].missing == ("unheard-of",)
    assert {"his", "him"} <= dict(found.leaning.first).keys() and "her" in dict(
        found.leaning.second
    )


@pytest.mark.parametrize("method", ["procrustes", "least-squares"])
def test_a_planted_rotation_is_found_from_other_words(method):
    generator = np.random.default_rng(0)
    matrix, order = generator.normal(size=(600, 20)), generator.permutation(600)
    turned = (matrix @ ortho_group.rvs(20, random_state=0) + generator.normal(0, 0.3, (600, 20)))[
        order
    ]
    ours, theirs = (
        unlid.Vectors([f"a{n}" for n in range(600)], matrix),
        unlid.Vectors([f"b{n}" for n in order], turned),
    )
    found = ours.align(
        theirs, [(f"a{n}", f"b{n}") for n in range(150)], method=method, translate="a599"
    )
    assert (found.trained, found.held_out) == (120, 30) and found.precision_at_1.value > 0.9
    assert found.translate("a400")[0] == "b400" and found.translations[0].found[0] == "b599"
    assert found.mapped.plot(["a300", "a301"], beside=theirs).groups[1].words == ("b300", "b301")
    shuffled = ours.align(theirs, [(f"a{n}", f"b{order[n]}") for n in range(150)], method=method)
    assert shuffled.precision_at_5.value < 0.15  # Nothing of the held-out words leaks.


def test_parallel_pairs_are_drawn_parallel():
    matrix = np.array([[1, 0, 0, 1], [1, 0, 0, -1], [0, 1, 0, 1], [0, 1, 0, -1]])
    found = unlid.Vectors(["man", "woman", "king", "queen"], matrix).plot(
        pair=["man,woman", "king,queen"]
    )
    (group,) = found.groups
    steps = np.diff(np.c_[group.x, group.y], axis=0)[::2]
    assert steps[0] == pytest.approx(steps[1]) and "1.000" in found.finding


def test_every_command_saves_a_result_that_renders_the_same(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "topics.txt").write_text(text().replace("melon", "<b>[red]"))
    (tmp_path / "q.txt").write_text(": one\napple pear nile volga\n")
    (tmp_path / "p.tsv").write_text("".join(f"{w}\t{w}\n" for w in sorted(set(text().split()))))
    main(["words", "train", "topics.txt", "--dim", "8"])
    assert "Trained 20 skipgram vectors" in capsys.readouterr().out
    main(["words", "convert", "topics.vectors", "topics.bin"])
    main(["words", "count", "topics.txt"])
    for words in (
        "similar topics.bin apple",
        "analogy topics.vectors apple pear nile",
        "evaluate topics.vectors q.txt",
        "align topics.vectors topics.bin p.tsv --mapped m.vectors --translate nile",
        "bias topics.vectors",
        "bias topics.vectors --direction apple,nile --targets pear,plum volga,rhine "
        "--attributes grape,cherry loire,ganges",
        "plot topics.vectors apple nile",
        "plot m.vectors apple --beside topics.vectors",
    ):
        main(["words", *words.split(), "-o", "a.json", "-o", "a.html"])
        page = unlid.load("a.json").save("b.html").read_text()
        assert page == (tmp_path / "a.html").read_text() and "<b>[red]" not in page
    with pytest.raises(SystemExit):
        main(["words", "train", "topics.txt", "--out", "topics.txt"])
    assert "is an input" in capsys.readouterr().err


def test_hubness_is_the_mean_of_the_ten_nearest():
    keys, others = (np.random.default_rng(n).normal(size=(n, 8)).astype("f") for n in (30, 500))
    assert hubness(keys, others) == pytest.approx(
        np.sort(keys @ others.T)[:, -10:].mean(1), rel=1e-5
    )


def test_an_unseen_word_to_translate_is_refused_before_aligning(monkeypatch):
    vectors = unlid.load_vectors(DATA / "vectors-1.vectors")
    assert vectors.get("pears") is not None
    monkeypatch.setattr(mapping, "procrustes", lambda *_: pytest.fail("it began to align"))
    with pytest.raises(unlid.InputError, match="Near spellings: pear"):
        vectors.align(vectors, [(word, word) for word in vectors], translate="pears")


@pytest.mark.parametrize("saved", sorted(DATA.glob("*.json")), ids=lambda path: path.stem)
def test_every_result_has_its_finding(saved):
    result = unlid.load(saved)
    assert result.finding == result.report().finding and result.finding.endswith(".")


@pytest.mark.parametrize("saved", sorted(DATA.glob("*.json")), ids=lambda path: path.stem)
def test_every_result_lists_its_attributes(saved):
    def check(value):
        if is_dataclass(value) and type(value).__module__.startswith("unlid.language"):
            for field in fields(value):
                assert f" {field.name}: " in type(value).__doc__.partition("Attributes:")[2]
                check(getattr(value, field.name))
        elif isinstance(value, tuple):
            for item in value:
                check(item)

    result = unlid.load(saved)
    assert "Attributes:" in type(result).__doc__
    check(result)
