"""Faithfulness and time of unlid's image explanations, beside its peers."""

import argparse
import hashlib
import io
import json
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage

import unlid
from benchmarks.fills import grounds, inpainted
from benchmarks.measure import FILLS, Case, held_out
from benchmarks.peers import PEERS
from unlid.files.images import read_image

CACHE = Path(__file__).parent / "cache"


def cached(name, model, content, measure):
    """Peers and scoring are slow, so scores are kept under a digest of what they depend on."""
    key = hashlib.sha256(f"{name} {model} {FILLS}".encode() + content).hexdigest()[:20]
    if not (kept := CACHE / f"{key}.json").exists():
        CACHE.mkdir(exist_ok=True)
        kept.write_text(json.dumps(measure()))
    return json.loads(kept.read_text())


def scores(peer, model, path):
    def measure():
        case = Case(model, path)
        return case.score(PEERS[peer](case, "fast"))

    return cached(peer, model, path.read_bytes(), measure)


def ranking_scores(case, ranking):
    content = case.path.read_bytes() + ranking.tobytes()
    return cached("unlid", case.model, content, lambda: case.score(ranking))


def own_scores(model, path, other, effort):
    """Of the heatmap and the regions; and whether the statements and the top region hold."""
    case, result = Case(model, path), unlid.explain(path, model=model, effort=effort)
    masks = np.array([region.mask for region in result.features])
    regions = ranking_scores(case, -masks.argmax(0))
    regions["pieces"] = sum(ndimage.label(mask)[1] for mask in masks)

    def overlap(photo, seed):
        twin = unlid.explain(photo, model=model, effort=effort, seed=seed, checks=False)
        return (twin.features[0].mask & masks[0]).sum() / (twin.features[0].mask | masks[0]).sum()

    saved_again = io.BytesIO()
    read_image(path).save(saved_again, "JPEG", quality=90)
    return {
        "heatmap": ranking_scores(case, result.heatmap),
        "regions": regions,
        "seed": overlap(path, 1),
        "saved again": overlap(saved_again, 0),
        "passes": result.passes + result.checks.passes,
        **statements(case, result, read_image(other)),
    }


def statements(case, result, other):
    """On each unseen fill: whether "enough" keeps the class, and "without it" loses it."""
    found, pixels = {}, torch.from_numpy(np.array(case.picture)).permute(2, 0, 1) / 255
    for name in ("enough", "decisive"):
        if statement := getattr(result.checks, name):
            kept = torch.from_numpy(result.mask_of(statement.features) ^ (name == "decisive"))
            shown = [pixels * kept, inpainted(pixels, kept[None, None])[0]]
            arrays = [255 * picture.permute(1, 2, 0) for picture in shown]
            for ground in grounds(case.picture.size, other):
                arrays.append(np.where(kept[..., None], case.picture, ground))
            says = case.predict(case.normalise(arrays), "exact").argmax(1) == case.target
            found[name] = {"share": statement.share, "holds": (says == (name == "enough")).tolist()}
    return found


def seconds(model, paths, peers, effort):
    """Mean seconds a photo. The methods take turns, so that a busy spell falls on all of them."""
    ways = {peer: partial(PEERS[peer], on="fast") for peer in peers}
    for name, checks in (("unlid", True), ("unlid without checks", False)):
        ways[name] = lambda case, checks=checks: unlid.explain(
            case.path, model=model, effort=effort, checks=checks
        )
    warm = Case(model, paths[0])
    for name in {"Grad-CAM", "unlid"} & set(ways):
        ways[name](warm)
    if "SHAP" in ways:  # Its first call compiles.
        warm.predict = lambda batch, on: np.zeros((len(batch), len(warm.original)))
        ways["SHAP"](warm)
    taken = dict.fromkeys(ways, 0.0)
    for path in paths:
        case = Case(model, path)
        for name, way in ways.items():
            start = time.perf_counter()
            way(case)
            taken[name] += (time.perf_counter() - start) / len(paths)
    return taken


def gaps(rows, fill):
    return np.array([row[f"{fill} insertion"] - row[f"{fill} deletion"] for row in rows])


def print_faithfulness(peers, own):
    ours = {f"unlid's {part}": [row[part] for row in own] for part in ("heatmap", "regions")}
    print("| Method | Inpainted | Lead | Black | Lead | Mean | Ratio | Pieces |")
    print("|---" * 8 + "|")
    best = {fill: max((gaps(rows, fill) for rows in peers.values()), key=np.mean) for fill in FILLS}
    for method, rows in (peers | ours).items():
        cells = []
        for fill in FILLS:
            lead = gaps(rows, fill) - best[fill]
            error = lead.std(ddof=1) / len(lead) ** 0.5
            cells.append(f"{gaps(rows, fill).mean():.3f}")
            cells.append(f"{lead.mean():+.3f} ± {error:.3f}" if method in ours else "")
        mean = np.mean([gaps(rows, fill) for fill in FILLS])
        cells += [f"{mean:.3f}", f"{mean / np.mean([*best.values()]):.2f}×"]
        cells.append(f"{np.median([row['pieces'] for row in rows]):.0f}")
        print(f"| {method} | {' | '.join(cells)} |")


def print_statements(own):
    for name in ("enough", "decisive"):
        made = [row[name] for row in own if name in row]
        holds = np.array([statement["holds"] for statement in made])
        area = np.median([row.get(name, {"share": 1})["share"] for row in own])
        print(
            f"{name}: made for {len(made)} of {len(own)}, median area {area:.0%}; holds on black "
            f"and inpainted {holds[:, :2].mean():.0%}, on the others {holds[:, 2:].mean():.0%}"
        )
    for twin in ("seed", "saved again"):
        print(
            f"top region overlaps by half, {twin}: {np.mean([row[twin] >= 0.5 for row in own]):.0%}"
        )
    print(f"passes, with checks and cues: {np.mean([row['passes'] for row in own]):.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of photos")
    parser.add_argument("--model", default="timm/resnet50.a1_in1k")
    parser.add_argument("--count", type=int, default=30, help="photos to score; 0 for none")
    parser.add_argument("--timed", type=int, default=3, help="photos to time; 0 for none")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--peers", nargs="+", default=[peer for peer in PEERS if peer != "LIME"])
    arguments = parser.parse_args()
    model, peers, effort = arguments.model, arguments.peers, arguments.effort
    if arguments.count:
        paths = held_out(arguments.photos, arguments.count)
        own = [own_scores(model, path, paths[at - 1], effort) for at, path in enumerate(paths)]
        print_statements(own)
        print_faithfulness(
            {peer: [scores(peer, model, path) for path in paths] for peer in peers}, own
        )
    if arguments.timed:
        taken = seconds(model, held_out(arguments.photos, arguments.timed), peers, effort)
        for name, time_taken in taken.items():
            print(f"{name}: {time_taken:.2f} s, {time_taken / taken['unlid']:.2f} × unlid's")


if __name__ == "__main__":
    main()
