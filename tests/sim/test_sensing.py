import numpy as np
import pytest

from swarmtag_core import columns as col
from swarmtag_core.game.observation import rules_row
from swarmtag_sim import sensing


def marker(north, kind=0, team=col.NOBODY, present=col.IN_SIGHT):
    return [north, 0, -50, 5, kind, team, 0.5, present]


def sensed_markers(paper, markers, slots, team="red"):
    scenario = paper.changed(red={"size": 1}, blue={"size": 1}, senses={"markers": slots})
    states = np.zeros((1, 2, col.STATE_SIZE))
    states[..., col.DOWN] = -50
    observation = sensing.sense(
        states, np.ones((1, 2), bool), scenario.members(team), scenario.team(team).senses,
        np.zeros((1, 2)), np.zeros(1), rules_row(scenario, team), markers=np.array([markers]),
    )  # fmt: skip
    assert len(observation) == 4
    return observation.extras["markers"][0]


def test_a_marker_is_sensed_from_where_its_task_says(paper):
    markers = [
        marker(150),
        marker(201),
        marker(5, present=col.HIDDEN),
        marker(900, present=col.EVERYWHERE),
        marker(30),
    ]
    sensed = sensed_markers(paper, markers, 4)
    assert sensed[:, col.NORTH].tolist() == [900, 30, 150, 0]
    assert sensed[:, col.PRESENT].tolist() == [1, 1, 1, 0]
    assert sensed_markers(paper, markers, 2)[:, col.NORTH].tolist() == [900, 30]


@pytest.mark.parametrize(("team", "norths"), [("red", [30, 20, 10, 1]), ("blue", [10, 20, 30, 1])])
def test_markers_come_by_kind_and_then_ours_first(paper, team, norths):
    markers = [marker(1, kind=1), marker(10, team=col.BLUE), marker(20), marker(30, team=col.RED)]
    sensed = sensed_markers(paper, markers, 4, team)
    assert sensed[:, col.NORTH].tolist() == norths
    assert sensed[:, col.MARKER_TEAM].tolist() == [1, 0, -1, 0]
