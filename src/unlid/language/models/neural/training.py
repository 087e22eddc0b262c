"""The one loop that trains every network."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from unlid import progress
from unlid.errors import InputError
from unlid.language.models.neural.batches import STEPS, Batches
from unlid.language.models.neural.checkpoints import Position, Run
from unlid.language.models.neural.loss import SampledLoss
from unlid.language.models.neural.model import along
from unlid.language.models.neural.networks import Network
from unlid.language.models.record import Validation
from unlid.models.pytorch.copies import quick_precision

WEIGHT_DECAY = 0.1
LONGEST_GRADIENT = 0.5

_PATIENCE = 3  # Validations without a better one.
_LONGEST_ROUND = 3000  # Steps between validations, where an epoch has more.
_SAVING_SECONDS = 60.0
_GRACE = 0.03  # The share of the time that may pass before the clock hurries the rate.


@dataclass(frozen=True)
class Schedule:
    epochs: int
    minutes: float
    rate: float
    seed: int


def fit(
    network: Network, batches: Batches, schedule: Schedule, signature: str, checkpoint: Path | None
) -> Position:
    """Leaves the network with its best weights.

    The rate falls to 0 by the last epoch or the end of the time, whichever is nearer. Each step
    draws its random numbers from the seed and its own number, so a resumed run is the same run.
    """
    decayed = [each for each in network.parameters() if each.ndim > 1]
    others = [each for each in network.parameters() if each.ndim == 1]
    groups = [
        {"params": decayed, "weight_decay": WEIGHT_DECAY},
        {"params": others, "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, schedule.rate, fused=True)
    run = Run(Position(signature), network, optimiser, network.start(batches.width), {})
    if checkpoint and checkpoint.exists():
        run.restore(checkpoint)
    at, loss, steps = run.position, SampledLoss(batches.counts), schedule.epochs * batches.count
    size, began, saved = STEPS * batches.width, time.monotonic() - at.seconds, at.seconds
    meter = progress.Meter("Training", steps * size, at.step * size, " words")
    validating = 0.0  # Seconds that are kept for the last validation.
    while at.ending is None:
        by_time = ((at.seconds + validating) / (60 * schedule.minutes) - _GRACE) / (1 - _GRACE)
        rate = schedule.rate * max(0, 1 - max(at.step / steps, by_time))
        _step(run, batches, loss, rate, schedule.seed)
        if at.step == steps or by_time >= 1:
            at.ending = "epochs" if at.step == steps else "time"
        if at.ending or not at.step % batches.count % _LONGEST_ROUND:
            started = time.monotonic()
            _validate(run, batches, started - began)
            validating = 2 * (time.monotonic() - started)
        at.seconds = time.monotonic() - began
        if checkpoint and (at.ending or at.seconds - saved >= _SAVING_SECONDS):
            run.save(checkpoint)
            saved = at.seconds
        detail = "".join(f"validation perplexity {it.perplexity:.1f}" for it in at.validations[-1:])
        meter.advance(size, detail, 60 * schedule.minutes - at.seconds)
    network.load_state_dict(run.best)
    return at


def _step(run: Run, batches: Batches, loss: SampledLoss, rate: float, seed: int) -> None:
    network, number = run.network.train(), run.position.step % batches.count
    device = network.embeddings.device
    generator = np.random.default_rng([seed, run.position.step])
    torch.manual_seed(generator.integers(2**62))
    ids, state = (
        batches.batch(number, generator),
        run.state if number else network.start(batches.width),
    )
    precision = quick_precision(device)
    hidden, state = network(torch.from_numpy(ids[:-1]).to(device), state)
    with torch.autocast(device.type, precision, enabled=precision == torch.bfloat16):
        found = loss(network, hidden, ids[1:], generator)
    run.optimiser.zero_grad()
    found.backward()
    if not nn.utils.clip_grad_norm_(network.parameters(), LONGEST_GRADIENT).isfinite():
        raise InputError("Training diverged. Give a lower `rate`.")
    for group in run.optimiser.param_groups:
        group["lr"] = rate
    run.optimiser.step()
    run.state = state.detach()
    run.position.step += 1


def _validate(run: Run, batches: Batches, seconds: float) -> None:
    network, at = run.network.eval(), run.position
    ids = torch.from_numpy(batches.validation).long().to(network.embeddings.device)
    surprise = -float(along(network, ids).cpu().double().mean())
    if not surprise < 2 * math.log(network.shape.words) + 5:
        raise InputError("Training diverged. Give a lower `rate`.")
    at.validations.append(Validation(at.step / batches.count, seconds, math.exp(surprise)))
    since_best = int(np.argmin([each.perplexity for each in reversed(at.validations)]))
    if not since_best:
        run.best = {name: each.clone() for name, each in network.state_dict().items()}
    elif since_best >= _PATIENCE:
        at.ending = at.ending or "no gain"
