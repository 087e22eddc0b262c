"""Tables whose causes are known."""

import json

import numpy as np
import pandas as pd
from scipy.special import expit


def loans(size=6000, seed=0):
    """Men earn more, and their jobs give them away. Repaying follows from income alone."""
    generator = np.random.default_rng(seed)
    sex = generator.choice(["female", "male"], size)
    income = generator.normal(sex == "male", 1)
    is_typical = generator.random(size) < 0.85
    risk = expit(2 * income - 1)
    return pd.DataFrame(
        {
            "sex": sex,
            "income": income.round(3),
            "job": np.where((sex == "male") == is_typical, "builder", "nurse"),
            "town": generator.choice([*"abcde"], size),
            "age": generator.integers(18, 80, size),
            "score": risk.round(4),
            "repaid": (generator.random(size) < risk).astype(int),
        }
    )


def adult(shared):
    from benchmarks.mitigation import adult

    return adult(shared / "tables")


def counted(rows, columns=("group", "hired", "n")):
    """A table of counts from (group, selected, people)."""
    cells = [
        (group, answer, size)
        for group, yes, people in rows
        for answer, size in (("yes", yes), ("no", people - yes))
    ]
    return pd.DataFrame(cells, columns=columns)


def debt_ratios(size=3000, seed=0):
    """As mortgage data is published: whole numbers in the middle, and ranges at both ends.

    Group b owes more, and approval follows from debt alone. `exact` is the ratio as it was.
    """
    generator = np.random.default_rng(seed)
    group = generator.choice([*"ab"], size)
    exact = generator.normal(36 + 12 * (group == "b"), 11).round().astype(int)
    bands = {"<20%": exact < 20, "20%-<36%": exact < 36, ">60%": exact > 60, "50%-60%": exact >= 50}
    published = np.select([*bands.values()], [*bands], exact.astype(str))
    chance = np.select([exact > 60, exact >= 50], [0.1, 0.4], 0.85)
    approved = (generator.random(size) < chance).astype(int)
    return pd.DataFrame({"group": group, "dti": published, "approved": approved}), exact


def shown(result):
    """All that a result tells: its saved form and its page."""
    return json.dumps(result.to_dict(), ensure_ascii=False) + result._repr_html_()


def first_screen(result):
    report = result.report()
    return " ".join([report.finding, *report.summary, *report.notes])
