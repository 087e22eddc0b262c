"""Faithfulness and time of unlid's text explanations, beside SHAP and LIME."""

import argparse
import hashlib
import json
import time
from pathlib import Path

import numpy as np

import unlid
from benchmarks.text_measure import by_word, distilbert, documents, labelled, score, tfidf
from benchmarks.text_peers import PEERS

CACHE = Path(__file__).parent / "cache"
EFFORTS = ("quick", "normal", "thorough")


def word_scores(predict, method, text, target):
    """The scores, and the passes: the distinct texts that a function got, or unlid's own count."""
    seen = set()

    def counted(texts):
        seen.update(map(str, texts))
        return predict(texts)

    if method in PEERS:
        return PEERS[method](counted, text, target), len(seen)
    if method == "SHAP, pipeline":
        return PEERS["SHAP"](counted, text, target, batched=False), None
    effort, _, way = method.partition(", ")
    model = counted if way == "function" else None  # The same model, showing no gradients.
    found = unlid.explain(text=text, model=model, effort=effort, checks=way == "with checks")
    return found.word_scores, len(seen) or found.passes


def scores(predict, model, method, text):
    """One text's measures. The peers are slow, so theirs are kept."""
    key = hashlib.sha256(f"{model} {method} {text}".encode()).hexdigest()[:20]
    kept = CACHE / f"text-{key}.json"
    if kept.exists():
        found, passes = json.loads(kept.read_text())
    else:
        spans, passes = word_scores(predict, method, text, int(predict([text]).argmax()))
        found = by_word(text, spans).tolist()
    if method in PEERS:
        CACHE.mkdir(exist_ok=True)
        kept.write_text(json.dumps([found, passes]))
    return score(predict, text, np.array(found)) | {"passes": passes}


def seconds(methods, texts):
    """Mean seconds a text. The methods take turns, so that a busy spell falls on all of them."""
    ways = [*methods, "SHAP, pipeline", "normal, with checks"]
    for way in ways:
        word_scores(distilbert, way, "warm up", 0)
    taken = dict.fromkeys(ways, 0.0)
    for text in texts:
        target = int(distilbert([text]).argmax())
        for way in ways:
            start = time.perf_counter()
            word_scores(distilbert, way, text, target)
            taken[way] += (time.perf_counter() - start) / len(texts)
    return taken


def with_error(values, sign=""):
    return f"{values.mean():{sign}.3f} ± {values.std(ddof=1) / len(values) ** 0.5:.3f}"


def print_faithfulness(scored):
    print("| Method | Comprehensiveness | Lead | Sufficiency | Passes |")
    print("|---" * 5 + "|")
    columns = {
        method: {name: np.array([row[name] for row in rows]) for name in rows[0]}
        for method, rows in scored.items()
    }
    peers = [own["comprehensiveness"] for method, own in columns.items() if method in PEERS]
    for method, own in columns.items():
        falls, lead = own["comprehensiveness"], ""
        if peers and method not in PEERS:
            lead = with_error(falls - max(peers, key=np.mean), "+")
        others = f"{own['sufficiency'].mean():.3f} | {own['passes'].mean():.0f}"
        print(f"| {method} | {with_error(falls)} | {lead} | {others} |")


def print_times(taken):
    print("| Method | Seconds | Over normal's |")
    print("|---" * 3 + "|")
    for method, each in taken.items():
        print(f"| {method} | {each:.2f} | {each / taken['normal']:.1f}× |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path, help="a TSV file of sentences and labels")
    parser.add_argument("--documents", action="store_true", help="of 400 words each")
    parser.add_argument("--model", choices=["distilbert", "tfidf"], default="distilbert")
    parser.add_argument("--count", type=int, default=100, help="texts to score; 0 for none")
    parser.add_argument("--timed", type=int, default=8, help="texts to time; 0 for none")
    parser.add_argument("--methods", nargs="+", default=[*PEERS, *EFFORTS, "normal, function"])
    arguments = parser.parse_args()
    rows, methods = labelled(arguments.sentences), arguments.methods
    model, predict = arguments.model, distilbert
    if model == "tfidf":
        if arguments.timed or not all(way in PEERS or "function" in way for way in methods):
            parser.error("tfidf takes --timed 0, and methods such as SHAP and 'normal, function'")
        predict = tfidf(labelled(arguments.sentences, tuning=True))
    texts = [text for text, _ in rows]
    if arguments.documents:
        texts = list(documents(rows, max(arguments.count, arguments.timed)))
    if scored := texts[: arguments.count]:
        print_faithfulness(
            {each: [scores(predict, model, each, text) for text in scored] for each in methods}
        )
    if timed := texts[: arguments.timed]:
        print(f"{np.mean([len(each.split()) for each in timed]):.0f} words a text")
        print_times(seconds(methods, timed))


if __name__ == "__main__":
    main()
