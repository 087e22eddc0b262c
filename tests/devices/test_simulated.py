"""Runs every_path.py apart, because a device cannot be taken out of torch again."""

import subprocess
import sys
from pathlib import Path

import pytest
from torch.utils import backend_registration


@pytest.mark.skipif(
    not hasattr(backend_registration, "_setup_privateuseone_for_python_backend"),
    reason="this torch cannot define a device in Python",
)
def test_every_path_runs_on_a_simulated_device(tmp_path):
    cases = Path(__file__).with_name("every_path.py")
    options = ["-q", "--tb=short", "-p", "no:cacheprovider", "--basetemp", tmp_path / "cases"]
    run = subprocess.run(
        [sys.executable, "-m", "pytest", cases, *options], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
