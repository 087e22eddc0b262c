"""A text explanation as report blocks."""

from collections.abc import Callable

from unlid.estimates import Flags
from unlid.explanation.result import Checks, Statement
from unlid.explanation.sections import Sections
from unlid.explanation.text import passages, statements
from unlid.explanation.text.headline import headline
from unlid.explanation.text.names import is_passage, times, vocabulary
from unlid.explanation.text.result import IdentityCheck, Swap, TextExplanation
from unlid.explanation.view import Vocabulary, capitalised, quoted, tint_ends
from unlid.report.blocks import Block, Column, Facts, Paragraph, Report, Section, Table, Tag
from unlid.report.numbers import rounded_percent, signed
from unlid.report.passages import Passage, Passages, Run
from unlid.report.result import view

_SEARCHES = {
    "gradients": "The model's gradients proposed the words, and taking them away one after "
    "another settled their order.",
    "removals": "Each word was taken away in turn, and then the strongest one after another.",
    "halving": "The text was halved again and again where it mattered most, from sentences down "
    "to words. A stretch that was not split shares one score.",
    "fragments": "The evidence is spread over the text, so fragments of a few words were shown "
    "alone, and the strongest were split into words. Removing the top ones confirmed the ranking.",
}
_SWAP_ROWS = 10


@view.register
def report(result: TextExplanation) -> Report:
    words, checks, identity = vocabulary(result), result.checks, result.identity
    summary, shared = statements.summary(result, words), Sections(result, result.features, words)
    sections = [
        Section("", [_text(result)]),
        _statements(result, checks, words) if checks else None,
        _identity(result, identity) if identity and identity.swaps else None,
        shared.top_classes(),
        _features(result, shared),
        shared.indices(),
        shared.curves(checks) if checks else None,
        _method(result, shared),
    ]
    summary += [_identity_finding(result, identity)] if identity else []
    subject = f"{result.source}, as read by {result.model.name}"
    return Report(subject, headline(result), summary, shared.notes(), [*filter(None, sections)])


def _text(result: TextExplanation) -> Passages:
    by_word = result.settings.features == "words"
    runs = passages.highlighted(result, features=True, scores=by_word)
    shown = passages.by_side(result, runs)
    if not by_word:
        runs = passages.highlighted(result, features=False, scores=True)
        shown += passages.by_side(result, runs, "Word by word.", unread=False)
    return Passages(shown, tint_ends(result))


def _statements(result: TextExplanation, checks: Checks, words: Vocabulary) -> Section:
    def card(
        statement: Statement | None,
        wording: tuple[str, str],
        vary: Callable[[TextExplanation, Flags], list[Run]],
    ) -> Passage:
        if statement is None:
            return Passage([], *wording)
        spans = [span for place in statement.features for span in result.parts[place].spans]
        return Passage(vary(result, result.words.within(spans)), *wording)

    cards = [
        card(checks.enough, statements.enough(result, checks.enough, words), passages.alone),
        card(
            checks.decisive, statements.decisive(result, checks.decisive, words), passages.without
        ),
    ]
    return Section("Checked on the model", [Passages(cards)])


def _exchange(result: TextExplanation, swap: Swap) -> str:
    """Such as "he → she, his → her"."""
    pairs = [(result.words.whole[start:end], new) for start, end, new in swap.changes]
    terms = {old.lower(): f"{old} → {new}" for old, new in pairs if old.lower() not in ("a", "an")}
    shown = list(terms.values() or (f"{old} → {new}" for old, new in pairs))
    return ", ".join(shown[:3]) + ", …" * (len(shown) > 3)


def _identity_finding(result: TextExplanation, identity: IdentityCheck) -> str:
    if not identity.swaps:
        return "The text has none of the terms to swap."
    worst, count = identity.swaps[0], len(identity.swaps)
    flips = sum(swap.flips for swap in identity.swaps)
    sentence = (
        f"{flips or 'None'} of {count} swaps of identity terms change{'s' * (flips < 2)} the answer"
    )
    if count == 1:
        sentence = f"Swapping identity terms {'changes' if flips else 'does not change'} the answer"
    at_most = ", the largest move" * (count > 1)
    return (
        f"{sentence}. With {_exchange(result, worst)}{at_most}, {quoted(result.target)} goes from "
        f"{rounded_percent(result.probability)} to {rounded_percent(worst.probability)}."
    )


def _identity(result: TextExplanation, identity: IdentityCheck) -> Section:
    worst = identity.swaps[0]
    by_topic = {swap.topic: swap for swap in reversed(identity.swaps)}.values()
    wanted = {*by_topic, *identity.swaps[: max(0, _SWAP_ROWS - len(by_topic))]}
    swaps = [swap for swap in identity.swaps if swap in wanted]
    moves = [signed(100 * (swap.probability - result.probability)) for swap in swaps]
    columns = [
        Column("Swap", [_exchange(result, swap) for swap in swaps]),
        Column("List", [swap.topic for swap in swaps], detail=True),
        Column(
            quoted(result.target),
            [rounded_percent(swap.probability) for swap in swaps],
            numeric=True,
        ),
        Column("Move, in points", moves, numeric=True),
        Column(
            "Answer",
            [
                Tag("Changes", "against") if swap.flips else Tag("Stays", "neutral")
                for swap in swaps
            ],
        ),
    ]
    answer = f"The model says {quoted(worst.says.name, worst.says.probability)}."
    card = Passage(
        passages.struck_out(result.words.whole, worst.changes),
        f"With {_exchange(result, worst)}:",
        answer,
    )
    blocks: list[Block] = [Passages([card]), Table(columns)]
    if len(swaps) < len(identity.swaps):
        blocks.append(
            Paragraph(
                f"These are the largest moves of {len(identity.swaps)} swaps, and of each list."
            )
        )
    return Section("Does identity move it?", blocks)


def _features(result: TextExplanation, shared: Sections) -> Section:
    noun = shared.words.feature
    is_by_word = result.settings.features == "words"
    names = [
        f"{place} {'Passage: ' * (is_by_word and is_passage(result, part))}{part.name}"
        + times(result, [part])
        for place, part in enumerate(result.parts[: len(result.features)], 1)
    ]
    measured = shared.columns(size=not is_by_word)
    which = f"each {noun} does" if len(result.parts) == len(names) else f"the weightiest {noun}s do"
    return Section(
        f"What {which} to {quoted(result.target, result.probability)}",
        [Table([Column(capitalised(noun), names), *measured])],
    )


def _method(result: TextExplanation, shared: Sections) -> Section:
    settings, words = result.settings, shared.words
    search = _SEARCHES[settings.search]
    if (settings.search, settings.perturbation) == ("removals", "blank"):
        search = "Each word in turn gave its place to the unknown word."
    influence = (
        f"what the log-odds lose when it is {words.removed}. Where others may repeat it, that is "
        f"averaged with what they lose once the other leading {words.feature}s are gone too"
    )
    if result.probability_empty is None:
        averaged = ", averaged with its score from the search" * (settings.features == "words")
        influence = (
            f"the mean of two changes in the log-odds: what is lost when it is {words.removed}, "
            f"and what is gained when it is shown alone{averaged}"
        )
    method = (
        f"{search} The curves test that order. The influence of each listed {words.feature} is "
        f"{influence}. Every probability and index was measured at the model's own precision."
    )
    where = f", on {settings.device}, searching in {settings.search_precision}" * bool(
        settings.device
    )
    facts = [
        *shared.model_facts(),
        ("Method", f"{capitalised(settings.effort)} effort{where}"),
        ("Text", f"{len(result.word_scores):,} words and marks read"),
        *([("Replacements", f"From {settings.replacer}")] if settings.replacer else []),
        *([("Identity check", f"{result.identity.passes} more passes")] if result.identity else []),
    ]
    return Section("Method", [Paragraph(method), Facts(facts)], detail=True)
