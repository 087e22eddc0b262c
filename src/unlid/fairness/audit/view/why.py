"""The columns behind a model's gaps, in sentences and in tables."""

from collections.abc import Iterator

from unlid.estimates import Estimate
from unlid.fairness.audit.result import Audit, Group, GroupTable, Part, Why
from unlid.fairness.audit.view.wording import key_label
from unlid.files.tables.part import name_key
from unlid.report.blocks import Block, Column, Folded, Paragraph, Section, Table, Tag
from unlid.report.numbers import amount, listing, whole_percent
from unlid.report.ranges import ranged, worded

_SHOWN = 8
_NAMED = 3
_MINOR = 0.25  # Of the largest part.


def for_headline(audit: Audit, table: GroupTable, group: Group, measure: str) -> list[str]:
    """The cause of the headline's gap, if the gap in raw output is sure and goes the same way."""
    difference = group.gaps["selection"].difference.value or 0
    is_same_way = measure in ("selection", "true_positive", "false_positive") and (
        difference * (group.gaps[measure].difference.value or 0) > 0
    )
    difference *= 1 if audit.settings.direction == "higher" else -1
    return [
        _sentence(why)
        for why in audit.why
        if (table.by, group.group) == ((why.by,), (why.group,))
        and is_same_way
        and _is_sure(why.gap)
        and difference * (why.gap.value or 0) > 0
    ]


def for_summary(audit: Audit) -> list[str]:
    """One for each attribute that has a gap in decisions."""
    first = dict[str, Why]()
    for why in audit.why:
        if _is_sure(why.gap) and audit.table(why.by)[why.group].gaps["selection"].verdict == "gap":
            first.setdefault(why.by, why)
    return [*map(_sentence, first.values())]


def _is_sure(amount: Estimate) -> bool:
    return amount.is_above(0) or amount.is_below(0)


def _name(why: Why, group: str) -> str:
    return f"“{key_label([why.by], (group,))}”"


def _is_attribute(why: Why, part: Part) -> bool:
    """Or one of its one-hot columns."""
    key, own = name_key(why.by), name_key(part.name)
    return own in (key, f"{key}_{name_key(why.group)}", f"{key}_{name_key(why.reference)}")


def _sentence(why: Why) -> str:
    gap = why.gap.value or 1
    shares = {part.name: (part.amount.value or 0) / gap for part in why.parts}
    sure = [part for part in why.parts if shares[part.name] > 0 and _is_sure(part.amount)]
    groups = f"{_name(why, why.group)} and {_name(why, why.reference)}"
    whole = f"the gap in the model's mean score between {groups}"
    if not sure:
        return f"No column stands out in {whole}."
    main = [part for part in sure if shares[part.name] >= _MINOR * shares[sure[0].name]]
    main = main[: 1 if shares[main[0].name] > 1 else _NAMED]
    names = [f"“{part.name}”" for part in main]
    if sum(shares[part.name] for part in main) > 1.005:
        verb = "account" if len(main) > 1 else "accounts"
        made = f"{listing(names)} {verb} for all of {whole}; other columns narrow it."
    else:
        first, *others = (whole_percent(shares[part.name]) for part in main)
        rest = map(" ".join, zip(names[1:], others, strict=True))
        made = f"Of {whole}, {listing([f'{names[0]} makes {first}', *rest])}."
    proxies = [f"“{part.name}”" for part in main if part.stands_in and not _is_attribute(why, part)]
    verb = "stand" if len(proxies) > 1 else "stands"
    return made + f" {listing(proxies)} {verb} in for {why.by}." * bool(proxies)


def sections(audit: Audit) -> Iterator[Section]:
    for by in dict.fromkeys(why.by for why in audit.why):
        first, *others = (why for why in audit.why if why.by == by)
        folded = [Folded(_name(why, why.group), _blocks(audit, why)) for why in others]
        text = (
            "A column's part is the difference between the groups' mean Shapley values. The parts "
            "add up to the gap in the model's mean raw output, which is not the gap in decisions. "
            "A column stands in for the group if it alone tells the two apart with an AUC of 0.7 "
            "or more. Whether its use is justified is not judged here."
        )
        yield Section(f"Why, by {by}", [*_blocks(audit, first), *folded])
        if by == audit.why[-1].by:
            yield Section("", [Paragraph(text)], detail=True)


def _blocks(audit: Audit, why: Why) -> list[Block]:
    parts = [part for part in why.parts if part.amount.value][:_SHOWN]
    table = audit.table(why.by)
    everyone = table[why.group].count + table[why.reference].count
    text = (
        f"In {why.unit}, the mean of {_name(why, why.group)} differs from that of "
        f"{_name(why, why.reference)} by {worded(why.gap, amount)}."
    )
    text += f" That is from a random {why.people:,} of their {everyone:,} people." * (
        why.people < everyone
    )
    if not parts:
        return [Paragraph(text)]
    if rest := [part.amount.value or 0 for part in why.parts[len(parts) :] if part.amount.value]:
        text += f" The {len(rest):,} columns that are not listed add {amount(sum(rest))}."
    ends = [0, *(end for part in parts for end in part.amount.figures if end is not None)]

    def role(part: Part) -> Tag | str:
        if _is_attribute(why, part):
            return Tag("Is the attribute", "against")
        return Tag("Stands in for it", "against") if part.stands_in else ""

    columns = [
        Column("Column", [part.name for part in parts]),
        Column(
            "Part of the gap",
            [ranged(part.amount, amount, "neutral", (min(ends), max(ends)), 0) for part in parts],
        ),
        Column(
            "Tells them apart (AUC)", [ranged(part.auc, lambda auc: f"{auc:.2f}") for part in parts]
        ),
        Column("", [*map(role, parts)]),
    ]
    return [Paragraph(text), Table(columns)]
