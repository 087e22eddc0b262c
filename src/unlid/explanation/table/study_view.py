"""A study of a table's rows as report blocks."""

import numpy as np

from unlid.explanation.table.study_result import Band, Effect, Errors, TableStudy
from unlid.explanation.table.wording import (
    assembled,
    compared_with,
    cutoff_rule,
    heading,
    named,
    signed,
)
from unlid.files.tables.part import counted, quoted
from unlid.report.blocks import Block, Charts, Column, Folded, Paragraph, Report, Section, Table
from unlid.report.numbers import amount, listing, rounded_percent, tenths, whole_percent
from unlid.report.plots import Axis, Line, LineChart
from unlid.report.ranges import ranged, spans
from unlid.report.result import view
from unlid.slices.view import slices_section

_LISTED = 20
_DRAWN = 9
_NAMED = 3
_LEADING = 0.5  # Of the most important column's importance.
_WIGGLE = 0.08  # Of an effect's range: how far it may turn back, and still be said to rise.
_DETERMINED = 0.3  # Below this, a column has no shape of its own.
_STEP = 0.85  # Of an effect's range.
_STRONG = 0.1  # An interaction's strength, beside the most important column's importance.


@view.register
def report(study: TableStudy) -> Report:
    used = [effect for effect in study.columns if effect.importance.value]
    rows = "every row" if study.explained == study.count else f"a random {study.explained:,} rows"
    summary = [
        *(_shape(study, own) for own in _leading(used)[:2]),
        _interaction(study),
        *_error_sentences(study),
    ]
    total = sum(map(_size, used))
    if protected := [own for own in used if own.name in study.protected]:
        shares = [f"{named(own.name)} ({rounded_percent(_size(own) / total)})" for own in protected]
        summary.append(
            f"Columns that look like protected attributes have a share: {listing(shares)}."
        )
    if joined := [own.name for own in used if own.width > 1]:
        summary.append(
            f"One-hot columns, and near copies that cancel, count as one: {quoted(joined, 5)}."
        )
    sections = [
        _importance(study, used) if used else None,
        _effects(study, used[:_DRAWN]) if used else None,
        _interactions(study) if study.interactions else None,
        slices_section(study.errors.slices, _wrong(study.errors), has_sides=study.errors.has_sides)
        if study.errors
        else None,
    ]
    method = f"They were found for {rows}, against {compared_with(study)}."
    summary += cutoff_rule(study)
    return assembled(
        study, f"study of {study.source}", _headline(study, used), summary, sections, method
    )


def _size(effect: Effect) -> float:
    return effect.importance.value or 0


def _leading(used: list[Effect]) -> list[Effect]:
    return [effect for effect in used if _size(effect) >= _LEADING * _size(used[0])]


def _headline(study: TableStudy, used: list[Effect]) -> str:
    if not used:
        return f"No column moves the model in these {counted(study.explained, 'row')}."
    if len(used) == 1:
        return f"Only {named(used[0].name)} moves the model in these rows."
    total, leading = sum(map(_size, used)), _leading(used)
    names = listing([named(effect.name) for effect in leading[:_NAMED]])
    share = whole_percent(sum(map(_size, leading[:_NAMED])) / total)
    if len(leading) > _NAMED and _size(leading[_NAMED]) > 0.8 * _size(used[0]):
        return f"No single column leads. The first three, {names}, have {share} of all influence."
    return f"The model relies most on {names}, with {share} of all influence."


def _shape(study: TableStudy, effect: Effect) -> str:
    """Words that hold for the mean influences of the bands."""
    name, bands = named(effect.name), effect.bands
    if effect.determined < _DETERMINED:
        pairs = [own.names for own in study.interactions if effect.name in own.names]
        others = [named(other) for pair in pairs[:1] for other in pair if other != effect.name]
        return "".join(f"What {name} does depends on {other}." for other in others)
    if len(bands) < 2:
        return ""
    lowest, highest = (pick(bands, key=_mean) for pick in (min, max))
    if not highest.influence.is_above(lowest.influence.high or 0):
        return ""
    up, down = f"counts for {named(effect.target)}", "against it"
    up, down = (up, down) if effect.target else ("raises the prediction", "lowers it")
    ordered = [band for band in bands if band.middle is not None]
    means = np.array([*map(_mean, ordered)])
    if len(means) > 2 and np.ptp(means) > (_mean(highest) - _mean(lowest)) / 2:
        for sign, word in ((1, "higher"), (-1, "lower")):
            if (np.maximum.accumulate(sign * means) - sign * means).max() <= _WIGGLE * np.ptp(
                means
            ):
                return f"On average, a {word} {name} {up}{_step(ordered)}."
    is_partial = sum(band.count for band in bands) < study.explained
    opening = "Of its common values" if is_partial else "On average"
    ends = [f"{up} most when it is {_band(highest)}"] * (_mean(highest) > 0)
    down = (
        down
        if ends
        else f"counts against {named(effect.target)}"
        if effect.target
        else "lowers the prediction"
    )
    ends += [f"{down} most when it is {_band(lowest)}"] * (_mean(lowest) < 0)
    return f"{opening}, {name} {', and '.join(ends)}."


def _step(bands: list[Band]) -> str:
    """Where nearly all of the change lies between two bands, or on the two sides of one."""
    means = np.array([*map(_mean, bands)])
    for width in (1, 2) if len(bands) > 4 else ():
        rises = np.abs(means[width:] - means[:-width])
        if rises.max() >= _STEP * np.ptp(means):
            low, high = (amount(bands[rises.argmax() + end].middle) for end in (0, width))
            return f", mostly in one step between {low} and {high}"
    return ""


def _mean(band: Band) -> float:
    return band.influence.value or 0


def _band(band: Band) -> str:
    return band.name if band.middle is not None or band.name == "missing" else named(band.name)


def _interaction(study: TableStudy) -> str:
    if not study.interactions:
        return ""
    strongest = study.interactions[0]
    if not strongest.strength.is_above(_STRONG * _size(study.columns[0])):
        return ""
    return f"The strongest interaction found is that of {listing([*map(named, strongest.names)])}."


def _wrong(errors: Errors) -> str:
    return "Wrong answers" if errors.large is None else f"Errors over {amount(errors.large)}"


def _error_sentences(study: TableStudy) -> list[str]:
    if not (errors := study.errors):
        return ["To see where it errs, name the true labels with the option “label”."]
    rate, rows = errors.rate.value, f"these {counted(errors.count, 'row')}"
    if errors.large is None:
        what = "it is wrong for"
        sentence = (
            f"The model is wrong for {tenths(rate)} of {rows}, and always giving the commonest "
            f"class would be for {tenths(errors.baseline)}"
        )
        if errors.missed:
            sentence += f". It misses {tenths(errors.miss_rate)} of {named(errors.missed)}"
    else:
        what = f"it errs by over {amount(errors.large)} in"
        sentence = (
            f"The model's mean absolute error in {rows} is {amount(rate)}, and that of always "
            f"giving the median would be {amount(errors.baseline)}"
        )
    return [
        f"{sentence}.",
        *(
            f"Where {listing(own.conditions)}, {what} {tenths(own.error.value)}, against "
            f"{tenths(own.error_elsewhere.value)} elsewhere."
            for own in errors.slices[:1]
        ),
    ]


def _importance(study: TableStudy, used: list[Effect]) -> Section:
    listed, total = used[:_LISTED], sum(map(_size, used))
    columns = [
        Column("Column", [effect.name for effect in listed]),
        Column(heading(study), [amount(_size(effect)) for effect in listed], numeric=True),
        Column("Share", [tenths(_size(effect) / total) for effect in listed], numeric=True),
        Column("", spans([(0, _size(effect)) for effect in listed])),
    ]
    text = "Each figure is the column's mean absolute Shapley value."
    text += f" {counted(len(used) - len(listed), 'smaller one')} are in the saved result." * (
        len(used) > len(listed) + 1
    )
    if unused := [effect.name for effect in study.columns[len(used) :]]:
        text += f" Unused, or the same in all these rows: {quoted(unused, _LISTED)}."
    return Section("Which columns matter", [Table(columns), Paragraph(text)])


def _effects(study: TableStudy, effects: list[Effect]) -> Section:
    charts, tables, scale = list[LineChart](), list[Block](), _size(effects[0])
    means = [_mean(band) for effect in effects for band in effect.bands] or [0]
    y = Axis(low=min(means), high=max(means), unit="", mark=0)
    for effect in (own for own in effects if own.bands):
        bands, is_numeric = effect.bands, any(band.middle is not None for band in effect.bands)
        towards = "the prediction" if effect.target is None else named(effect.target)
        points = [(band.middle, _mean(band)) for band in bands if band.middle is not None]
        if len(points) > 2:
            across, up = zip(*points, strict=True)
            line = Line(f"For {towards}, in {study.unit}", across, up, dots=True)
            charts.append(LineChart(effect.name, Axis(unit=""), [line], y))
        bands = bands if is_numeric else tuple(sorted(bands, key=_mean, reverse=True))
        columns = [
            Column(effect.name, [band.name for band in bands]),
            Column("Rows", [f"{band.count:,}" for band in bands], numeric=True),
            Column(f"For {towards}", [signed(_mean(band), scale) for band in bands], numeric=True),
            Column(
                "", spans([(min(means), max(means)), *((0, _mean(band)) for band in bands)])[1:]
            ),
        ]
        is_open = len(points) <= 2 and effect in effects[:_NAMED]
        tables.append(
            Folded(effect.name, [Paragraph(_shape(study, effect)), Table(columns)], is_open)
        )
    text = "The mean Shapley value of the rows in each range or category. All are on one scale."
    blocks = [Paragraph(text), *[Charts(charts)] * bool(charts), *tables]
    return Section("The shape of each effect", blocks, detail=True)


def _interactions(study: TableStudy) -> Section:
    pairs = study.interactions[:5]
    columns = [
        Column("Interaction", [" × ".join(pair.names) for pair in pairs]),
        Column(heading(study), [ranged(pair.strength, amount) for pair in pairs]),
    ]
    text = (
        "How much one column's effect changes with the other, among the eight most important: half "
        "the mean absolute second difference, when both take another row's values."
    )
    return Section("The strongest interactions", [Table(columns), Paragraph(text)], detail=True)
