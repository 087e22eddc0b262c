"""The report of perplexities, and of each word's surprisal."""

import math
from collections.abc import Sequence

from unlid.language.models.scores import BATCH_TOKENS, ModelScore, Scores
from unlid.report.blocks import Block, Column, Paragraph, Report, Section, Table
from unlid.report.numbers import number, percent, tenths
from unlid.report.passages import Passage, Passages, Run
from unlid.report.ranges import ranged
from unlid.report.result import view

_FULL_COLOUR_BITS = 16  # The surprisal that gets the strongest tint.


@view.register
def report(scores: Scores) -> Report:
    first, groups = scores.models[0], dict[int, list[ModelScore]]()
    for model in scores.models:
        groups.setdefault(model.vocabulary, []).append(model)
    rivals = groups[first.vocabulary]
    best = min(rivals, key=lambda model: model.perplexity.value or math.inf)
    finding = f"{best.name} has a perplexity of {_format_perplexity(best.perplexity.value)}"
    # The token count also covers results of release 0.1.0, which saved an interval of no width.
    is_short = best.perplexity.low is None or best.tokens <= BATCH_TOKENS
    if rivals[1:]:
        finding += f", the lowest of the {len(rivals)} with its vocabulary"
        finding += ", but the text is too short to tell which model is better" * is_short
    finding += "."
    summary = [
        f"It is as unsure of each next word as if it chose among {best.perplexity.value:,.0f} "
        "equally likely ones.",
        f"Of the {best.tokens:,} tokens, {tenths(best.unknown_rate)} are unknown to it.",
    ]
    if is_short:
        summary.append("The text is too short for an interval. Other text may score far from this.")
    notes, blocks = [*scores.notes], list[Block]()
    if len(groups) > 1:
        notes.append(
            "These models do not all know the same words. A smaller vocabulary, or smaller "
            "pieces of words, makes each guess easier: compare perplexities only within one table."
        )
    for group in groups.values():
        blocks += [Paragraph(f"With a vocabulary of {group[0].words:,}:")] * (len(groups) > 1)
        blocks.append(_table(group))
    legend = Paragraph(
        "The stronger its colour, the more a word surprised the model. Unknown words are outlined."
    )
    passages = [Passage(_runs(scores.excerpt, model), model.name) for model in scores.models]
    sections = [
        Section("", blocks),
        Section("The start of the text", [legend, Passages(passages[:1])]),
    ]
    sections += [Section("", [Passages(passages[1:])], detail=True)] * (len(passages) > 1)
    return Report(f"scores of {scores.source}", finding, summary, notes, sections)


def _format_perplexity(value: float | None) -> str:
    return "–" if value is None else number(value)


def _table(rows: Sequence[ModelScore]) -> Table:
    return Table(
        [
            Column("Model", [row.name for row in rows]),
            Column("Perplexity", [ranged(row.perplexity, _format_perplexity) for row in rows]),
            Column("Unknown words", [tenths(row.unknown_rate) for row in rows], True),
            Column(
                "Without them", [_format_perplexity(row.known_perplexity) for row in rows], True
            ),
        ]
    )


def _runs(text: str, score: ModelScore) -> list[Run]:
    runs, done = [], 0
    for start, end, bits, is_unknown in score.surprise:
        start = max(start, done)  # Several tokens may share a character.
        hint = f"{percent(2**-bits)}, {bits:.1f} bits"
        strength = -(min(1, bits / _FULL_COLOUR_BITS) ** 2)
        word = text[start:end]
        bare = word.lstrip()
        runs += [
            Run(text[done:start] + word[: len(word) - len(bare)]),
            Run(bare, strength, "outlined" if is_unknown else "plain", hint),
        ]
        done = max(done, end)
    return [run for run in runs if run.text]
