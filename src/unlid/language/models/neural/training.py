"""The training loop of every network."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import nn

from unlid import progress
from unlid.errors import InputError
from unlid.language.models.neural.batches import BPTT_STEPS, Batches
from unlid.language.models.neural.checkpoints import TrainingRun, TrainingState
from unlid.language.models.neural.loss import SampledSoftmaxLoss
from unlid.language.models.neural.model import sequence_log_probs
from unlid.language.models.neural.networks import Network
from unlid.language.models.record import ValidationScore
from unlid.models.pytorch.copies import quick_precision

WEIGHT_DECAY = 0.1  # AdamW's, on matrices only. More overfits less and fits less.
MAX_GRAD_NORM = 0.5  # Gradient clipping. Lower is more stable, and slower to learn.

_PATIENCE = 3  # Validations without improvement before early stopping.
_MAX_STEPS_PER_VALIDATION = 3000  # So that a large corpus is validated within an epoch too.
# The most work that an interruption loses, against time spent writing.
_CHECKPOINT_SECONDS = 60.0
# The fraction of the time limit that passes before the clock decays the learning rate. It keeps a
# slow start from making a seeded run depend on timing.
_TIME_GRACE = 0.03


@dataclass(frozen=True)
class Schedule:
    epochs: int
    minutes: float
    rate: float
    seed: int


def fit(
    network: Network, batches: Batches, schedule: Schedule, signature: str, checkpoint: Path | None
) -> TrainingState:
    """Train with AdamW and early stopping, and leave the network with its best weights.

    The learning rate decays linearly to 0 at the last epoch or the time limit, whichever comes
    first. Each step is seeded by the seed and its own number, so a resumed run equals an unbroken
    one.
    """
    decayed = [parameter for parameter in network.parameters() if parameter.ndim > 1]
    others = [parameter for parameter in network.parameters() if parameter.ndim == 1]
    groups = [
        {"params": decayed, "weight_decay": WEIGHT_DECAY},
        {"params": others, "weight_decay": 0},
    ]
    optimiser = torch.optim.AdamW(groups, schedule.rate, fused=True)
    run = TrainingRun(
        TrainingState(signature), network, optimiser, network.initial_state(batches.batch_size), {}
    )
    if checkpoint and checkpoint.exists():
        run.restore(checkpoint)
    state = run.position
    loss = SampledSoftmaxLoss(batches.counts)
    steps = schedule.epochs * batches.count
    batch_tokens = BPTT_STEPS * batches.batch_size
    began = time.monotonic() - state.seconds
    saved_at = state.seconds
    meter = progress.Meter("Training", steps * batch_tokens, state.step * batch_tokens, " words")
    validation_seconds = 0.0  # Reserved for the last validation.
    while state.ending is None:
        time_used = (
            (state.seconds + validation_seconds) / (60 * schedule.minutes) - _TIME_GRACE
        ) / (1 - _TIME_GRACE)
        rate = schedule.rate * max(0, 1 - max(state.step / steps, time_used))
        _step(run, batches, loss, rate, schedule.seed)
        if state.step == steps or time_used >= 1:
            state.ending = "epochs" if state.step == steps else "time"
        if state.ending or not state.step % batches.count % _MAX_STEPS_PER_VALIDATION:
            started = time.monotonic()
            _validate(run, batches, started - began)
            validation_seconds = 2 * (time.monotonic() - started)
        state.seconds = time.monotonic() - began
        if checkpoint and (state.ending or state.seconds - saved_at >= _CHECKPOINT_SECONDS):
            run.save(checkpoint)
            saved_at = state.seconds
        detail = "".join(
            f"validation perplexity {latest.perplexity:.1f}" for latest in state.validations[-1:]
        )
        meter.advance(batch_tokens, detail, 60 * schedule.minutes - state.seconds)
    network.load_state_dict(run.best)
    return state


def _step(
    run: TrainingRun, batches: Batches, criterion: SampledSoftmaxLoss, rate: float, seed: int
) -> None:
    network, number = run.network.train(), run.position.step % batches.count
    device = network.embeddings.device
    generator = np.random.default_rng([seed, run.position.step])
    torch.manual_seed(generator.integers(2**62))
    ids = batches.batch(number, generator)
    state = run.state if number else network.initial_state(batches.batch_size)
    precision = quick_precision(device)
    hidden, state = network(torch.from_numpy(ids[:-1]).to(device), state)
    with torch.autocast(device.type, precision, enabled=precision == torch.bfloat16):
        loss = criterion(network, hidden, ids[1:], generator)
    run.optimiser.zero_grad()
    loss.backward()
    if not nn.utils.clip_grad_norm_(network.parameters(), MAX_GRAD_NORM).isfinite():
        raise InputError("Training diverged. Give a lower `rate`.")
    for group in run.optimiser.param_groups:
        group["lr"] = rate
    run.optimiser.step()
    run.state = state.detach()
    run.position.step += 1


def _validate(run: TrainingRun, batches: Batches, seconds: float) -> None:
    network, state = run.network.eval(), run.position
    ids = torch.from_numpy(batches.validation).long().to(network.embeddings.device)
    loss = -float(sequence_log_probs(network, ids).cpu().double().mean())
    if not loss < 2 * math.log(network.shape.words) + 5:
        raise InputError("Training diverged. Give a lower `rate`.")
    state.validations.append(ValidationScore(state.step / batches.count, seconds, math.exp(loss)))
    since_best = int(np.argmin([score.perplexity for score in reversed(state.validations)]))
    if not since_best:
        run.best = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    elif since_best >= _PATIENCE:
        state.ending = state.ending or "no gain"
