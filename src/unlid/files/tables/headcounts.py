"""Noticing a table of counts that was given without its `weight`."""

from collections.abc import Collection

from unlid.files.tables.names import names_headcount
from unlid.files.tables.part import name_key
from unlid.files.tables.spelling import folded
from unlid.files.tables.table import Table


def chosen_weight(weight: str | None) -> str | None:
    """`weight` "none" says that each row is one person."""
    return None if weight is None or name_key(str(weight)) == "none" else str(weight)


def headcount_doubt(table: Table, used: Collection[str]) -> str | None:
    """A sentence on a column that seems to count the people of each row, if there is one."""
    for name in (name for name in table.names if names_headcount(name) and name not in used):
        keys = {*map(folded, table.heads([name])[0])} - {""}
        numbers = {int(key) for key in keys if key.isdecimal()}
        numbers_rows = len(numbers) > 20 and max(numbers) <= len(numbers)
        if len(numbers) > len(keys) / 2 and max(numbers) > 1 and not numbers_rows:
            return (
                f"Each row was taken for one person, but “{name}” seems to count people. Name it "
                "as the option “weight”, or give “none” there."
            )
    return None
