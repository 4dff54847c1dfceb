import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmtag_core.game.limits import HOVER, limit_command
from swarmtag_core.game.observation import rules_row
from swarmtag_core.game.scenario import load_scenario

RULES = rules_row(load_scenario(), "red")


def limit(command, roll=0.0, pitch=0.0):
    return limit_command(np.array(command), roll, pitch, RULES, 0.2, 0.0)


@given(st.tuples(*[st.floats()] * 4), st.floats(-4, 4), st.floats(-2, 2))
def test_nothing_gets_past_the_limits(command, roll, pitch):
    p, q, r, thrust = limit(command, roll, pitch)
    assert max(abs(p) - 0.2, abs(q) - 0.1, abs(r) - 0.2) < 1e-7
    assert 0.5 <= thrust <= 1.5


@pytest.mark.parametrize("axis", range(4))
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_a_command_that_is_not_finite_becomes_a_hover(axis, value):
    command = [0.1, 0.1, 0.1, 1.2]
    command[axis] = value
    assert limit(command) == HOVER


def test_a_command_within_the_limits_is_untouched():
    assert limit((0.15, -0.05, 0.1, 1.2), roll=0.2, pitch=-0.3) == (0.15, -0.05, 0.1, 1.2)


def test_at_full_tilt_only_the_way_back_is_open():
    assert limit((0.2, 0, 0, 1), roll=0.5)[0] == 0
    assert limit((-0.2, 0, 0, 1), roll=0.5)[0] == pytest.approx(-0.2)
    assert limit((0, -0.1, 0, 1), pitch=-0.5)[1] == 0


def test_yaw_is_cut_back_where_pitch_cannot_offset_it():
    _, q, r, _ = limit((0, -0.1, 0.2, 1), roll=0.5, pitch=-0.5)
    assert 0.15 < r < 0.19
    assert q * math.cos(0.5) - r * math.sin(0.5) == pytest.approx(0, abs=1e-9)
