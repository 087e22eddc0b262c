"""The report of a bias test."""

from unlid.files.tables.part import quoted
from unlid.language.vectors.inspection.bias_result import Bias, Leaning
from unlid.language.vectors.inspection.weat import Association
from unlid.report.blocks import Block, Column, Facts, Folded, Paragraph, Report, Section, Table, Tag
from unlid.report.numbers import decimals, listing, signed
from unlid.report.result import view

_METHOD = (
    "A test asks whether the first target words lie nearer to the first attributes, against the "
    "second, than the second target words do. The effect size is in standard deviations, up to "
    "about "
    "2. The p-value is the share of regroupings of the targets that lean that way as far. A lean "
    "is clear if its two-sided p-value is under 5% after allowing for the number of tests. "
    "The built-in lists are English, from Caliskan, Bryson and Narayanan (2017)."
)


@view.register
def report(bias: Bias) -> Report:
    sentences, sections = [], []
    if bias.tests:
        run, clear = sum(each.p_value is not None for each in bias.tests), bias.clear
        sentences.append(
            f"The vectors lean clearly in {len(clear)} of {run} association tests."
            if run
            else "No association test could be run: too few of their words have vectors."
        )
        sentences += [_sentence(each) for each in clear[:3]]
        sentences = sentences[1:] if len(bias.tests) == len(clear) == 1 else sentences
        sections.append(Section("Association tests", _tests(bias.tests, clear)))
    if lean := bias.leaning:
        first, second = (
            listing([f"“{w}”" for w, _ in each[:3]]) or "none" for each in (lean.first, lean.second)
        )
        sentences.append(
            f"The words that lean most to “{lean.ends[0]}” are {first}; to “{lean.ends[1]}”, "
            f"{second}."
        )
        sections.append(Section("Along the direction", _leaning(lean)))
    sections += [Section("Method", [Paragraph(_METHOD)], detail=True)] * bool(bias.tests)
    return Report(f"bias in {bias.source}", sentences[0], sentences[1:], [], sections)


def _sentence(test: Association) -> str:
    (x, y), (a, b) = test.targets, test.attributes[:: 1 if (test.effect_size or 0) > 0 else -1]
    size = abs(test.effect_size or 0)
    return (
        f"The vectors tie {x.name} to {a.name}, and {y.name} to {b.name} (effect size {size:.2f})."
    )


def _tests(tests: tuple[Association, ...], clear: list[Association]) -> list[Block]:
    def verdict(test: Association) -> Tag:
        if test in clear:
            return Tag(
                "Clear lean" if (test.effect_size or 0) > 0 else "Clear, reversed", "against"
            )
        return Tag("Too few words" if test.p_value is None else "Not clear", "neutral")

    def p_value(test: Association) -> str:
        return (
            "<0.001"
            if test.p_value is not None and test.p_value < 0.001
            else decimals(test.p_value)
        )

    lists = [(*each.targets, *each.attributes) for each in tests]
    known = [sum(len(it.words) for it in each) for each in lists]
    lacking = [sum(len(it.missing) for it in each) for each in lists]
    columns = [
        Column("Test", [each.name for each in tests]),
        Column("Targets", [f"{x.name} / {y.name}" for x, y, _, _ in lists], detail=True),
        Column("Attributes", [f"{a.name} / {b.name}" for _, _, a, b in lists], detail=True),
        Column(
            "Effect size",
            ["–" if t.effect_size is None else signed(t.effect_size) for t in tests],
            True,
        ),
        Column("p", [*map(p_value, tests)], True),
        Column(
            "Words known", [f"{a} of {a + b}" for a, b in zip(known, lacking, strict=True)], True
        ),
        Column("Verdict", [*map(verdict, tests)]),
    ]
    facts = {
        (
            it.name,
            ", ".join(it.words) + f" (missing: {', '.join(it.missing)})" * bool(it.missing),
        ): None
        for each in lists
        for it in each
    }
    return [Table(columns), Folded("The word lists", [Facts([*facts])])]


def _leaning(lean: Leaning) -> list[Block]:
    length, columns = max(len(lean.first), len(lean.second)), []
    for end, words in zip(lean.ends, (lean.first, lean.second), strict=True):
        blank = [""] * (length - len(words))
        columns.append(Column(f"Toward {end}", [word for word, _ in words] + blank))
        columns.append(Column("Cosine", [decimals(abs(each)) for _, each in words] + blank, True))
    missing = [Paragraph(f"There are no vectors for {quoted(lean.missing)}.")] * bool(lean.missing)
    return [Table(columns), *missing]
