"""`unlid.baselines`: whether an outcome is predictable at all, and by how little."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Unpack, get_args

import numpy as np

from unlid import progress
from unlid.errors import InputError, check_choice, checked_seed
from unlid.estimates import FEWEST_SHOWN, Floats, Integers, Mean
from unlid.files.tables.arguments import Names, PerColumn, number, several
from unlid.files.tables.direction import shown_by, sign
from unlid.files.tables.features import Feature, take
from unlid.files.tables.options import Reading
from unlid.files.tables.part import quoted
from unlid.files.tables.rows import Rows, open_rows
from unlid.files.tables.spelling import folded
from unlid.models.tabular import learners
from unlid.models.tabular.learners import Learner, Predict, Target
from unlid.models.tabular.outcomes import Outcome, Task, with_outcome
from unlid.models.tabular.restatements import is_monotone, leaks
from unlid.models.tabular.screening import explains_variance, select_few_columns
from unlid.report.table_result import logged
from unlid.validity.baselines import folds
from unlid.validity.baselines.result import Baselines, Entry, Kind, Size
from unlid.validity.baselines.scoring import Predictions, measures

_FEWEST_ROWS = 100
_SIZES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_LIMITS = {"auc": (0, 1), "accuracy": (0, 1), "r2": (-np.inf, 1), "mean_error": (0, np.inf)}


def baselines(
    source: Any,
    *,
    outcome: str,
    positive: PerColumn | None = None,
    blank: PerColumn | None = None,
    task: Task | None = None,
    score: Names | None = None,
    threshold: float | str | None = None,
    decision: Names | None = None,
    features: Names | None = None,
    drop: Names | None = None,
    time: str | None = None,
    date_format: str | None = None,
    split_by: str | None = None,
    weight: str | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Baselines:
    """Show how well simple and strong models predict an outcome, beside your own predictions.

    Args:
        source: A table, as for `audit`, which has the arguments that are not described here.
        task: "classes" or "numbers". By default, numbers with up to 12 values are classes.
        score: Columns of your own scores, or of your predicted numbers.
        threshold: Where those scores become decisions, for their accuracy.
        decision: Columns of your own predicted classes.
        features: The columns to predict from. The default is all the others.
        drop: Columns not to predict from.
        time: Train on the earlier half by this column, or by "row" for the table's order.
        date_format: Such as "%d/%m/%Y", where dates could be read two ways.
        split_by: Keep the rows that share this column's value on one side of the split.
    """
    seed, own = checked_seed(seed), (*several(score), *several(decision))
    check_choice("task", task, (None, *get_args(Task)))
    if time and split_by:
        raise InputError("Give `time` or `split_by`, not both.")
    cut = None if threshold is None else number("threshold", threshold)
    named, as_text = (
        [outcome, *own, time, split_by],
        [*several(split_by), *([outcome, *several(decision)] if task == "classes" else ())],
    )
    with open_rows(
        source,
        named,
        reading,
        features=features,
        drop=drop,
        weight=weight,
        as_text=as_text,
        blank=blank,
    ) as rows:
        for name in several(score):
            rows = rows.having(name, ~np.isnan(rows.numbers(name)))
        for name in several(decision):
            rows = rows.having(name, rows.has_label(name))
        if time:
            rows = rows.having(time, ~np.isnan(rows.times(time, date_format)))
        rows, measured = with_outcome(rows, outcome, positive, _FEWEST_ROWS, task)
        yours = {rows[name].name: _scored(rows, name, measured, cut) for name in several(score)}
        yours |= {
            rows[name].name: _decided(rows, name, measured, positive) for name in several(decision)
        }
        columns = _independent(rows, own, seed)
        if time:
            split = folds.by_time(rows.times(time, date_format))
        else:
            groups = _clusters(rows, split_by) if split_by else np.arange(len(rows))
            split = folds.at_random(groups, seed, grouped=bool(split_by))

    leaderboard = _Leaderboard(columns, measured.target, split, seed)
    first = split.trains[0]
    leaking = leaks(take(columns, first), measured.target[first], seed)
    entries, curve = leaderboard.run(yours, leaking)
    result = Baselines(
        source=rows.table.name,
        count=len(rows),
        seed=seed,
        **logged(rows.log),
        outcome=measured.name,
        classes=_shown_classes(measured),
        measure=leaderboard.measure,
        split="time" if time else "group" if split_by else "random",
        tested=len(split.tested),
        entries=entries,
        curve=curve,
        leaks=tuple(leaking),
    )
    result.protect(*rows.table.paths)
    return result


def _shown_classes(outcome: Outcome) -> tuple[str, ...]:
    sizes = [(outcome.target.values == at).sum() for at in range(len(outcome.names))]
    named = zip(outcome.names, sizes, strict=True)
    return tuple(name if size >= FEWEST_SHOWN else "a rare class" for name, size in named)


def _clusters(rows: Rows, name: str) -> Integers:
    """Every spelling of one person's name is one cluster."""
    found = rows[name].categories(rows.ones)
    rows.log.record(rows[name], rows.ones, "names of what stays together", found.changed)
    return np.unique(found.codes, return_inverse=True)[1]


def _scored(rows: Rows, name: str, outcome: Outcome, threshold: float | None) -> Predictions:
    numbers = rows[name].numbers()
    if outcome.target.classes > 2:
        raise InputError(
            "A `score` fits yes or no, or numbers. Give classes as `decision`, or set `task` to "
            "numbers."
        )
    if not outcome.target.classes:
        return Predictions(None, numbers)
    if threshold is None and numbers.min() >= 0 and numbers.max() <= 1:
        threshold = 0.5
    direction = shown_by(Mean.auc(numbers, outcome.target.values == 1).estimate()) or "higher"
    if direction == "lower":
        rows.log.assume(
            f"Lower values of “{rows[name].name}” go with “{outcome.name}” being "
            f"“{outcome.names[-1]}”, and were taken to predict it."
        )
    side = sign(direction)
    answers = None if threshold is None else (side * numbers >= side * threshold).astype(float)
    return Predictions(side * numbers, answers)


def _decided(rows: Rows, name: str, outcome: Outcome, positive: PerColumn | None) -> Predictions:
    if not outcome.target.classes:
        raise InputError("The outcome is a number, so give your predictions as `score`.")
    found, places = (
        rows[name].categories(rows.ones),
        {folded(label): at for at, label in enumerate(outcome.names)},
    )
    answers = np.array([places.get(folded(label), -1) for label in found.names], dtype=float)[
        found.codes
    ]
    if outcome.target.classes == 2 and ((answers < 0) | (found.codes < 0)).any():
        answers = rows.yes_or_no(name, positive)[0].astype(float)
    elif (answers < 0).all():
        raise InputError(f"“{name}” holds none of the outcome's classes: {quoted(outcome.names)}.")
    rows.log.record(rows[name], rows.ones, "classes", found.changed)
    return Predictions(answers if outcome.target.classes == 2 else None, answers)


def _independent(rows: Rows, own: Sequence[str], seed: int) -> list[Feature]:
    """A baseline must not borrow from the predictions that it is set against."""
    columns, sources = rows.features(), [Feature.of(rows[name]) for name in own]
    targets = {
        column.name: Target(np.nan_to_num(column.values), len(column.levels or ()))
        for column in columns
        if len(column.levels or ()) <= 50
    }
    derived = [
        name
        for name, target in targets.items()
        if any(
            explains_variance(source, target, seed, 0.99)
            or (not target.classes and is_monotone(source, target))
            for source in sources
        )
    ]
    if derived and len(derived) < len(columns):
        rows.log.pass_over(derived, "following from your predictions")
        return [column for column in columns if column.name not in derived]
    return columns


class _Leaderboard:
    def __init__(
        self, columns: Sequence[Feature], target: Target, split: folds.Folds, seed: int
    ) -> None:
        self._columns, self._target, self._split, self._seed = columns, target, split, seed
        self.measure = {0: "r2", 2: "auc"}.get(target.classes, "accuracy")
        self._truth, self._chosen = target[split.tested], Counter[tuple[str, ...]]()
        if np.ptp(self._truth.values) == 0 or any(
            np.ptp(target.values[train]) == 0 for train in split.trains
        ):
            raise InputError(
                "The training or the held-out rows have a single value of the outcome."
            )
        self._trivial = self._outputs(learners.constant, columns)

    def run(
        self, yours: dict[str, Predictions], leaking: Sequence[str]
    ) -> tuple[tuple[Entry, ...], tuple[Size, ...]]:
        tested, models = (
            self._split.tested,
            {"few": self._few, "linear": learners.linear, "trees": learners.trees},
        )
        trivial = Predictions.of(self._trivial)
        # Each fold has a mean of its own, which must not pass for a ranking.
        found: dict[tuple[Any, str], Predictions] = {
            ("trivial", ""): Predictions(
                None if trivial.scores is None else 0 * trivial.scores, trivial.answers
            )
        }
        for kind, learner in models.items():
            progress.step(f"Fitting the model of {kind}")
            found[kind, ""] = Predictions.of(self._outputs(learner, self._columns))
        if leaking and (
            others := [column for column in self._columns if column.name not in leaking]
        ):
            found["without leaks", ""] = Predictions.of(self._outputs(learners.trees, others))
        if self._split.previous is not None:
            found["last", ""] = Predictions.of(self._target[self._split.previous].matrix)
        for name, own in yours.items():
            found["yours", name] = Predictions(
                *(None if part is None else part[tested] for part in (own.scores, own.answers))
            )
        scored = {key: self._measures(predictions) for key, predictions in found.items()}
        ranked = sorted(scored, key=lambda key: -scored[key][self.measure].value)
        entries = tuple(
            self._entry(*key, scored[key], scored["trivial", ""], scored[ranked[0]])
            for key in ranked
        )
        kind = next(kind for kind, _ in ranked if kind in ("linear", "trees"))
        return entries, self._curve(models[kind], scored[kind, ""][self.measure])

    def _few(self, features: Sequence[Feature], target: Target, seed: int) -> Predict:
        chosen = sorted(select_few_columns(features, target, seed))
        self._chosen[tuple(features[at].name for at in chosen)] += 1
        predict = learners.linear([features[at] for at in chosen], target, seed)
        return lambda new: predict([new[at] for at in chosen])

    def _outputs(self, learner: Learner, columns: Sequence[Feature], share: float = 1) -> Floats:
        found = []
        for train, test in zip(self._split.trains, self._split.tests, strict=True):
            train = train[: round(share * len(train))]
            found.append(
                learners.predicted(
                    learner(take(columns, train), self._target[train], self._seed), columns, test
                )
            )
        return np.concatenate(found)

    def _measures(self, predictions: Predictions) -> dict[str, Mean]:
        return measures(predictions, self._truth, self._trivial[:, 0])

    def _entry(
        self,
        kind: Kind,
        name: str,
        own: dict[str, Mean],
        trivial: dict[str, Mean],
        best: dict[str, Mean],
    ) -> Entry:
        clusters, main = self._split.clusters, own[self.measure]
        return Entry(
            kind=kind,
            columns=self._chosen.most_common(1)[0][0] if kind == "few" else (name,) * bool(name),
            measures={key: figure.estimate(_LIMITS[key], clusters) for key, figure in own.items()},
            over_trivial=(main - trivial[self.measure]).estimate(clusters=clusters),
            behind_best=(best[self.measure] - main).estimate(clusters=clusters),
        )

    def _curve(self, learner: Learner, whole: Mean) -> tuple[Size, ...]:
        rows, clusters, sizes = len(self._split.trains[0]), self._split.clusters, {}
        for share in (share for share in _SIZES if share * rows >= 20):
            progress.step(f"Fitting to {share:.0%} of the rows")
            sizes[round(share * rows)] = self._measures(
                Predictions.of(self._outputs(learner, self._columns, share))
            )[self.measure]
        return tuple(
            Size(
                count,
                figure.estimate(_LIMITS[self.measure], clusters),
                (whole - figure).estimate(clusters=clusters),
            )
            for count, figure in (sizes | {rows: whole}).items()
        )
