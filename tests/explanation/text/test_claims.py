"""Every claim of a report is read back from its sentences, and tried on the model itself."""

import re
from itertools import combinations, product

import numpy as np
import pytest
from scipy.special import expit, softmax

import unlid
from tests.planted_text import FILLER, LABELS, keyword, saturating, scored, sentiment
from unlid.report.blocks import Table
from unlid.report.passages import Passages

CUES = ["superb", "good", "bad", "dull", "slow", "not good", "not very bad", "free", "prize"]
TOPICS = ["review", "advert", "complaint"]
WEIGHTS = {"superb": [3, 1, 0], "good": [1, 1, -1], "free": [0, 2, 1], "prize": [-1, 3, 0]}
WEIGHTS |= {"bad": [0, -1, 3], "dull": [2, -2, 2], "slow": [0, 0, 1]}


def topic_logits(texts):
    rows = [
        [WEIGHTS.get(word, [0, 0, 0]) for word in ["", *re.findall(r"\w+", text)]] for text in texts
    ]
    return np.array([np.sum(row, 0) for row in rows]) + np.array([-0.4, -0.7, -0.9])


MODELS = {
    "keyword": (keyword, LABELS, {}),
    "sentiment": (sentiment, LABELS, {}),
    "saturating": (saturating, LABELS, {}),
    "both": (scored(lambda words: 3 if {"free", "prize"} <= set(words) else -3), LABELS, {}),
    "any": (scored(lambda words: 0.5 + 5 * bool({"good", "free", "bad"} & {*words})), LABELS, {}),
    "topics": (lambda texts: softmax(topic_logits(texts), 1), TOPICS, {}),
    "tags": (lambda texts: expit(topic_logits(texts)), TOPICS, {"head": "multi-label"}),
}

PASSAGE = r"the \w+ from “[^”]*” to “[^”]*” \(words? [\d, to]+\)"
PART = rf"(?:{PASSAGE}|“[^”]*”(?: \(\d+(?: of \d+)? times\))?)"
NAMES = rf"(?P<names>{PART}(?:(?:, | and | or ){PART})*)"
SHOWN = r"[<>]?[\d.]+%"
WITHOUT = r"without (?:that word|those words|that|both|all of them)"
OUTCOME = r"it (?:says “(?P<says>\w+)”|(?P<does>does not|does))"
ANSWER = re.compile(
    rf"The model (?P<verb>says|does not say|prefers) “(?P<first>\w+)” \((?P<p>{SHOWN})\)"
    rf"(?: (?:rather than|to) “(?P<second>\w+)” \((?P<q>{SHOWN})\))?"
)
REASONS = {
    "decisive": rf" because of {NAMES}: (?P<each>(?:either|any one) is enough, and )?{WITHOUT} "
    rf"{OUTCOME}\.",
    "no_reason": rf"\. Without {NAMES} {OUTCOME}\.",
    "many": rf" because of many \w+ together, such as {NAMES}: without that "
    rf"(?P<share>under 1|\d+)% of the text {OUTCOME}\.",
    "empty": r"(?:, but|\. Nothing stands out:) it gives an empty text "
    rf"(?P<more>even more, )?(?P<p>{SHOWN})(?: too)?\.(?P<surer> .*)?",
    "moves": rf"(?P<degree>, mainly|, partly|\. It is surer) because of {NAMES}: {WITHOUT} “\w+” "
    rf"(?P<way>falls|rises) to (?P<p>{SHOWN})\.",
    "any": rf": {NAMES} are each enough alone\.",
    "enough": rf", and {NAMES} alone (?:is|are) enough for that\.",
    "apart": rf"\. What sets them apart most is {NAMES}: {WITHOUT} “\w+” has (?P<p>{SHOWN}) and "
    rf"“(?P<rival>\w+)” (?P<q>{SHOWN})\.",
    "strongest": rf"\. The strongest evidence (?:for that )?is {NAMES}"
    r"(?P<little>, but removing (?:any one of them|that) changes little)?\.",
    "alike": r"\. Nothing stands out: one word does as much as another\.",
    "nothing": r"\. Nothing stands out as the reason\.",
    "not_found": r"\. No reason was found(?:(?P<more> at this effort: try “thorough”)|, but .*)\.",
}


def shows(shown, value):
    """Whether the printed percentage is the value, to its last digit."""
    figure = shown.strip("<>%")
    if shown[0] in "<>":
        return (100 * value < float(figure)) == (shown[0] == "<")
    return abs(100 * value - float(figure)) <= 0.5001 * 10.0 ** -len(figure.partition(".")[2])


class Replay:
    def __init__(self, result, model, labels):
        self.result, self.labels, self.index = result, labels, result.target_index
        self.call = lambda text: model([text])[0]
        self.whole, self.report = self.call(result.text), result.report()
        blocks = [block for section in self.report.sections for block in section.blocks]
        (table,) = [block for block in blocks if isinstance(block, Table)]
        self.columns = {column.title: column.cells for column in table.columns}
        passages = [block.passages for block in blocks if isinstance(block, Passages)]
        self.cards = [card for cards in passages for card in cards if card.caption]
        ahead = result.against and self.whole[self.index] >= self.whole[result.against.index]
        self.is_ahead = ahead if result.against else self.holds(self.whole)

    def spans(self, places):
        return [span for place in places for span in self.result.parts[place].spans]

    def without(self, places):
        return self.call(self.result.without(self.spans(places)))

    def alone(self, places):
        return self.call(self.result.alone(self.spans(places)))

    def holds(self, after):
        least = 0.5 if self.result.model.head == "multi-label" else after.max()
        return after[self.index] >= least

    def is_enough(self, places):
        after = self.alone(places)
        return self.holds(after) and after[self.index] >= self.whole[self.index] / 2

    def tone(self, place):
        tags = self.columns["Meaning"]
        if place >= len(tags) or "Little" in tags[place].text:
            return None
        return tags[place].tone

    def quotes(self, place):
        """Its text, never clipped; or each occurrence, where a part is one word many times."""
        result, spans = self.result, self.spans([place])
        words = np.array(result.words.folded)[result.words.within(spans)].tolist()
        if len({*words}) == 1 and result.settings.features == "words":
            return words
        return [" … ".join(result.text[start:end] for start, end in spans).lower()]

    def readings(self, names, among):
        """Every set of parts that these names could mean. A word may stand in a text twice."""
        result, choices = self.result, []
        ordinals = np.cumsum(~result.words.marks)
        for name in re.findall(PART, names):
            times, total = (re.findall(r"\((\d+)(?: of (\d+))? times\)$", name) or [(1, "")])[0]
            if ends := re.search(r"\(words ([\d,]+) to ([\d,]+)\)$", name):
                wanted = [int(end.replace(",", "")) for end in ends.groups()]
                inside = {at: result.words.within(self.spans([at])) for at in among}
                numbers = {at: ordinals[own & ~result.words.marks] for at, own in inside.items()}
                fits = [at for at, own in numbers.items() if [*own[:1], *own[-1:]] == wanted]
            else:
                quote = name[1 : name.rindex("”")]
                texts = {at: self.quotes(at) for at in among}
                fits = [at for at, own in texts.items() if {*own} == {quote.lower()}]
                if times != 1 and quote.lower() in result.words.folded:
                    assert int(total or times) == result.words.folded.count(quote.lower())
            choices.append(
                [
                    places
                    for size in range(1, int(times) + 1)
                    for places in combinations(fits, size)
                    if sum(len(self.quotes(at)) for at in places) == int(times)
                ]
            )
        return [sum(choice, ()) for choice in product(*choices)]

    def reasons(self, names, among=None):
        """The readings whose rows are not tagged for the other side."""
        found = self.readings(names, among or range(len(self.result.features)))
        allowed = {None, "for" if self.is_ahead else "against"}
        return [places for places in found if set(map(self.tone, places)) <= allowed]

    def headline(self):
        answer = ANSWER.match(self.report.finding)
        first = self.whole[self.labels.index(answer["first"])]
        assert shows(answer["p"], first)
        if answer["second"]:
            second = self.whole[self.labels.index(answer["second"])]
            assert shows(answer["q"], second) and second <= first
        if self.result.model.head == "multi-label" and answer["verb"] != "prefers":
            assert (first >= 0.5) == (answer["verb"] == "says")
        elif answer["verb"] == "says":
            assert first == self.whole.max()
        ending = self.report.finding[answer.end() :]
        rest, *others = re.split(r" It (?:also )?says | Its first choice is ", ending)
        is_multi_label = self.result.model.head == "multi-label"
        places = np.flatnonzero(self.whole >= 0.5) if is_multi_label else [self.whole.argmax()]
        unnamed = {self.labels[at] for at in places} - {answer["first"], answer["second"]}
        assert {*re.findall(r"“(\w+)”", "".join(others))} == unnamed
        return self.reason(rest)

    def reason(self, rest):
        ((kind, claim),) = [
            (kind, claim) for kind, form in REASONS.items() if (claim := re.fullmatch(form, rest))
        ]
        assert getattr(self, f"_{kind}")(claim)
        return kind

    def _flips(self, claim, places):
        after = self.without(places)
        if claim["says"]:
            is_said = after[self.labels.index(claim["says"])] == after.max()
        else:
            is_said = self.holds(after) == (claim["does"] == "does")
        return is_said and self.holds(after) != self.holds(self.whole)

    def _decisive(self, claim):
        (places,) = self.reasons(claim["names"], self.result.checks.decisive.features)
        each = not claim["each"] or all(self.is_enough([place]) for place in places)
        return each and self._flips(claim, places)

    def _no_reason(self, claim):
        (places,) = self.readings(claim["names"], self.result.checks.decisive.features)
        return self._flips(claim, places)

    def _many(self, claim):
        places = self.result.checks.decisive.features
        share = self.result.words.within(self.spans(places)).mean()
        is_named = any(all(map(self.tone, own)) for own in self.reasons(claim["names"], places))
        assert share <= 0.25 or len(places) <= len(self.result.features)
        assert self.result.checks.curves.beats_chance or not self.is_ahead
        is_share = shows(claim["share"].replace("under ", "<"), share)
        return is_named and is_share and self._flips(claim, places)

    def _empty(self, claim):
        empty, whole = self.call("")[self.index], self.whole[self.index]
        assert not claim["surer"] or self.reason(f".{claim['surer']}") in ("moves", "strongest")
        return shows(claim["p"], empty) and empty > whole - 0.01 * (not claim["more"])

    def _moves(self, claim):
        afters = [self.without(places)[self.index] for places in self.reasons(claim["names"])]
        falls = claim["way"] == "falls"
        whole = self.whole[self.index]
        if claim["degree"] == ", partly":
            afters = [p for p in afters if abs(p - whole) >= 0.02 or not 1 / 3 < p / whole < 3]
        return any(shows(claim["p"], after) and (after < whole) == falls for after in afters)

    def _any(self, claim):
        return any(
            all(self.is_enough([at]) and self.holds(self.without([at])) for at in places)
            for places in self.reasons(claim["names"])
        )

    def _enough(self, claim):
        checks = self.result.checks
        among = {*range(len(self.result.features))}
        among |= {*checks.enough.features} if checks and checks.enough else set()
        return any(map(self.is_enough, self.reasons(claim["names"], among)))

    def _apart(self, claim):
        rival = self.labels.index(claim["rival"])
        lead = self.whole[self.index] / self.whole[rival]
        return any(
            shows(claim["p"], after[self.index])
            and shows(claim["q"], after[rival])
            and (after[self.index] / after[rival] < lead) == self.is_ahead
            for after in map(self.without, self.reasons(claim["names"]))
        )

    def _strongest(self, claim):
        return any(
            all(self.tone(at) == "for" for at in places)
            and not (claim["little"] and any(self._is_missed(at) for at in places))
            for places in self.reasons(claim["names"])
        )

    def _is_missed(self, place):
        return self.whole[self.index] - self.without([place])[self.index] > 0.02

    def _alike(self, _):
        """No word at all does much more than those that are listed."""
        starts = self.result.words.spans.tolist()
        effects = [self.whole - self.call(self.result.without([span])) for span in starts]
        listed = [self.whole - self.without([at]) for at in range(len(self.result.features))]
        return np.abs(effects).max() <= 1.5 * np.median(np.abs(listed))

    def _nothing(self, _):
        """No row may name a reason that plainly moves the answer."""
        side = 1 if self.is_ahead else -1
        return not any(
            self.tone(at) == ("for" if self.is_ahead else "against")
            and side * (self.whole - self.without([at]))[self.index] > 0.02
            for at in range(len(self.result.features))
        )

    def _not_found(self, claim):
        return self._nothing(claim) and bool(claim["more"]) == (
            self.result.settings.effort != "thorough"
        )

    def statements(self):
        enough, decisive = self.result.checks.enough, self.result.checks.decisive
        first, second = self.cards
        if enough:
            assert self.is_enough(enough.features)
            assert shows(
                re.findall(SHOWN, first.caption)[-1], self.alone(enough.features)[self.index]
            )
            assert len(enough.features) != 1 or self.tone(enough.features[0]) != "against"
        if decisive:
            after = self.without(decisive.features)
            assert self.holds(after) != self.holds(self.whole)
            assert shows(re.findall(SHOWN, second.caption)[1], after[self.index])

    def table(self):
        assert len(self.columns) <= 5  # The name, three figures and the meaning.
        against = self.result.against
        for place in range(len(self.result.features)):
            after = self.without([place])
            for title, seen in (("If removed", after), ("If alone", self.alone([place]))):
                assert title not in self.columns or shows(
                    self.columns[title][place], seen[self.index]
                )
            before, left = (
                row[self.index] / (row[[self.index, against.index]].sum() if against else 1)
                for row in (self.whole, after)
            )
            low, high = {"for": (-0.005, 1), "against": (-1, 0.005), "neutral": (-1, 1)}.get(
                self.tone(place), (-0.02, 0.02)
            )
            assert low <= before - left <= high


def a_text(generator):
    words = (FILLER * 14).split()
    start, length = generator.integers(30), generator.choice([0, 3, 8, 20, 60, 300])
    words = words[start : start + length]
    for cue in generator.choice(CUES, generator.integers(1, 5 + length // 12)):
        words.insert(generator.integers(len(words) + 1), cue)
    return " ".join(words)


def some_options(generator, labels):
    target, against = generator.permutation(labels)[:2].tolist()
    return {
        "effort": generator.choice(["quick", "normal", "thorough"], p=[0.45, 0.45, 0.1]).item(),
        "features": generator.choice(["words", "phrases", "sentences"], p=[0.8, 0.1, 0.1]).item(),
        "checks": generator.random() < 0.7,
        **[{}, {}, {}, {"target": target}, {"target": target, "against": against}][
            generator.integers(5)
        ],
    }


def test_every_claim_holds_on_the_model_and_agrees_with_the_rest():
    generator, kinds = np.random.default_rng(0), set()
    for _, (name, (model, labels, head)) in product(range(40), MODELS.items()):
        text, options = a_text(generator), some_options(generator, labels)
        result = unlid.explain(
            text=text, model=model, labels=labels, outputs="probabilities", **head, **options
        )
        try:
            replay = Replay(result, model, labels)
            kinds.add(replay.headline())
            replay.table()
            if result.checks:
                replay.statements()
        except (AssertionError, ValueError) as error:
            pytest.fail(f"{name}, {options}, {text!r}: {result.finding}\n{error!r}")
    assert kinds >= REASONS.keys() - {"no_reason", "many", "alike"}


LONG = (FILLER * 24).split()
SHORT = "I want a refund for this broken kettle, and my lawyer will call you on Monday."


def planted(length, **places):
    words = LONG[:length]
    for word, own in places.items():
        for place in own:
            words[place] = word
    return " ".join(words)


def replayed(text, model, **options):
    result = unlid.explain(text=text, model=model, labels=LABELS, **options)
    replay = Replay(result, model, LABELS)
    replay.headline()
    replay.table()
    return result


@pytest.mark.parametrize("checks", [True, False])
@pytest.mark.parametrize(("length", "times"), [*product([12, 30, 400], [2, 3, 6])])
def test_a_repeated_word_is_found_with_all_its_occurrences(length, times, checks):
    text = planted(length, superb=np.linspace(1, length - 2, times).astype(int))
    result = replayed(text, keyword, checks=checks)
    assert f"because of “superb” ({times} times): without those words" in result.finding
    assert result.passes <= 64 and (not checks or result.checks.curves.beats_chance)


def test_a_repeated_word_is_found_though_other_words_move_the_answer():
    model = scored(lambda words: 6 * ("refund" in words) + 0.5 * ("kettle" in words) - 3)
    assert "because of “refund” (2 times):" in replayed(f"{SHORT} A refund!", model).finding


def test_a_negated_occurrence_is_not_joined_to_the_plain_ones():
    result = replayed("A good cast, a good score, and a plot that is not good.", sentiment)
    assert "“good” (2 of 3 times)" in result.finding
    assert "not good" in [feature.name for feature in result.features]
    assert "not bad" in replayed("It is not bad, and the end is not bad.", sentiment).finding


@pytest.mark.parametrize("effort", ["normal", "thorough"])
def test_a_search_that_ran_out_cites_no_bystanders(effort):
    model = scored(lambda words: 6 * (len({"refund", "lawyer", "sue"} & {*words}) > 1) - 3)
    text = planted(400, refund=[277], lawyer=[31], sue=[150])
    finding = replayed(text, model, effort=effort).finding
    assert "No reason was found" in finding or re.search("refund|lawyer|sue", finding)


def test_many_words_together_are_cited_by_those_that_count():
    cues = [f"cue{at}" for at in range(12)]
    model = scored(lambda words: len({*cues} & {*words}) - 4.5)
    finding = replayed(" ".join([*cues, *LONG[:30]]), model, effort="thorough").finding
    assert "because of many words together, such as “cue" in finding


@pytest.mark.parametrize("checks", [True, False])
def test_no_word_is_named_where_any_would_do(checks):
    result = replayed(SHORT, scored(lambda words: 3 if words else -3), checks=checks)
    assert result.finding.endswith("Nothing stands out as the reason.")
    assert "strongest evidence" not in " ".join(result.report().summary)


def test_a_trifle_is_no_cause():
    model = scored(lambda words: 4 + 0.2 * ("kettle" in words))
    assert "kettle" not in replayed(SHORT, model, target="negative").finding


def test_a_word_that_makes_a_sure_model_surer_is_named():
    finding = replayed(SHORT, scored(lambda words: 5 + 15 * ("refund" in words))).finding
    assert "empty text 99.3% too. It is surer because of “refund”" in finding


def test_two_passages_are_told_by_whole_words():
    model = scored(lambda words: 6 * bool({"refund", "lawyer"} & {*words}) - 3)
    text = planted(400, refund=[277], lawyer=[31]).replace(" the ", " uncharacteristically ")
    result = replayed(text, model, effort="quick", checks=False)
    assert re.search("the passage .* and the passage .* each enough", result.finding)
    quoted = " ".join(re.findall("“(.*?)”", result.finding)[1:])
    assert {*re.findall(r"\w+", quoted)} <= {*result.words.strings}


@pytest.mark.parametrize("options", [{}, {"checks": False}, {"target": "bad"}])
def test_a_model_without_probabilities_has_none_in_its_headline(options):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    texts, labels = ["a fine film", "a dull film", "fine", "dull", "a film"], ["good", "bad"] * 3
    model = make_pipeline(CountVectorizer(), LinearSVC()).fit(texts, [*labels[:4], "bad"])
    finding = unlid.explain(text="such a fine film", model=model, **options).finding
    assert "“fine”" in finding and "%" not in finding


@pytest.mark.parametrize("size", [lambda text: len(text.split()), lambda text: len(text) / 5])
def test_a_model_of_length_gets_no_word_as_its_reason(size, tmp_path):
    def model(texts):
        return [[0, (size(text) - 14) / 2] for text in texts]

    text = "I have written to you three times about the heater and nobody has come to look at it"
    assert unlid.explain(text=text, model=model).finding.endswith("as much as another.")
    texts = [f"I {' '.join(LONG[at : at + 8 + at % 12])} I said" for at in range(40)]
    assert unlid.study(texts, model, folder=tmp_path).finding.startswith("No word stands out")


def test_a_negation_reaches_past_a_verb_of_opinion():
    model = scored(lambda words: 4 * ("awful" in words) * (1 if "don" in words else -1) - 0.5)
    finding = unlid.explain(text="I don't think the new desk lamp is awful.", model=model).finding
    assert re.search("because of “don't[^”]*awful”", finding)
