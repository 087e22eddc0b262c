"""The arguments of `unlid.audit`, and whether a model is among them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, Unpack

from unlid.errors import InputError
from unlid.estimates import FEWEST_SHOWN
from unlid.fairness.audit.audit import audit_table
from unlid.fairness.audit.result import Audit, Effect
from unlid.files.tables.arguments import Names, PerColumn
from unlid.files.tables.direction import Direction
from unlid.files.tables.options import Reading

if TYPE_CHECKING:
    from unlid.models.labels import LabelSource

_FOR_A_MODEL = ("target", "inputs", "drop", "labels", "head", "outputs", "trust_pickle", "effort")


def audit(
    source: Any = None,
    *,
    group: str | Iterable[str] | None = None,
    decision: str | None = None,
    score: str | None = None,
    threshold: float | str | None = None,
    direction: Direction | None = None,
    outcome: str | None = None,
    positive: PerColumn | None = None,
    blank: PerColumn | None = None,
    weight: str | None = None,
    effect: Effect | None = None,
    reference: PerColumn | None = None,
    tolerance: float | str = 0.05,
    bands: PerColumn | None = None,
    min_group: int = FEWEST_SHOWN,
    slices: bool = False,
    seed: int = 0,
    fail_if: str | Iterable[str] | None = None,
    example: bool = False,
    model: Any = None,
    target: str | int | None = None,
    inputs: Names | None = None,
    drop: Names | None = None,
    labels: "LabelSource | None" = None,
    head: Literal["softmax", "value"] | None = None,
    outputs: Literal["logits", "probabilities"] | None = None,
    trust_pickle: bool = False,
    effort: Literal["quick", "normal", "thorough"] | None = None,
    **reading: Unpack[Reading],
) -> Audit:
    """Show who is treated differently by a table's decisions, how surely, and what cannot be fixed.

    Args:
        source: A CSV, TSV, Parquet, JSON Lines or Excel file, compressed or not; a pattern or a
            list of them; or a pandas, Polars or Arrow frame.
        group: The columns that sort people into groups.
        decision: The column of decisions.
        score: The column of scores.
        threshold: A score at or above this is a positive decision. Without it or `decision`, a
            score above the median is.
        direction: Whether "higher" or "lower" scores are the positive ones. Beside `decision`
            the default is what the decisions show, and otherwise "higher".
        outcome: The column of what really happened. Without it, selection alone is audited.
        positive: The values that count as positive, or a mapping from each column to its own.
            The usual spellings of yes need no naming.
        blank: What an empty decision or outcome means: "no" or "missing", or a mapping from each
            column to its own. It is asked for where the finding depends on it.
        weight: The column that says how many people each row stands for; "none" for one each.
        effect: Whether a positive decision "helps" or "harms". The default shows both.
        reference: The group that others are compared with, for each attribute. The default is
            the largest.
        tolerance: The largest difference in a rate that counts as no gap. Below a rate of 25%
            it shrinks in proportion, so that rare events are judged by their ratio.
        bands: Where a column of numbers is cut, as {"age": [25, 45]}; None to leave it uncut.
        min_group: A group of fewer people shows its size only.
        slices: Search the other columns for the subgroups with the most errors.
        seed: For the rows that this search holds out, and that a model's `why` samples.
        fail_if: Rules such as "equalized-odds>0.1", which set the result's `failed`.
        example: Audit the bundled COMPAS counts, in place of `source`.
        model: A model of the table, as for `attributions`, in place of `decision` and `score`. It
            scores the rows, and the result's `why` has each column's part of each gap.
        target: Its class that is a positive decision. Of no and yes, or 0 and 1, it is the second.
        inputs, drop, labels, head, outputs, trust_pickle, effort: As for `attributions`.
        **reading: `columns`, `missing`, `encoding`, `delimiter`, `decimal` and `sheet`.

    Raises:
        InputError: The table or an argument cannot be used, or the finding depends on something
            that only you can say.
    """
    arguments = dict(locals())
    own = {
        name: value
        for name, value in arguments.items()
        if name not in (*_FOR_A_MODEL, "model", "reading")
    }
    if model is not None:
        from unlid.auditing.scoring import audit_model

        return audit_model(arguments, own)
    for name in _FOR_A_MODEL:
        if arguments[name] is not None and arguments[name] is not False:
            raise InputError(f"`{name}` is for a `model`. Give one, or leave it out.")
    return audit_table(**own, **reading)
