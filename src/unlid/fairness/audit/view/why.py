"""The columns behind a model's gaps, in sentences and in tables."""

import re
from collections.abc import Iterator, Sequence

from unlid.estimates import Estimate
from unlid.fairness.audit.result import Audit, Gap, Group, GroupTable, Part, Why
from unlid.fairness.audit.view.wording import key_label
from unlid.files.tables.names import names_protected
from unlid.files.tables.part import name_key
from unlid.report.blocks import Block, Column, Folded, Paragraph, Section, Table, Tag
from unlid.report.numbers import amount, listing, points, signed_points
from unlid.report.ranges import ranged, worded

_SHOWN = 8
_NAMED = 3
_MINOR = 0.25  # Of the largest part.
_SAME = 0.97  # The AUC of a column that is the attribute under another name.
_LEAST = 0.1  # Of the gap.
_NOTABLE = 0.02  # A part of the rate from which the headline tells of the attribute's own use.
_WITH_SELECTION = {"selection": 1, "true_positive": 1, "false_positive": 1, "false_negative": -1}


def for_headline(audit: Audit, gap: tuple[GroupTable, Group, str] | None) -> list[str]:
    """What follows a headline about this gap, if any: its cause, and any use of the attribute."""
    sentences = []
    if gap and audit.settings.meaning:
        table, group, measure = gap
        sentences.append(f"Positive means that {audit.settings.meaning}.")
        ways = [group.gaps[key].difference.value or 0 for key in ("selection", measure)]
        sentences += [
            _cause(audit, why, names_groups=False)
            for why in audit.why
            if (table.by, group.group) == ((why.by,), (why.group,))
            and ways[0] * ways[1] * _WITH_SELECTION.get(measure, 0) > 0
            and _has_gap(audit, why)
        ]
    return sentences + [text for text, is_large in _direct_uses(audit, sentences) if is_large][:1]


def for_summary(audit: Audit, headline: str) -> list[str]:
    """A cause for each attribute that has a gap in decisions, less what the headline has said."""
    first = dict[str, Why]()
    for why in audit.why:
        if _has_gap(audit, why):
            first.setdefault(why.by, why)
    causes = [
        _cause(audit, why)
        for why in first.values()
        if _cause(audit, why, names_groups=False) not in headline
    ]
    uses = (text for text, _ in _direct_uses(audit, [headline, *causes]))
    return [text for text in (*causes, *uses) if text not in headline]


def _selection(audit: Audit, why: Why) -> Gap:
    return audit.table(why.by)[why.group].gaps["selection"]


def _has_gap(audit: Audit, why: Why) -> bool:
    return _selection(audit, why).verdict == "gap" and bool(_selection(audit, why).difference.value)


def _direct_uses(audit: Audit, said: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """For each attribute that the model reads, a sentence, and whether it moves many decisions."""
    for by in dict.fromkeys(why.by for why in audit.why):
        uses = [
            (why, part)
            for why in audit.why
            for part in why.parts
            if why.by == by and _is_attribute(why, part) and (part.amount.value or part.move)
        ]
        if not uses or any(f"“{part.name}” itself" in text for _, part in uses for text in said):
            continue
        why, part = max(
            uses, key=lambda use: abs(use[1].move) * audit.table(by)[use[0].group].count
        )
        effect = (
            f": as {_name(why, why.reference)}, the people of {_name(why, why.group)} would get a "
            f"positive decision {points(abs(part.move))} points "
            f"{'more' if part.move > 0 else 'less'} often"
        )
        yield (
            f"The model reads “{part.name}” itself{effect * bool(part.move)}.",
            abs(part.move) >= _NOTABLE,
        )


def _is_sure(amount: Estimate) -> bool:
    return amount.is_above(0) or amount.is_below(0)


def _name(why: Why, group: str) -> str:
    return f"“{key_label([why.by], (group,))}”"


def _is_attribute(why: Why, part: Part) -> bool:
    """Or a form of it, such as its one-hot columns or its code."""
    own, other = (re.split(r"[\W_]+", name_key(name).strip("_*")) for name in (why.by, part.name))
    is_kin = own[0] == other[0] and names_protected(own[0])
    return name_key(why.by) == name_key(part.name) or (is_kin and (part.auc.value or 0) >= _SAME)


def _cause(audit: Audit, why: Why, *, names_groups: bool = True) -> str:
    """The columns that differ between the groups, and whose difference moves decisions."""
    gap = _selection(audit, why).difference.value or 1
    shares = {part.name: -part.move / gap for part in why.parts}
    main = [part for part in why.parts if _is_sure(part.amount) or part.auc.is_above(0.5)]
    main.sort(key=lambda part: -shares[part.name])
    least = max(_LEAST, _MINOR * shares[main[0].name]) if main else 0
    main = [part for part in main if shares[part.name] >= least][:_NAMED]
    groups = f"{_name(why, why.group)} and {_name(why, why.reference)}"
    whole = "the gap in positive decisions" + f" between {groups}" * names_groups
    if not main:
        return f"No single column makes much of {whole}."
    first, *others = (f"“{part.name}”{' itself' * _is_attribute(why, part)}" for part in main)
    closed, *more = ("all" if shares[own.name] >= 1 else points(abs(own.move)) for own in main)
    opening = f"No single column makes most of {whole}: making {first}"
    if shares[main[0].name] > 0.5:
        opening = f"The main part of {whole} is {first}: making it"
    rest = listing([*map(" ".join, zip(others, more, strict=True))])
    made = f"{opening} alike in both would close {closed} of the {points(abs(gap))} points"
    made += f"; {rest}." if rest else "."
    proxies = [f"“{part.name}”" for part in main if part.stands_in and not _is_attribute(why, part)]
    verb = "stand" if len(proxies) > 1 else "stands"
    return made + f" {listing(proxies)} {verb} in for {why.by}." * bool(proxies)


def sections(audit: Audit) -> Iterator[Section]:
    for by in dict.fromkeys(why.by for why in audit.why):
        first, *others = (why for why in audit.why if why.by == by)
        folded = [Folded(_name(why, why.group), _blocks(audit, why)) for why in others]
        text = (
            "A column's part is the difference between the groups' mean Shapley values. The parts "
            "add up to the gap in the model's raw output, which is not the gap in decisions. To "
            "make a column alike, the group gets the reference's distribution of it, and the model "
            "is run again; those changes need not add up. A column stands in for the group if it "
            "alone tells the two apart with an AUC of 0.7 or more. Whether its use is justified is "
            "not judged here."
        )
        yield Section(f"Why, by {by}", [*_blocks(audit, first), *folded])
        if by == audit.why[-1].by:
            yield Section("", [Paragraph(text)], detail=True)


def _blocks(audit: Audit, why: Why) -> list[Block]:
    used = [part for part in why.parts if part.amount.value or part.move]
    moving = sorted(used, key=lambda part: -abs(part.move))[:_NAMED]
    parts = [part for at, part in enumerate(used) if at < _SHOWN or part in moving]
    table = audit.table(why.by)
    everyone = table[why.group].count + table[why.reference].count
    text = (
        f"In {why.unit}, the mean of {_name(why, why.group)} differs from that of "
        f"{_name(why, why.reference)} by {worded(why.gap, amount)}."
    )
    if why.people < everyone:
        text += f" That is from a random {why.people:,} of their {everyone:,} people."
    text += f" The table has {len(parts)} of {len(used):,} columns." * (len(parts) < len(used))
    ends = [0, *(end for part in parts for end in part.amount.figures if end is not None)]
    scale = (min(ends), max(ends)) if any(ends) else None

    def role(part: Part) -> Tag | str:
        if _is_attribute(why, part):
            return Tag("Is the attribute", "against")
        return Tag("Stands in for it", "against") if part.stands_in else ""

    columns = [
        Column("Column", [part.name for part in parts]),
        Column(
            "Part of that gap", [ranged(part.amount, amount, "neutral", scale, 0) for part in parts]
        ),
        Column(
            "Positive decisions if made alike",
            [f"{signed_points(part.move)} points" for part in parts],
            numeric=True,
        ),
        Column(
            "Tells them apart (AUC)", [ranged(part.auc, lambda auc: f"{auc:.2f}") for part in parts]
        ),
        Column("", [*map(role, parts)]),
    ]
    return [Paragraph(text), *[Table(columns)] * bool(parts)]
