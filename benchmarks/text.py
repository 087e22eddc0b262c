"""Faithfulness and time of unlid's text explanations, beside SHAP and LIME."""

import argparse
import hashlib
import json
import time
from pathlib import Path

import numpy as np

import unlid
from benchmarks.text_measure import by_word, documents, labelled, predict, score
from benchmarks.text_peers import PEERS

CACHE = Path(__file__).parent / "cache"
EFFORTS = ("quick", "normal", "thorough")


def word_scores(method, text, target):
    if method in PEERS:
        return PEERS[method](text, target)
    if method == "SHAP, pipeline":
        return PEERS["SHAP"](text, target, batched=False)
    effort, _, way = method.partition(", ")
    model = predict if way == "function" else None  # The same model, showing no gradients.
    found = unlid.explain(text=text, model=model, effort=effort, checks=way == "with checks")
    return found.word_scores


def scores(method, text):
    """One text's scores. The peers are slow, so theirs are kept."""
    kept = CACHE / f"text-{hashlib.sha256(f'{method} {text}'.encode()).hexdigest()[:20]}.json"
    if kept.exists():
        return score(text, np.array(json.loads(kept.read_text())))
    found = by_word(text, word_scores(method, text, int(predict([text]).argmax())))
    if method in PEERS:
        CACHE.mkdir(exist_ok=True)
        kept.write_text(json.dumps(found.tolist()))
    return score(text, found)


def seconds(methods, texts):
    """Mean seconds a text. The methods take turns, so that a busy spell falls on all of them."""
    ways = [*methods, "SHAP, pipeline", "normal, with checks"]
    for way in ways:
        word_scores(way, "warm up", 0)
    taken = dict.fromkeys(ways, 0.0)
    for text in texts:
        target = int(predict([text]).argmax())
        for way in ways:
            start = time.perf_counter()
            word_scores(way, text, target)
            taken[way] += (time.perf_counter() - start) / len(texts)
    return taken


def print_faithfulness(scored):
    print("| Method | Comprehensiveness | Over the best peer | Lead | Sufficiency |")
    print("|---" * 5 + "|")
    falls = {
        method: np.array([row["comprehensiveness"] for row in rows])
        for method, rows in scored.items()
    }
    best = max((falls[each] for each in falls if each in PEERS), key=np.mean)
    for method, own in falls.items():
        lead = own - best
        error = lead.std(ddof=1) / len(lead) ** 0.5
        versus = f"{own.mean() / best.mean():.3f}× | {lead.mean():+.3f} ± {error:.3f}"
        sufficiency = np.mean([row["sufficiency"] for row in scored[method]])
        versus = " | " if method in PEERS else versus
        print(f"| {method} | {own.mean():.3f} | {versus} | {sufficiency:.3f} |")


def print_times(taken):
    print("| Method | Seconds | Over normal's |")
    print("|---" * 3 + "|")
    for method, each in taken.items():
        print(f"| {method} | {each:.2f} | {each / taken['normal']:.1f}× |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path, help="a TSV file of sentences and labels")
    parser.add_argument("--documents", action="store_true", help="of 400 words each")
    parser.add_argument("--count", type=int, default=100, help="texts to score; 0 for none")
    parser.add_argument("--timed", type=int, default=8, help="texts to time; 0 for none")
    parser.add_argument("--methods", nargs="+", default=[*PEERS, *EFFORTS, "normal, function"])
    arguments = parser.parse_args()
    rows, methods = labelled(arguments.sentences), arguments.methods
    texts = [text for text, _ in rows]
    if arguments.documents:
        texts = list(documents(rows, max(arguments.count, arguments.timed)))
    if scored := texts[: arguments.count]:
        print_faithfulness({each: [scores(each, text) for text in scored] for each in methods})
    if timed := texts[: arguments.timed]:
        print(f"{np.mean([len(each.split()) for each in timed]):.0f} words a text")
        print_times(seconds(methods, timed))


if __name__ == "__main__":
    main()
