"""Tables whose causes are known."""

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
