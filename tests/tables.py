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


def applicants(size=1500, seed=0):
    """Approval follows from income, debt and job. `town` stands in for sex."""
    generator = np.random.default_rng(seed)
    sex = generator.choice(["female", "male"], size)
    frame = pd.DataFrame(
        {
            "income": np.exp(generator.normal(10.6, 0.4, size)).round(-2).astype(int),
            "debt": generator.beta(2, 4, size).round(3),
            "job": generator.choice(["clerk", "nurse", "temp"], size),
            "town": np.where((sex == "male") == (generator.random(size) < 0.9), "north", "south"),
            "age": generator.integers(18, 80, size),
            "noise": generator.normal(size=size).round(2),
        }
    )
    odds = 3 * np.log(frame.income / 40_000) - 6 * (frame.debt - 0.4) - 1.5 * (frame.job == "temp")
    return frame, (generator.random(size) < expit(odds)).astype(int), sex


def one_hot(estimator, **options):
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    encoder = make_column_transformer(
        (OneHotEncoder(**options), ["job", "town"]), remainder=StandardScaler()
    )
    return make_pipeline(encoder, estimator)
