"""A row's headline and summary. Each claim is a Shapley value, or a run of the model."""

from collections.abc import Sequence

from unlid.explanation.table.result import Influence, Recourse, RowExplanation
from unlid.explanation.table.wording import compared_with, cutoff_rule, figure, named, spoken
from unlid.files.tables.part import quoted
from unlid.report.numbers import listing, rounded_percent

_NAMED = 3
_MINOR = 0.2  # Of the strongest column's influence.
_NEAR = 0.25  # In standard deviations: how far a value that is near the average may be from it.


def headline(result: RowExplanation) -> str:
    side = _side(result)
    towards, away = _strongest(result, side), _strongest(result, -side)
    if result.answer is None:
        value = float(result.value or 0)
        mean = "geometric mean" if "logarithm" in result.unit else "average"
        own, usual = figure(result, value, [result.start]), figure(result, result.start, [value])
        opening = f"The model predicts {own} for row {result.row}"
        if towards and away and abs(result.raw - result.base) < _NEAR * result.spread:
            up, down = (towards, away)[::side]
            return (
                f"{opening}, near the {mean} of {usual}. What raises it most is that "
                f"{_facts(up[:1])}, and what lowers it most is that {_facts(down[:1])}."
            )
        opening += f", {'above' if side > 0 else 'below'} the {mean} of {usual}" * bool(towards)
    else:
        opening = _opening(result)
    if result.alike is not None:
        usual = f"{opening}, as it does for {_share(result.alike)} of the rows."
        usual = usual if result.alike > 0.5 else f"{opening}."
        sides = ((result.answer, towards[:2]), (result.rival, away[:2]))
        return " ".join(
            [usual, *(f"For {named(name)}: {_facts(own)}." for name, own in sides if own)]
        )
    if not towards:
        is_noise = any(own.error for own in result.features) and result.raw != result.base
        unsure = "The sampling was too coarse to tell why; the option “effort” allows more."
        return f"{opening}. {unsure if is_noise else 'No column stands out.'}"
    pushes = sum(max(0, side * own.net) for own in result.features)
    if 2 * sum(abs(own.net) for own in towards) > pushes:
        return f"{opening}, mainly because {_facts(towards)}."
    verb = "are" if len(towards) > 1 else "is"
    return f"{opening}, for many reasons. The strongest {verb} that {_facts(towards)}."


def _side(result: RowExplanation) -> int:
    """The sign of the influences that count for the answer, or that lead to the value."""
    is_positive = result.raw >= result.base if result.answer is None else result.predicted
    return 1 if is_positive else -1


def _strongest(result: RowExplanation, side: int) -> list[Influence]:
    ranked = sorted(result.features, key=lambda own: -abs(own.net))
    largest = abs(ranked[0].net)
    found = [
        own
        for own in ranked
        if side * own.net > max(2 * (own.error or 0), 0.02 * largest, 1e-9 * abs(result.raw))
    ]
    return [own for own in found if own.net / found[0].net >= _MINOR][:_NAMED]


def _facts(features: Sequence[Influence]) -> str:
    return listing([f"{own.name} is {spoken(own.name, own.value)}" for own in features])


def _share(share: float) -> str:
    return "all" if share == 1 else rounded_percent(share)


def _opening(result: RowExplanation) -> str:
    answer, rival = str(result.answer), str(result.rival)
    scores, cutoff = result.scores, result.cutoff
    if result.shown == "value":
        value = figure(result, scores[answer])
        return f"The model predicts {value} for row {result.row}, which is {answer}"
    if result.shown != "probability":
        is_one_of_many = result.shown == "score" and scores[answer] != -scores[rival]
        other = f", not {named(rival)}" * (is_one_of_many or not result.predicted)
        return f"The model says {named(answer)} for row {result.row}{other}"
    if cutoff:
        gets = f"{named(cutoff.name)} gets {figure(result, scores[cutoff.name])}"
        needs = f"{gets}; the cut-off is {cutoff.threshold * 100:.4g}%"
        return f"The model says {named(answer)} for row {result.row} ({needs})"
    own, other = (figure(result, scores[name], scores.values()) for name in (answer, rival))
    says = f"The model says {named(answer)} ({own}) for row {result.row}"
    is_one_of_two = abs(scores[answer] + scores[rival] - 1) < 1e-9
    return says if is_one_of_two and result.predicted else f"{says}, not {named(rival)} ({other})"


def summary(result: RowExplanation) -> list[str]:
    sentences = [way_out(result, result.recourse)] if result.recourse else [no_way_out(result)]
    side, strongest = _side(result), max(result.features, key=lambda own: abs(own.net))
    if result.alike is None and result.answer and side * strongest.net < 0:
        sentences += [f"For {named(result.rival)}: {_facts([strongest])}."] * (
            strongest in _strongest(result, -side)
        )
    if protected := [own.name for own in result.reasons if own.name in result.protected]:
        verb = (
            "look like protected attributes"
            if len(protected) > 1
            else "looks like a protected attribute"
        )
        sentences.append(f"Among the reasons, {listing([*map(named, protected)])} {verb}.")
    rule = cutoff_rule(result) * (result.shown == "score")
    return [
        *sentences,
        *rule,
        f"The row is compared with {compared_with(result, result.reference)}.",
    ]


def changes(result: RowExplanation, way: Recourse) -> str:
    own = {feature.name: feature.value for feature in result.features}
    return listing(
        [
            f"{name} {spoken(name, new)} in place of "
            f"{'a missing value' if own[name] is None else spoken(name, own[name])}"
            for name, new in way.changes.items()
        ]
    )


def outcome(result: RowExplanation, way: Recourse) -> str:
    if result.shown == "value":
        return f"predict {figure(result, way.probability)}"
    chance = f" ({figure(result, way.probability)})" * (result.shown == "probability")
    return f"say {named(way.says)}{chance}"


def way_out(result: RowExplanation, way: Recourse) -> str:
    return f"With {changes(result, way)}, it would {outcome(result, way)}."


def no_way_out(result: RowExplanation) -> str:
    if result.search == "skipped":
        return ""
    late = " in the time allowed" * (result.search == "cut short")
    held = f" that leaves {quoted(result.fixed, 5)} alone" * bool(result.fixed)
    return f"A way to {named(result.rival)}{held}: none found{late}."
