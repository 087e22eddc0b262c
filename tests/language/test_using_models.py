"""Scoring, mixing, writing and explaining, with every kind of model."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import unlid
from tests.planted_words import TOPICS, sentences, text
from unlid.cli import main
from unlid.language.models.sampling import sampling_distribution

GPT = "distilbert/distilgpt2"
PROCTOR = "As the proctor started the clock, the students opened their"


@pytest.fixture(scope="module")
def ngram():
    return unlid.train_language_model(sentences(), order=3)


@pytest.fixture(scope="module")
def lstm():
    return unlid.train_language_model(sentences(), "lstm", dim=24, epochs=3, rate=0.02)


@pytest.fixture(scope="module")
def gpt():
    return unlid.load_language_model(GPT)


def test_a_transformers_perplexity_is_its_own_loss(gpt):
    written = f"{PROCTOR} books. Voilà 😀"
    inputs = gpt._tokenizer(written, return_tensors="pt")
    expected = gpt._module(**inputs, labels=inputs["input_ids"]).loss.exp().item()
    assert gpt.score(text=written).perplexity == pytest.approx(expected, rel=1e-4)
    assert gpt.probabilities(PROCTOR).sum() == pytest.approx(1)


@pytest.mark.filterwarnings("error::FutureWarning")
def test_greedy_writing_equals_transformers(gpt):
    inputs = gpt._tokenizer(PROCTOR, return_tensors="pt")
    ids = gpt._module.generate(**inputs, max_new_tokens=6, do_sample=False)
    ours = gpt.generate(PROCTOR, length=6, temperature=0).text
    assert ours == gpt._tokenizer.decode(ids[0]) and gpt._cache_agrees
    assert gpt.predict(PROCTOR)[0][0] == ours[len(PROCTOR) :].split()[0]


def test_temperature_top_k_and_top_p():
    logs = np.log([0.1, 0.5, 0.15, 0.25])
    assert sampling_distribution(logs, 0.5, None, 1) == pytest.approx(
        np.array([1, 25, 2.25, 6.25]) / 34.5
    )
    assert sampling_distribution(logs, 1, 2, 1) == pytest.approx([0, 2 / 3, 0, 1 / 3])
    assert sampling_distribution(logs, 1, None, 0.8) == pytest.approx([0, 5 / 9, 1.5 / 9, 2.5 / 9])
    assert sampling_distribution(logs, 0, None, 1).tolist() == [0, 1, 0, 0]


def test_writing_follows_the_seed_and_the_probabilities(ngram):
    assert ngram.generate(seed=1).text == ngram.generate(seed=1).text != ngram.generate(seed=2).text
    drawn = Counter(
        ngram.generate("nile of", length=1, seed=seed).added.strip() or "</s>"
        for seed in range(1500)
    )
    shares = [drawn[word] / 1500 for word in ngram.words]
    assert shares == pytest.approx(ngram.probabilities("nile of"), abs=0.03)


def test_a_mixture_is_the_weighted_sum_whatever_the_order_of_words(ngram, lstm):
    other = unlid.train_language_model(sentences(500, 3), order=2)
    assert other.words != lstm.words
    mixture = lstm.mix(other, weights="0.3,0.7")
    found, a, b = (
        dict(zip(m.words, m.probabilities("nile of"), strict=True)) for m in (mixture, lstm, other)
    )
    assert found == pytest.approx({word: 0.3 * a[word] + 0.7 * b[word] for word in a})
    held = sentences(200, 5)
    best = lstm.mix(ngram, validation=held).score(held)
    assert len(best.models) == 3 and {model.vocabulary for model in best.models} == {0}
    assert all(
        best.perplexity <= lstm.mix(ngram, weights=[w, 1 - w]).score(held).perplexity + 1e-3
        for w in np.linspace(0, 1, 6)
    )


def test_other_vocabularies_are_never_compared_or_mixed(ngram, gpt):
    small = unlid.train_language_model(sentences(), max_words=2)
    scores = ngram.score(sentences(20, 1), beside=[small, gpt])
    assert [model.vocabulary for model in scores.models] == [0, 1, 2]
    assert scores.models[1].perplexity.value < scores.perplexity
    report = scores.report()
    assert report.finding.startswith(ngram.name) and "lowest" not in report.finding
    assert "only within one table" in report.notes[-1]
    with pytest.raises(unlid.InputError, match="know different words"):
        ngram.mix(small)


def test_surprise_is_laid_on_the_right_words(ngram):
    scores = ngram.score(text="Pear, plum NILE zebra\n\napple")
    found = [
        (scores.excerpt[a:b], bits, unknown) for a, b, bits, unknown in scores.models[0].surprise
    ]
    assert [(word, unknown) for word, _, unknown in found] == [
        *(
            (word, word == "zebra")
            for word in ["Pear", "plum", "NILE", "zebra", "\n", "apple", "\n"]
        )
    ]
    assert found[2][1] > found[1][1] + 4


def test_an_ngram_sees_nothing_beyond_its_window_and_an_lstm_does(ngram, lstm):
    written = "Nile, volga the of the"
    for effort in ("quick", "normal", "thorough"):
        short = unlid.explain(text=written, model=ngram, effort=effort)
        assert [score for _, end, score in short.word_scores if end < 16] == [0, 0, 0]
        assert all(
            feature.influence == 0 for feature in short.features if feature.spans[-1][1] < 16
        )
    long = unlid.explain(text=written, model=lstm, target="rhine")
    assert long.features[0].spans[0][1] < 12 and long.features[0].influence > 0.3
    shares = lstm.probabilities(long.without(long.features[0].spans))
    assert long.features[0].probability == pytest.approx(
        shares[lstm.words.index("rhine")] / (1 - shares[1])
    )
    assert long.alone([(6, 11)]) == "<unk>, volga <unk> <unk> <unk>"
    far = unlid.explain(text="nile volga " * 60 + "pear plum", model=ngram)
    assert (
        max(abs(score) for *_, score in far.word_scores[:-8])
        < 1e-6
        < max(s for *_, s in far.word_scores)
    )


def test_a_transformer_is_moved_by_far_words(gpt):
    result = unlid.explain(text=PROCTOR, model=GPT, target="books", effort="quick")
    assert result.probability == pytest.approx(dict(gpt.predict(PROCTOR, top=500))["books"])
    assert any(
        abs(feature.influence) > 0.3 and feature.spans[-1][1] < 33 for feature in result.features
    )
    assert result.report().finding.startswith("For the next word")


@pytest.mark.parametrize("name", ["a.lm", "a.arpa", "a.vectors", "a.txt"])
def test_own_models_and_vectors_supply_replacements(name, ngram, tmp_path):
    own = ngram if name in ("a.lm", "a.arpa") else unlid.train_vectors(sentences())

    def likes_pears(texts):
        return np.array([[2.0, 5 * given.count("pear")] for given in texts])

    result = unlid.explain(
        text="plum pear grape", model=likes_pears, replacer=own.save(tmp_path / name)
    )
    assert result.features[0].name == "pear" and result.settings.replacer == name
    assert result.fills[1] in {*TOPICS["fruit"], "the", "of"} - {"pear"}


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "topics.txt").write_text(text(200).replace("melon", "<b>[red]"))
    main(["lm", "train", "topics.txt", "--order", "3"])
    main(["lm", "train", "topics.txt", "--kind", "rnn", "--dim", "8", "--epochs", "1"])
    main(["lm", "convert", "topics.ngram.lm", "a.arpa"])
    assert not list(tmp_path.glob("*.checkpoint"))
    for words in (
        "lm score a.arpa topics.txt --mix topics.rnn.lm --weights 0.5,0.5 --beside topics.ngram.lm",
        "lm predict topics.rnn.lm apple --top 30",
        "lm generate a.arpa apple --top-k 5 --mix topics.rnn.lm",
        "explain --text apple --model a.arpa",
    ):
        main([*words.split(), "-o", "a.json", "-o", "a.html"])
        page = unlid.load("a.json").save("b.html").read_text()
        assert page == (tmp_path / "a.html").read_text() and "<b>[red]" not in page
    capsys.readouterr()
    main(["lm", "score", "a.arpa", "topics.txt", "--json"])
    assert 1 < json.loads(capsys.readouterr().out)["perplexity"] < 20
    content = (tmp_path / "topics.rnn.lm").read_bytes()
    (tmp_path / "cut.lm").write_bytes(content[:-9])
    for words, message in (
        ("predict cut.lm", "cut off"),
        ("predict topics.txt", "not a language model"),
        ("convert a.arpa a.arpa", "is an input"),
    ):
        with pytest.raises(SystemExit):
            main(["lm", *words.split()])
        assert message in capsys.readouterr().err


def test_a_text_too_short_for_an_interval_ranks_no_model(ngram, lstm):
    short = ngram.score(text="pear of plum", beside=lstm)
    assert [model.perplexity.low for model in short.models] == [None, None]
    assert short.finding.endswith("but the text is too short to tell which model is better.")
    assert "too short for an interval" in ngram.score(text="pear of plum").report().summary[-1]
    saved = unlid.load(Path(__file__).parents[1] / "data" / "language" / "text-scores-1.json")
    assert "too short for an interval" in saved.report().summary[-1]
    long = ngram.score(sentences(200, 1), beside=lstm)
    assert long.finding.endswith("the lowest of the 2 with its vocabulary.")
    assert "too short" not in " ".join(long.report().summary)


@pytest.mark.parametrize("given", ["a pear", "Is it a pear?", "~pear " * 99, ["a pear", "a plum"]])
def test_a_text_in_the_place_of_a_file(ngram, given):
    with pytest.raises(unlid.InputError, match=r"--text \(in Python, text="):
        ngram.score(given)
