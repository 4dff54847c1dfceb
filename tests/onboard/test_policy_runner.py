import sys
from types import SimpleNamespace

import numpy as np
import pytest

from swarmtag_core import columns as col
from swarmtag_core.policy.model import ModelError, Policy
from swarmtag_onboard import policy_runner
from swarmtag_onboard.policy_runner import PolicyRunner, exit_on_hang


def test_a_model_that_has_hung_is_not_waited_for_as_long_again(paper, write_model, monkeypatch):
    monkeypatch.setattr(policy_runner, "LOCKSTEP_TIMEOUT", 0.3)
    runner = PolicyRunner(Policy.load(write_model(["hang"])), paper, "red")
    own = np.zeros(col.OWN_SIZE, np.float32)
    own[col.TIME_LEFT] = 0.2
    for seconds in (0.3, 0.25):
        runner.keep_pace(lockstep=True)
        with pytest.raises(ModelError, match=f"no answer in {seconds} s"):
            runner.decide(own, b"")


def test_only_one_run_that_lasts_ends_the_agent(monkeypatch, capsys):
    monkeypatch.setattr(policy_runner, "time", SimpleNamespace(sleep=lambda _: None))
    monkeypatch.setattr(policy_runner, "os", SimpleNamespace(_exit=sys.exit))
    starts = iter([*[None] * 20, *range(20), *[20] * 7, *[21] * 8, "never looked at"])
    policy = SimpleNamespace(name="stuck.onnx")
    with pytest.raises(SystemExit, match="3"):
        exit_on_hang(lambda: SimpleNamespace(policy=policy, running_since=next(starts)))
    assert list(starts) == ["never looked at"]
    assert "stuck.onnx hangs" in capsys.readouterr().err
