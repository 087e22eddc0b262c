"""Shapley values and ways out on Adult and the credit defaults, beside shap, Woodelf and DiCE.

Everything runs on one thread, with its set-up timed and kernels compiled. Each explainer of trees
has a process of its own, whose peak memory is reported.
"""

import argparse
import contextlib
import io
import itertools
import math
import multiprocessing
import os
import resource
import subprocess
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import shap
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import unlid
from benchmarks.mitigation import adult
from unlid.explanation.table.decision import Decision
from unlid.explanation.table.recourse import WayFinder
from unlid.explanation.table.task import RowOptions, open_task

ROWS, SHAP_ROWS = 100_000, 1000
PEER_SECONDS, PEER_BYTES = 240, 12 * 2**30
TREES = {
    "XGBoost, 200 trees of depth 6": XGBClassifier(n_estimators=200, learning_rate=0.1, n_jobs=1),
    "LightGBM, 200 trees of 127 leaves": LGBMClassifier(
        n_estimators=200, num_leaves=127, verbose=-1, n_jobs=1
    ),
    "A forest of 30 unpruned trees": RandomForestClassifier(30, random_state=0),
}


def tables(folder):
    people = adult(folder).query("not test").drop(columns="test")
    cards = pd.read_csv(folder / "credit-default.csv")
    return {
        "Adult": (people.drop(columns="income"), people.income),
        "Credit": (cards.iloc[:, :-1], 1 - cards.iloc[:, -1]),
    }


def coded(frame):
    """Every peer takes numbers."""
    words = frame.select_dtypes(exclude="number")
    return frame.assign(**{name: words[name].factorize(sort=True)[0] for name in words}).astype(
        float
    )


def by_unlid(model, rows, background):
    return unlid.attributions(rows, model, background).values


def by_shap(model, rows, background):
    values = shap.TreeExplainer(model).shap_values(rows, check_additivity=False)
    return values[..., 1] if values.ndim > 2 else values


def by_woodelf(model, rows, background):
    from woodelf import WoodelfExplainer

    resource.setrlimit(resource.RLIMIT_DATA, (PEER_BYTES, PEER_BYTES))
    return np.asarray(WoodelfExplainer(model, background).shap_values(rows, verbose=False))


def _child(explain, model, rows, background, pipe):
    if explain is by_unlid:
        explain(model, rows[:2], None if background is None else background[:2])
    elif explain is by_woodelf:
        import woodelf  # noqa: F401  (Imports are not timed.)
    start = time.perf_counter()
    values = explain(model, rows, background)
    seconds = time.perf_counter() - start
    pipe.send((len(rows) / seconds, values[:SHAP_ROWS], resource.getrusage(0).ru_maxrss / 2**20))


def timed(*job):
    """Rows a second, the first values, and peak GB; or None past the limits of time and memory."""
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=_child, args=(*job, theirs))
    child.start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(PEER_SECONDS) else None
    except EOFError:
        return None
    finally:
        child.kill()


def beside(ours, peer):
    if peer is None:
        return "did not finish | "
    difference = np.abs(ours[1][: len(peer[1])] - peer[1]).max()
    return f"{peer[0]:,.0f}: {ours[0] / peer[0]:.1f}× | {difference:.0e}"


def trees(data, with_background):
    print("| Table | Model | unlid | Peak GB | Woodelf | Differs by | shap | Differs by |")
    for (table, (frame, labels)), (name, model) in itertools.product(data.items(), TREES.items()):
        frame = coded(frame)
        model.fit(frame, labels)
        background = frame if with_background else None
        rows = frame if with_background else frame.sample(ROWS, replace=True, random_state=0)
        is_forest = "forest" in name
        rows = rows[: 2000 if with_background else 20_000] if is_forest else rows
        rows = rows.reset_index(drop=True)
        ours = timed(by_unlid, model, rows, background)
        peers = [
            "not run | " if is_forest else beside(ours, timed(by_woodelf, model, rows, background))
        ]
        if not with_background:
            peers.append(beside(ours, timed(by_shap, model, rows[:SHAP_ROWS], None)))
        print(
            f"| {table} | {name} | {ours[0]:,.0f} | {ours[2]:.2f} | {' | '.join(peers)} |",
            flush=True,
        )


def enumerated(predict, row, background):
    width = len(row)
    kept = (np.arange(2**width)[:, None] >> np.arange(width)) & 1 > 0
    worth = np.mean([predict(np.where(kept, row, other)) for other in background], 0)
    weights = np.array([1 / width / math.comb(width - 1, size) for size in range(width)])
    sizes = kept.sum(1)[:, None]
    return worth @ np.where(kept, weights[sizes - 1], -weights[np.minimum(sizes, width - 1)])


def sampled(data):
    print("| Table | Model | unlid's calls | Error | In its interval | Kernel's calls | Error |")
    for table, kind in (("Adult", "network"), ("Adult", "trees"), ("Credit", "trees")):
        frame, labels = data[table]
        matrix = coded(frame).to_numpy()
        rows, background = np.split(
            matrix[np.random.default_rng(1).permutation(len(matrix))[:110]], [10]
        )
        if kind == "network":
            network = MLPClassifier((64, 32), max_iter=30, random_state=0)
            model = make_pipeline(StandardScaler(), network).fit(matrix, labels)

            def predict(rows, model=model):
                return model.predict_proba(rows)[:, 1]

            exact = np.array([enumerated(predict, row, background) for row in rows])
        else:
            model = XGBClassifier(n_estimators=100, n_jobs=1).fit(matrix, labels)

            def predict(rows, model=model):
                return model.predict(rows, output_margin=True)

            exact = shap.TreeExplainer(model, background).shap_values(rows, check_additivity=False)
        calls = []

        def counted(rows, predict=predict, calls=calls):
            calls.append(len(rows))
            return predict(rows)

        ours = unlid.attributions(rows, counted, background)
        used, errors = sum(calls), np.abs(ours.values - exact)
        np.random.seed(0)  # noqa: NPY002 (KernelExplainer has no seed of its own.)
        theirs = shap.KernelExplainer(counted, background).shap_values(rows, silent=True, l1_reg=0)
        print(
            f"| {table} | {kind} | {used / len(rows):,.0f} | {np.sqrt(np.mean(errors**2)):.2g} | "
            f"{np.mean(errors <= 1.96 * ours.errors + 1e-6):.0%} | "
            f"{(sum(calls) - used) / len(rows):,.0f} | "
            f"{np.sqrt(np.mean((theirs - exact) ** 2)):.2g} |",
            flush=True,
        )


def ways_out(data):
    print("| Table | Method | Found | Hold | Columns | Seconds a row |")
    for table, (frame, labels) in data.items():
        for row in _ways_out(frame, labels):
            print(f"| {table} | {row} |", flush=True)


def _ways_out(frame, labels, count=30):
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    words = make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), words),
        remainder="passthrough",
    )
    frame = frame.astype(dict.fromkeys(words(frame), object))
    model = make_pipeline(encoder, XGBClassifier(n_estimators=200, learning_rate=0.1, n_jobs=1))
    refused = np.flatnonzero(model.fit(frame, labels).predict(frame) == 0)
    rows = np.random.default_rng(1).choice(refused, count, replace=False).tolist()
    fixed = unlid.explain(frame, model, row=rows[0]).fixed

    def whole_call():
        for row in rows:
            way = unlid.explain(frame, model, row=row).recourse
            yield way and frame[row : row + 1].assign(**way.changes)

    def search_alone():
        with open_task(frame, model, RowOptions()) as task:
            finder = WayFinder(task, Decision.of(task.predictor), fixed, np.ones(frame.shape[1]))
            for row in rows:
                ways, _ = finder.find(task.data.matrix[row], 1)
                yield frame[row : row + 1].assign(**ways[0].changes) if ways else None

    def dice(method):
        numbers, free = [*frame.select_dtypes("number")], [*frame.columns.drop([*fixed])]
        known = dice_ml.Data(
            dataframe=frame.assign(y=labels), continuous_features=numbers, outcome_name="y"
        )
        explainer = dice_ml.Dice(known, dice_ml.Model(model, backend="sklearn"), method)
        for row in rows:
            try:
                with contextlib.redirect_stderr(io.StringIO()):
                    found = explainer.generate_counterfactuals(
                        frame[row : row + 1], 1, "opposite", features_to_vary=free
                    )
                yield found.cf_examples_list[0].final_cfs_df_sparse[frame.columns]
            except UserConfigValidationException:  # Its way to say that it found none.
                yield None

    methods = {
        "unlid's search": search_alone(),
        "All of `explain`": whole_call(),
        "DiCE, random": dice("random"),
    }
    for name, ways in methods.items():
        start = time.perf_counter()
        found = {row: new for row, new in zip(rows, ways, strict=True) if new is not None}
        seconds = (time.perf_counter() - start) / count
        holding = sum(int(model.predict(new.astype(frame.dtypes))[0]) for new in found.values())
        size = np.mean([(new.iloc[0] != frame.iloc[row]).sum() for row, new in found.items()])
        yield f"{name} | {len(found)} | {holding} | {size:.2f} | {seconds:.3f}"


def command(data):
    print("| Table | Library | Importing it | The command | Beyond that |")
    for (table, (frame, labels)), library in itertools.product(
        data.items(), ("xgboost", "lightgbm")
    ):
        words = frame.select_dtypes(exclude="number")
        frame = frame.astype(dict.fromkeys(words, "category"))
        with TemporaryDirectory() as folder:
            frame.to_csv(f"{folder}/rows.csv", index=False)
            if library == "xgboost":
                model = XGBClassifier(n_estimators=200, learning_rate=0.1, enable_categorical=True)
                model.fit(frame, labels).save_model(path := f"{folder}/model.json")
            else:
                model = LGBMClassifier(verbose=-1).fit(frame, labels)
                model.booster_.save_model(path := f"{folder}/model.txt")

            def median(*arguments, folder=folder):
                times = []
                for _ in range(6):
                    start = time.perf_counter()
                    subprocess.run(
                        [sys.executable, *arguments], cwd=folder, check=True, capture_output=True
                    )
                    times.append(time.perf_counter() - start)
                return np.median(times[1:])

            alone = median("-c", f"import {library}")
            whole = median("-m", "unlid", "explain", "rows.csv", "--model", path, "--row", "17")
        print(
            f"| {table} | {library} | {alone:.2f} s | {whole:.2f} s | {whole - alone:.2f} s |",
            flush=True,
        )


PARTS = {
    "trees": lambda data: trees(data, False),
    "background": lambda data: trees(data, True),
    "sampled": sampled,
    "ways-out": ways_out,
    "command": command,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="With adult.data, adult.test, credit-default.csv")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=[*PARTS])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    data, cores = tables(arguments.folder), os.sched_getaffinity(0)
    for part in arguments.parts:
        # unlid takes a thread for each core that it may use. The command is timed as users run it.
        os.sched_setaffinity(0, cores if part == "command" else {max(cores)})
        PARTS[part](data)


if __name__ == "__main__":
    main()
