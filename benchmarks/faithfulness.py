"""Faithfulness and time of unlid's image explanations, beside Grad-CAM, SHAP and LIME."""

import argparse
import hashlib
import json
import time
from pathlib import Path

import numpy as np

import unlid
from benchmarks.measure import Case, held_out
from benchmarks.peers import PEERS

CACHE = Path(__file__).parent / "cache"
EFFORTS = ("quick", "normal", "thorough")


def heatmap(method, case, on, checks=False):
    if method in PEERS:
        return PEERS[method](case, on)
    return unlid.explain(case.path, model=case.model, effort=method, checks=checks).heatmap


def scores(method, model, path):
    """One photo's scores. The peers are slow, so theirs are kept."""
    key = hashlib.sha256(f"{method} {model}".encode() + path.read_bytes()).hexdigest()[:20]
    kept = CACHE / f"{key}.json"
    if kept.exists():
        return json.loads(kept.read_text())
    case = Case(model, path)
    found = case.score(heatmap(method, case, "fast"))
    if method in PEERS:
        CACHE.mkdir(exist_ok=True)
        kept.write_text(json.dumps(found))
    return found


def seconds(methods, model, paths):
    """Mean seconds a photo. The methods take turns, so that a busy spell falls on all of them."""
    ways = [(each, "stock", False) for each in methods]
    ways += [(each, "fast", False) for each in methods if each in ("SHAP", "LIME")]
    ways += [(each, "stock", True) for each in methods if each in EFFORTS]
    warm = Case(model, paths[0])
    for method in set(methods) & {"Grad-CAM", "quick", "normal"}:
        heatmap(method, warm, "stock", checks=True)
    if "SHAP" in methods:  # Its first call compiles.
        warm.predict = lambda batch, on: np.zeros((len(batch), len(warm.original)))
        heatmap("SHAP", warm, "stock")
    taken = {method: {} for method in methods}
    for path in paths:
        case = Case(model, path)
        for method, on, checks in ways:
            start = time.perf_counter()
            heatmap(method, case, on, checks)
            way = "with checks" if checks else on
            taken[method][way] = taken[method].get(way, 0) + (time.perf_counter() - start) / len(
                paths
            )
    return taken


def gaps(rows, fill):
    return np.array([row[f"{fill} insertion"] - row[f"{fill} deletion"] for row in rows])


def print_faithfulness(scored):
    print("| Method | Insertion | Deletion | Gap | Lead | Gap, blur | Lead, blur | Pieces |")
    print("|---" * 8 + "|")
    for method, rows in scored.items():
        cells = [
            f"{np.mean([row[f'mean {side}'] for row in rows]):.3f}"
            for side in ("insertion", "deletion")
        ]
        for fill in ("mean", "blur"):
            best = max((gaps(scored[each], fill) for each in scored if each in PEERS), key=np.mean)
            lead = gaps(rows, fill) - best
            error = lead.std(ddof=1) / len(lead) ** 0.5
            cells.append(f"{gaps(rows, fill).mean():.3f}")
            cells.append("" if method in PEERS else f"{lead.mean():+.3f} ± {error:.3f}")
        cells.append(f"{np.median([row['pieces'] for row in rows]):.0f}")
        print(f"| {method} | {' | '.join(cells)} |")


def print_times(taken):
    samplers = [each for each in ("SHAP", "LIME") if each in taken]
    print("| Method | Seconds | Peer on the fast copy | With checks | Speed-up | Same model |")
    print("|---" * 6 + "|")
    for method, ways in taken.items():
        cells = [
            f"{ways[way]:.2f}" if way in ways else "" for way in ("stock", "fast", "with checks")
        ]
        for on in ("stock", "fast"):
            fastest = min(taken[each][on] for each in samplers)
            cells.append(f"{fastest / ways['stock']:.1f}×" if method in EFFORTS else "")
        print(f"| {method} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of photos")
    parser.add_argument("--model", default="timm/resnet50.a1_in1k")
    parser.add_argument("--count", type=int, default=40, help="photos to score; 0 for none")
    parser.add_argument("--timed", type=int, default=3, help="photos to time; 0 for none")
    parser.add_argument("--methods", nargs="+", default=[*PEERS, *EFFORTS])
    arguments = parser.parse_args()
    model, methods = arguments.model, arguments.methods
    summary = CACHE / f"{model.replace('/', '--')}.json"  # The chart is drawn from these.
    results = json.loads(summary.read_text()) if summary.exists() else {}
    if arguments.count:
        paths = held_out(arguments.photos, arguments.count)
        scored = {each: [scores(each, model, path) for path in paths] for each in methods}
        print_faithfulness(scored)
        results["scores"] = results.get("scores", {}) | scored
    if arguments.timed:
        results["seconds"] = seconds(methods, model, held_out(arguments.photos, arguments.timed))
        print_times(results["seconds"])
    CACHE.mkdir(exist_ok=True)
    summary.write_text(json.dumps(results))


if __name__ == "__main__":
    main()
