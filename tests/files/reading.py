"""A table with known counts, and short ways to look at what was read."""

import unlid
from unlid.files.tables.options import TableOptions
from unlid.files.tables.table import open_table

ROWS = [("F" if at % 2 else "M", int(at % 2 == 0 or at % 10 == 1)) for at in range(200)]
COUNTS = {"F": (100, 20), "M": (100, 100)}


def audit(source, **options):
    return unlid.audit(source, **{"group": "sex", "decision": "hired", "min_group": 1} | options)


def counts(source, **options):
    return {row.group[0]: (row.count, row.selected) for row in audit(source, **options).tables[0]}


def read(source, wanted=(), **options):
    """Each column's texts, the columns that were not read, and the notes."""
    with open_table(source, wanted, TableOptions.checked(**options), all_columns=True) as table:
        columns = map(list, zip(*table.texts(table.names), strict=True))
        return dict(zip(table.names, columns, strict=True)), table.unread, table.notes


def text(delimiter=",", extra=lambda at: "ok"):
    lines = [("sex", "hired", "text"), *((*row, extra(at)) for at, row in enumerate(ROWS))]
    return "".join(delimiter.join(map(str, line)) + "\n" for line in lines)


def saved(folder, content, name="a.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name
