"""How often an audit calls fair scores unfair, over 50 groups of 5 to 1,000 people."""

import numpy as np
import pandas as pd

import unlid


def false_gaps(runs, rarity, spread):
    """With a spread, groups differ in their scores, and only calibration is true of them."""
    generator, unfair = np.random.default_rng(spread + rarity), 0
    group = np.repeat(np.arange(50), np.geomspace(5, 1000, 50).astype(int))
    for _ in range(runs):
        score = 1 / (1 + np.exp(generator.normal(rarity + spread * (group % 3 - 1))))
        frame = pd.DataFrame({"g": group, "s": score, "y": generator.random(len(score)) < score})
        options = {"threshold": np.quantile(score, 0.7), "bands": "g=none", "tolerance": 0}
        (table,) = unlid.audit(frame, group="g", score="s", outcome="y", **options).tables
        unfair += (
            table.criteria["calibration"] == "gap" if spread else "gap" in table.criteria.values()
        )
    return unfair


if __name__ == "__main__":
    for rarity, outcome in ((0, "common"), (3, "rare")):
        found = [false_gaps(1000, rarity, spread) for spread in (0, 1)]
        print(f"A {outcome} outcome, in 1,000 runs: any gap {found[0]}, calibration {found[1]}")
