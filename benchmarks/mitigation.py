"""Accuracy, gap and time on Adult by sex, beside Fairlearn. The official test rows are held out."""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn import metrics, reductions
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import unlid

NAMES = "age work weight school years marital job role race sex gain loss hours country income"
TOLERANCES = (0.005, 0.01, 0.015)


def adult(folder):
    parts = (
        pd.read_csv(
            folder / f"adult.{part}", names=NAMES.split(), skipinitialspace=True, comment="|"
        ).assign(test=part == "test")
        for part in ("data", "test")
    )
    table = pd.concat(parts, ignore_index=True)
    return table.assign(income=table.income.str.startswith(">").astype(int))


def encoded(table):
    """Every method gets this one matrix, which has no column for sex."""
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    inputs = table.drop(columns=["sex", "income", "test"])
    return encoder.fit(inputs[~table.test]).transform(inputs)


def print_row(name, table, seconds, decisions):
    truth, sex = table.income[table.test], table.sex[table.test]
    parity, odds = (
        gap(truth, decisions, sensitive_features=sex)
        for gap in (metrics.demographic_parity_difference, metrics.equalized_odds_difference)
    )
    print(
        f"| {name} | {seconds:.2f} | {np.mean(decisions == truth):.4f} | {parity:.4f} | {odds:.4f} "
        "|"
    )


def timed(call, *arguments, **options):
    start = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - start


def training(table, matrix):
    data, sex = (matrix[~table.test], table.income[~table.test]), table.sex[~table.test]
    plain = LogisticRegression(max_iter=1000)
    model, seconds = timed(plain.fit, *data)
    print_row("Logistic regression", table, seconds, model.predict(matrix[table.test]))
    theirs = reductions.ExponentiatedGradient(plain, reductions.DemographicParity())
    seconds = timed(theirs.fit, *data, sensitive_features=sex)[1]
    print_row(
        "ExponentiatedGradient", table, seconds, theirs.predict(matrix[table.test], random_state=0)
    )
    for tolerance in TOLERANCES:
        model, seconds = timed(unlid.FairLogisticRegression(tolerance=tolerance).fit, *data, sex)
        print_row(
            f"unlid, tolerance {tolerance}", table, seconds, model.predict(matrix[table.test])
        )


def thresholds(table, matrix):
    data, sex = (matrix[~table.test], table.income[~table.test]), table.sex[~table.test]
    trees = HistGradientBoostingClassifier(random_state=0).fit(*data)
    print_row("Boosted trees", table, 0, trees.predict(matrix[table.test]))
    scored = table[["sex", "income", "test"]].assign(score=trees.predict_proba(matrix)[:, 1])
    for criterion in ("demographic_parity", "equalized_odds"):
        theirs = ThresholdOptimizer(estimator=trees, constraints=criterion, prefit=True)
        seconds = timed(theirs.fit, *data, sensitive_features=sex)[1]
        found = theirs.predict(
            matrix[table.test], sensitive_features=table.sex[table.test], random_state=0
        )
        print_row(f"ThresholdOptimizer, {criterion}", table, seconds, found)
        for limit in TOLERANCES:
            options = {"criterion": criterion, "tolerance": limit, "method": "group-thresholds"}
            ours, seconds = timed(
                unlid.mitigate,
                scored,
                group="sex",
                outcome="income",
                score="score",
                held_out="test",
                **options,
            )
            print_row(
                f"unlid, {criterion}, tolerance {limit}",
                table,
                seconds,
                ours.apply(scored[table.test]),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="that holds adult.data and adult.test")
    table = adult(parser.parse_args().folder)
    print("| Method | Seconds | Accuracy | Parity gap | Equalized-odds gap |\n" + "|---" * 5 + "|")
    training(table, encoded(table))
    thresholds(table, encoded(table))


if __name__ == "__main__":
    main()
