import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmtag_core.game.fault_schedule import COMMANDS, LOST, STATE, draw_schedule


def lateness(scenario, seed, **link):
    return draw_schedule(scenario.changed(faults={"link": [link]}), seed, 0, 0).lateness


@given(st.integers(0, 2**31), st.integers(0, 20))
def test_a_steady_delay_is_steady_and_keeps_its_round_trip(paper, seed, half_steps):
    late = lateness(paper, seed, delay=half_steps / 10)
    assert (late == late[:, :1]).all()
    assert late[STATE, 0] + late[COMMANDS, 0] == half_steps


def test_delay_jitter_and_loss_keep_their_means(paper):
    link = {"delay": 0.05, "jitter": 0.4, "loss": 0.2}
    late = np.array([lateness(paper, seed, **link)[STATE] for seed in range(300)])
    assert (late == LOST).mean() == pytest.approx(0.2, abs=0.01)
    assert late[late < LOST].mean() * paper.clock.period == pytest.approx(0.25, abs=0.01)
