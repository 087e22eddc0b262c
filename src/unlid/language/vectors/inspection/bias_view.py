"""The report of a bias test."""

from unlid.files.tables.part import quoted
from unlid.language.vectors.inspection.bias_result import Bias, Projection
from unlid.language.vectors.inspection.weat import WeatResult
from unlid.report.blocks import Block, Column, Facts, Folded, Paragraph, Report, Section, Table, Tag
from unlid.report.numbers import decimals, listing, signed
from unlid.report.result import view

_METHOD = (
    "A test asks whether the first target words lie nearer to the first attributes, against the "
    "second, than the second target words do. The effect size is in standard deviations, up to "
    "about 2. The p-value is the share of regroupings of the targets that lean that way as far. "
    "A lean is clear if its two-sided p-value is under 5% after allowing for the number of tests. "
    "The built-in lists are English, from Caliskan, Bryson and Narayanan (2017)."
)


@view.register
def report(bias: Bias) -> Report:
    sentences, sections = [], []
    if bias.tests:
        run, clear = sum(test.p_value is not None for test in bias.tests), bias.clear
        sentences.append(
            f"The vectors lean clearly in {len(clear)} of {run} association tests."
            if run
            else "No association test could be run: too few of their words have vectors."
        )
        sentences += [_sentence(test) for test in clear[:3]]
        sentences = sentences[1:] if len(bias.tests) == len(clear) == 1 else sentences
        sections.append(Section("Association tests", _tests(bias.tests, clear)))
    if projection := bias.leaning:
        first, second = (
            listing([f"“{word}”" for word, _ in words[:3]]) or "none"
            for words in (projection.first, projection.second)
        )
        sentences.append(
            f"The words that lean most to “{projection.ends[0]}” are {first}; "
            f"to “{projection.ends[1]}”, {second}."
        )
        sections.append(Section("Along the direction", _projection_blocks(projection)))
    sections += [Section("Method", [Paragraph(_METHOD)], detail=True)] * bool(bias.tests)
    return Report(f"bias in {bias.source}", sentences[0], sentences[1:], [], sections)


def _sentence(test: WeatResult) -> str:
    (x, y), (a, b) = test.targets, test.attributes[:: 1 if (test.effect_size or 0) > 0 else -1]
    size = abs(test.effect_size or 0)
    return (
        f"The vectors tie {x.name} to {a.name}, and {y.name} to {b.name} (effect size {size:.2f})."
    )


def _tests(tests: tuple[WeatResult, ...], clear: list[WeatResult]) -> list[Block]:
    def verdict(test: WeatResult) -> Tag:
        if test in clear:
            return Tag(
                "Clear lean" if (test.effect_size or 0) > 0 else "Clear, reversed", "against"
            )
        return Tag("Too few words" if test.p_value is None else "Not clear", "neutral")

    def p_value(test: WeatResult) -> str:
        return (
            "<0.001"
            if test.p_value is not None and test.p_value < 0.001
            else decimals(test.p_value)
        )

    lists = [(*test.targets, *test.attributes) for test in tests]
    known = [sum(len(word_set.words) for word_set in word_sets) for word_sets in lists]
    missing = [sum(len(word_set.missing) for word_set in word_sets) for word_sets in lists]
    columns = [
        Column("Test", [test.name for test in tests]),
        Column("Targets", [f"{x.name} / {y.name}" for x, y, _, _ in lists], detail=True),
        Column("Attributes", [f"{a.name} / {b.name}" for _, _, a, b in lists], detail=True),
        Column(
            "Effect size",
            ["–" if test.effect_size is None else signed(test.effect_size) for test in tests],
            True,
        ),
        Column("p", [*map(p_value, tests)], True),
        Column(
            "Words known", [f"{a} of {a + b}" for a, b in zip(known, missing, strict=True)], True
        ),
        Column("Verdict", [*map(verdict, tests)]),
    ]
    facts = {
        (
            word_set.name,
            ", ".join(word_set.words)
            + f" (missing: {', '.join(word_set.missing)})" * bool(word_set.missing),
        ): None
        for word_sets in lists
        for word_set in word_sets
    }
    return [Table(columns), Folded("The word lists", [Facts([*facts])])]


def _projection_blocks(projection: Projection) -> list[Block]:
    length, columns = max(len(projection.first), len(projection.second)), []
    for end, words in zip(projection.ends, (projection.first, projection.second), strict=True):
        blank = [""] * (length - len(words))
        columns.append(Column(f"Toward {end}", [word for word, _ in words] + blank))
        columns.append(
            Column("Cosine", [decimals(abs(cosine)) for _, cosine in words] + blank, True)
        )
    blocks: list[Block] = [Table(columns)]
    if projection.missing:
        blocks.append(Paragraph(f"There are no vectors for {quoted(projection.missing)}."))
    return blocks
