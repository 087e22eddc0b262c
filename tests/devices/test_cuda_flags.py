"""On CUDA, TF32 is off while a model runs, and the user's settings come back exactly.

Torch cannot put all of its flags back as they started, so each case has a process of its own.
"""

import os
import subprocess
import sys

import pytest

SETTINGS = [
    "pass",
    "cudnn.benchmark = True; cudnn.enabled = False",
    "cudnn.deterministic = True; cudnn.allow_tf32 = False",
    "cudnn.allow_tf32 = matmul.allow_tf32 = True",
    "torch.set_float32_matmul_precision('high')",
    "torch.set_float32_matmul_precision('medium')",
    "backends.fp32_precision = 'tf32'",
    "backends.fp32_precision = 'ieee'",
    "cudnn.fp32_precision = 'tf32'",
    "matmul.fp32_precision = 'tf32'",
    "cudnn.conv.fp32_precision = 'ieee'",
    "backends.fp32_precision = cudnn.fp32_precision = cudnn.rnn.fp32_precision = 'tf32'",
    "torch.set_float32_matmul_precision('high'); matmul.fp32_precision = 'ieee'",
]
SCRIPT = """
import multiprocessing, sys, warnings
import torch
from torch import backends
from torch.backends import cudnn
from torch.backends.cuda import matmul
from unlid.models.pytorch.running import repeatable

def read(flag):
    try:
        return eval(flag)
    except RuntimeError:
        return "raises"

def state():
    levels = "backends cudnn cudnn.conv cudnn.rnn matmul backends.mkldnn.matmul".split()
    flags = [f"{level}.fp32_precision" for level in levels]
    flags += [f"cudnn.{flag}" for flag in ("enabled", "benchmark", "deterministic", "allow_tf32")]
    flags += ["matmul.allow_tf32", "torch.get_float32_matmul_precision()"]
    return {flag: read(flag) for flag in flags}

def history(setting, runs_a_model):
    exec(setting)
    if runs_a_model:
        with warnings.catch_warnings(action="error"), repeatable(torch.device("cuda")):
            levels = (cudnn.conv, cudnn.rnn, matmul)
            assert {level.fp32_precision for level in levels} == {"ieee"}, setting
            assert cudnn.deterministic and not cudnn.benchmark, setting
            with warnings.catch_warnings(action="ignore"):
                assert "fp32" in setting or matmul.allow_tf32 is False, setting
    states = [state()]
    for parent in (backends, cudnn):  # These show which levels still follow their parents.
        for precision in ("ieee", "tf32", "none"):
            parent.fp32_precision = precision
            states.append(state())
    return states

with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as fresh:
    for setting in sys.argv[1:]:
        used, untouched = (fresh.apply(history, (setting, runs)) for runs in (True, False))
        assert used == untouched, (setting, used, untouched)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_tf32_is_off_for_a_while_under_either_api():
    command = [sys.executable, "-W", "ignore", "-c", SCRIPT, *SETTINGS]
    run = subprocess.run(command, capture_output=True, text=True, timeout=240)
    assert run.returncode == 0, run.stderr
