from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unlid
from tests.planted_words import sentences, text
from unlid.language.corpus import sources

CORPORA = st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=6), max_size=12).map(
    lambda lines: [["a", "b"], *lines]
)
ARPA = """made by hand

\\data\\
ngram 1=4
ngram 2=3

\\1-grams:
-99 <s> -0.5
-0.6 </s>
-0.3 a   -0.25
-0.7 b

\\2-grams:
-0.1\ta b
-0.2\t<s> a
-0.4\t</s> a

\\end\\
"""


@pytest.fixture(scope="module")
def ptb(shared):
    return shared / "text" / "ptb"


def plain_kneser_ney(lines, discounts, words):
    """With dictionaries, straight from the definition."""
    order, counts, before = len(discounts), Counter(), defaultdict(set)
    for line in (("<s>", *sentence, "</s>") for sentence in lines):
        for n in range(1, order + 1):
            for at in range(n == 1, len(line) - n + 1):
                counts[line[at : at + n]] += 1
                before[line[at + 1 : at + n]].add(line[at])
    counts = {gram: len(before[gram]) or count for gram, count in counts.items()}

    def probability(context, word):
        lower = probability(context[1:], word) if context else 1 / len(words)
        seen = {gram[-1]: count for gram, count in counts.items() if gram[:-1] == context}
        taken = {
            seen_word: discounts[len(context)][min(count, 3) - 1]
            for seen_word, count in seen.items()
        }
        own = seen.get(word, 0) - taken.get(word, 0)
        return (own + sum(taken.values()) * lower) / sum(seen.values()) if seen else lower

    return probability


@given(CORPORA, st.integers(1, 4), st.lists(st.sampled_from("abcz"), max_size=5))
def test_probabilities_equal_the_definition_and_sum_to_one(lines, order, prompt):
    model = unlid.train_language_model(lines, order=order)
    plain = plain_kneser_ney(
        lines, [stats.discounts for stats in model.training.orders], model.words
    )
    context = ("<s>", *prompt)[max(0, len(prompt) + 2 - order) :]
    found = model.probabilities(" ".join(prompt))
    assert found == pytest.approx([plain(context, word) for word in model.words], rel=1e-5)
    assert found.sum() == pytest.approx(1, abs=1e-5)
    scored = model.log_probabilities(model.encode(" ".join([*prompt, "a\n"]), strict=True))
    assert np.exp(scored[-2]) == pytest.approx(found[model.words.index("a")])


@pytest.mark.parametrize(("order", "expected"), [(2, 185.705), (3, 148.281), (5, 141.186)])
def test_perplexities_equal_kenlms(ptb, order, expected):
    model = unlid.train_language_model(ptb / "ptb.train.txt", order=order)
    scores = model.score(ptb / "ptb.test.txt")
    assert scores.perplexity == pytest.approx(expected, rel=1e-4)
    assert scores.models[0].tokens == 82_430
    if order == 5:
        orders = model.training.orders[1:]
        assert [stats.ngrams for stats in orders] == [264_990, 586_558, 717_733, 737_952]
        assert orders[-1].discounts == pytest.approx((0.959671, 1.3879, 1.24171), abs=1e-5)


@pytest.mark.parametrize("name", ["a.arpa", "a.arpa.gz"])
def test_the_kenlm_package_scores_our_arpa_the_same(name, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK", 3000)
    model, lines = unlid.train_language_model(sentences(300), order=4), sentences(30, 1)
    lines += [["unheard", "of", "apple"]]
    path, stream = model.save(tmp_path / name), "".join(" ".join(line) + "\n" for line in lines)
    for other in (
        unlid.load_language_model(saved) for saved in (path, model.save(tmp_path / "a.lm"))
    ):
        assert other.score(lines).perplexity == pytest.approx(
            model.score(lines).perplexity, rel=1e-5
        )
    if name == "a.arpa":
        theirs = pytest.importorskip("kenlm").Model(str(path))
        expected = [log for line in stream.splitlines() for log, *_ in theirs.full_scores(line)]
        ours = model.log_probabilities(model.encode(stream, strict=True)) / np.log(10)
        assert ours == pytest.approx(expected, abs=1e-4)


def test_an_arpa_file_from_elsewhere(tmp_path):
    (tmp_path / "a.arpa").write_bytes(ARPA.replace("\n", "\r\n").rstrip().encode())
    model = unlid.load_language_model(tmp_path / "a.arpa")
    found = model.log_probabilities(model.encode("a b\nb a a\n", strict=True)) / np.log(10)
    assert found == pytest.approx([-0.2, -0.1, -0.6, -1.2, -0.3, -0.55, -0.85])
    scores = model.score(text="a b zebra").models[0]
    assert scores.unknown_rate == 0.25 and scores.known_perplexity == pytest.approx(10**0.3)


def owl_model(folder, unknown="<unk>", word="HOOTS"):
    (folder / "a.arpa").write_text(
        f"\\data\\\nngram 1=5\nngram 2=4\n\n\\1-grams:\n-1.0\t{unknown}\t-0.1\n-inf\t<s>\t-0.3\n"
        f"-0.7\t</s>\n-0.4\tOWL\t-0.2\n-0.5\t{word}\t-0.25\n\n\\2-grams:\n-0.2\t<s> OWL\n"
        f"-0.3\tOWL {word}\n-0.15\t{word} </s>\n-0.4\t{unknown} {word}\n\n\\end\\\n",
        "utf-8",
    )
    return unlid.load_language_model(folder / "a.arpa")


@pytest.mark.parametrize("unknown", ["<unk>", "<UNK>"])
@pytest.mark.parametrize("word", ["HOOTS", "e\u0301", "a\u00a0b", "\u3000", "\uf900", "a\x01b"])
def test_an_arpa_files_words_match_byte_for_byte(unknown, word, tmp_path):
    model = owl_model(tmp_path, unknown, word)
    (tmp_path / "a.txt").write_text(f"FOX {word}\n", "utf-8")
    for scores in (model.score(tmp_path / "a.txt"), model.score(text=f"FOX {word}")):
        assert scores.perplexity == pytest.approx(10 ** ((1.3 + 0.4 + 0.15) / 3))
        assert scores.unknown_rate == 1 / 3
    assert model.words == ["</s>", "<unk>", "OWL", word]


def test_a_control_character_may_be_an_arpa_files_word(tmp_path):
    model = owl_model(tmp_path, word="\v")
    again = unlid.load_language_model(model.save(tmp_path / "b.arpa"))
    assert again.words[-1] == "\v" and again.score(text="OWL").perplexity == pytest.approx(10**0.55)


def test_a_corpus_may_hold_both_spellings_of_unk(tmp_path):
    model = unlid.train_language_model([["a", "<UNK>", "<unk>"]], order=2)
    assert unlid.load_language_model(model.save(tmp_path / "a.arpa")).words == model.words


def test_a_model_with_no_unknown_word_is_scored_on_those_it_knows(tmp_path):
    model = owl_model(tmp_path, unknown="CAT")
    for same in (model, unlid.load_language_model(model.save(tmp_path / "b.arpa"))):
        scores = same.score(text="FOX HOOTS")
        assert scores.perplexity == pytest.approx(10 ** ((0.5 + 0.15) / 2))
        assert scores.unknown_rate == 1 / 3 and "no probability for unknown" in scores.notes[-1]
    assert model.mix(same).score(text="FOX HOOTS").perplexity == pytest.approx(scores.perplexity)


def test_other_text_is_normalised_as_the_corpus_was(tmp_path):
    (tmp_path / "a.txt").write_text("cafe\u0301\u00a0noir\x01ici\n", "utf-8")
    for tokens in ("spaces", "words"):
        model = unlid.train_language_model(tmp_path / "a.txt", tokens=tokens)
        scores = model.score(tmp_path / "a.txt").models[0]
        assert scores.unknown_rate == 0
        assert [row[:2] for row in scores.surprise] == [(0, 5), (6, 10), (11, 14), (14, 15)]


@pytest.mark.parametrize(
    ("content", "message"),
    [(ARPA.replace("</s>", "c"), "</s> is not among"), (ARPA.replace(" b", " é"), "in UTF-8")],
)
def test_an_unusable_arpa_file_is_named_for_its_cause(content, message, tmp_path):
    (tmp_path / "a.arpa").write_text(content, "latin-1")
    with pytest.raises(unlid.InputError, match=message):
        unlid.load_language_model(tmp_path / "a.arpa")


@given(
    st.integers(0, len(ARPA) - 3), st.sampled_from(["", "x", " ", "\n", "-", "9"]), st.booleans()
)
def test_a_damaged_arpa_file_is_refused_or_still_usable(tmp_path_factory, at, put, is_cut):
    path = tmp_path_factory.getbasetemp() / "damaged.arpa"
    path.write_text(ARPA[:at] if is_cut else ARPA[:at] + put + ARPA[at + 1 :])
    try:
        model = unlid.load_language_model(path)
    except unlid.InputError:
        return
    assert not is_cut and model.score(text="a b a").perplexity > 0


def test_a_tiny_corpus_falls_back_and_says_so():
    model = unlid.train_language_model([["one", "two"], ["two"]])
    assert "0.5, 1 and 1.5" in model.training.notes[0]
    assert model.probabilities("one").sum() == pytest.approx(1)


def test_sentence_marks_and_empty_lines_change_nothing(tmp_path):
    (tmp_path / "a.txt").write_text(text(100))
    (tmp_path / "b.txt").write_text(
        "".join(f"<s> {line} </s>\n\n" for line in text(100).splitlines())
    )
    paths = [tmp_path / "a.txt", tmp_path / "b.txt"]
    assert (
        len({unlid.train_language_model(a).score(b).perplexity for a in paths for b in paths}) == 1
    )


def test_a_model_of_plain_text_keeps_its_way_of_reading(tmp_path):
    (tmp_path / "a.txt").write_text("The cat sat, and the dog ran.\nA Cat’s toy fell!\n" * 3)
    trained = unlid.train_language_model(tmp_path / "a.txt", order=3)
    for model in (trained, unlid.load_language_model(trained.save(tmp_path / "a.arpa"))):
        assert model.predict("THE CAT SAT,")[0][0] == "and"
        assert (
            model.generate("The cat", length=6, temperature=0).text
            == "The cat sat, and the dog ran"
        )
        assert model.score(tmp_path / "a.txt").unknown_rate == 0
