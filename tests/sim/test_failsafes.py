import math

import numpy as np
import pytest

from swarmtag_core import columns as col
from swarmtag_core.game.limits import HOVER
from swarmtag_sim.arenas import Arenas

NAN, CLIMB = (0, math.nan, 0, 1), (0, 0, 0, 1.05)


def duel(paper, **faults):
    scenario = paper.changed(red={"size": 1}, blue={"size": 1}, faults=faults)
    arenas = Arenas(scenario, 1, "equations", 0)
    arenas.reset([0], [0])
    return arenas


def red_sink_rate_after(arenas, command, seconds):
    for _ in range(round(seconds * 5)):
        arenas.step({"red": np.array([command], float), "blue": np.array([HOVER])})
    return arenas.states[0, 0, col.V_DOWN]


@pytest.mark.parametrize("faults", [{}, {"link": [{"delay": 0.2}]}])
def test_a_command_that_is_not_finite_means_hold_mode_and_then_landing(paper, faults):
    arenas = duel(paper, **faults)
    assert red_sink_rate_after(arenas, CLIMB, 3) < -1
    assert red_sink_rate_after(arenas, NAN, 30) == pytest.approx(0, abs=0.01)
    assert red_sink_rate_after(arenas, NAN, 2) > 4
    assert red_sink_rate_after(arenas, (0, 0, 0, 1.5), 2) < 0
    assert arenas.failsafes.tolist() == [[1, 0]]
    red_sink_rate_after(arenas, (math.inf, 0, 0, 1), 1)
    assert arenas.failsafes.tolist() == [[2, 0]]
    arenas.reset([0], [1])
    assert not arenas.failsafes.any()


def test_a_delayed_link_delivers_the_start_even_if_nobody_looked_then(paper):
    start, arenas = duel(paper).observe("red"), duel(paper, link=[{"delay": 0.4}])
    for _ in range(2):
        red_sink_rate_after(arenas, HOVER, 0.2)
        np.testing.assert_array_equal(arenas.observe("red").own, start.own)
