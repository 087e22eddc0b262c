"""Language models on Penn Treebank, beside NLTK, the kenlm package and a plain PyTorch loop.

python -m benchmarks.language_models TEXT_FOLDER [PART...]

The folder holds ptb/ and dictionary-corpus.txt.xz.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from torch import nn

import unlid
from benchmarks.words import timed
from unlid.language.models.neural import train as defaults
from unlid.language.models.neural.networks import build_network
from unlid.language.models.neural.training import MAX_GRAD_NORM, WEIGHT_DECAY

KINDS = ("feedforward", "rnn", "lstm")
PEAK = """import sys, time, unlid
start = time.perf_counter()
model = unlid.train_language_model(sys.argv[1])
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
seconds, count = time.perf_counter() - start, model.training.parameters
print(f"{count:,} n-grams, {seconds:.1f} s, {int(peak) / 1024:,.0f} MB")"""


def best_time(function, *arguments, **options):
    return min(timed(function, *arguments, **options)[1] for _ in range(5))


def ngrams(data, scratch):
    import kenlm
    from nltk.lm import KneserNeyInterpolated
    from nltk.lm.preprocessing import padded_everygram_pipeline

    train, test = data / "ptb/ptb.train.txt", data / "ptb/ptb.test.txt"
    for order in (2, 3, 5):
        model = unlid.train_language_model(train, order=order)
        print(f"order {order}: perplexity {model.score(test).perplexity:.3f}")

    def fit_nltk():
        sentences = [line.split() for line in train.read_text().splitlines()]
        KneserNeyInterpolated(5).fit(*padded_everygram_pipeline(5, sentences))

    ours, theirs = best_time(unlid.train_language_model, train), timed(fit_nltk)[1]
    print(f"building: nltk {theirs:.1f} s, unlid {ours:.2f} s, {theirs / ours:.0f}x")
    arpa, own = model.save(scratch / "a.arpa"), model.save(scratch / "a.lm")
    print(
        f"opening ARPA: kenlm {best_time(kenlm.Model, str(arpa)):.2f} s, unlid "
        f"{best_time(unlid.load_language_model, arpa):.2f} s; "
        f"unlid's own format {best_time(unlid.load_language_model, own):.3f} s"
    )
    peer = kenlm.Model(str(arpa))

    def score_kenlm(path):
        with path.open() as file:
            return sum(map(peer.score, file))

    for path in (test, train):
        ours, theirs = best_time(model.score, path), best_time(score_kenlm, path)
        print(
            f"scoring {path.name}: kenlm {theirs:.3f} s, unlid {ours:.3f} s, {theirs / ours:.1f}x"
        )
    subprocess.run([sys.executable, "-c", PEAK, data / "dictionary-corpus.txt.xz"], check=True)


def networks(data, scratch):
    train, valid, test = (data / f"ptb/ptb.{split}.txt" for split in ("train", "valid", "test"))
    five = unlid.train_language_model(train)
    for kind in KINDS:
        model, seconds = timed(unlid.train_language_model, train, kind, validation=valid)
        model.save(Path(tempfile.gettempdir()) / f"ptb-{kind}.lm")
        alone, mixed = (
            scored.score(test).perplexity for scored in (model, model.mix(five, validation=valid))
        )
        print(
            f"{kind}: {seconds / 60:.1f} min, {len(model.training.validations)} epochs, perplexity "
            f"{alone:.1f}, mixed {mixed:.1f}",
            flush=True,
        )


def plain_loop(model, ids, epochs, width=32, steps=32):
    """The same network, batches, optimiser and schedule, with a full softmax in float32."""
    network, stream = (
        build_network(model.network.shape, defaults.DROPOUT),
        torch.from_numpy(ids).long(),
    )
    if network.bias is not None:
        logs = (stream.bincount(minlength=len(network.bias)) + 1).log()
        network.bias.data = logs - logs.mean()
    columns = stream[: len(stream) // width * width].view(width, -1).T
    groups = [
        {
            "params": [p for p in network.parameters() if (p.ndim > 1) == decays],
            "weight_decay": WEIGHT_DECAY * decays,
        }
        for decays in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, defaults.RATES[network.shape.kind])
    starts = range(0, len(columns) - 1, steps)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, epochs * len(starts))
    for _ in range(epochs):
        state = network.initial_state(width)
        for start in starts:
            batch = columns[start : start + steps + 1]
            hidden, state = network(batch[:-1], state.detach())
            loss = nn.functional.cross_entropy(
                network.logits(hidden).flatten(0, 1), batch[1:].flatten()
            )
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), MAX_GRAD_NORM)
            optimiser.step()
            schedule.step()
    return type(model)(model.vocabulary, network, "plain")


def loop(data, scratch, epochs=1):
    """unlid is given more epochs until it does as well as the plain loop."""
    train, valid = data / "ptb/ptb.train.txt", data / "ptb/ptb.valid.txt"
    for kind in KINDS:
        goal, own = None, epochs
        while True:
            model, seconds = timed(
                unlid.train_language_model, train, kind, validation=valid, epochs=own
            )
            if goal is None:
                plain, theirs = timed(
                    plain_loop, model, model.encode(train.read_text(), strict=True), epochs
                )
                goal = plain.score(valid).perplexity
                print(f"{kind}, plain: {goal:.1f} in {theirs:.0f} s")
            reached = model.score(valid).perplexity
            print(
                f"{kind}, {own} epochs: {reached:.1f} in {seconds:.0f} s, {theirs / seconds:.1f}x",
                flush=True,
            )
            if reached <= goal:
                break
            own += 1


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ngrams, networks, loop)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=[*parts])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.parts:
            parts[name](arguments.data, Path(folder))
