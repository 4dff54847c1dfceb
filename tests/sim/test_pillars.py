import numpy as np
import pytest

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.start import start_states
from swarmtag_sim.referee import Referee


def duel(paper, east):
    """Red faces blue, 30 m to its north, with a pillar half way and `east` to the side."""
    pillars = [{"north": 15, "east": east, "radius": 0.5}]
    referee = Referee(paper.changed(red={"size": 1}, blue={"size": 1}, pillars=pillars), 1)
    referee.reset(0)
    states = np.zeros((1, 2, col.STATE_SIZE))
    states[0, :, col.DOWN], states[0, 1, col.NORTH] = -50, 30
    return referee, states


@pytest.mark.parametrize(("east", "tags"), [(0.4, 0), (0.6, 1)])
def test_nobody_is_tagged_through_a_pillar(paper, east, tags):
    referee, states = duel(paper, east)
    for _ in range(5):
        referee.judge(states, states)
    assert referee.score(0).red.tags == tags


@pytest.mark.parametrize(("east", "exits"), [(0.4, 1), (0.6, 0)])
def test_touching_a_pillar_within_a_step_is_leaving_the_arena(paper, east, exits):
    referee, before = duel(paper, east)
    after = before.copy()
    before[0, 0, col.NORTH], after[0, 0, col.NORTH] = 14, 16.5
    terms = referee.judge(before, after)
    assert referee.score(0).red.left_arena == exits
    assert terms[0, :, referee.terms.index("left_arena")].tolist() == [exits, 0]


def test_only_starts_near_a_pillar_move_and_they_keep_apart(paper):
    centres = np.array([(110, 0), (0, -120), (-100, 60), (130, 30)])
    scenario = paper.changed(pillars=[{"north": n, "east": e, "radius": 25} for n, e in centres])
    moved = 0
    for episode in range(20):
        plain, starts = (start_states(each, 0, episode) for each in (paper, scenario))
        before, after = (
            np.linalg.norm(each[:, None, :2] - centres, axis=2).min(1) for each in (plain, starts)
        )
        assert after.min() >= 35
        assert np.linalg.norm(starts[:, :2], axis=1).max() < 200
        assert np.array_equal(plain[before >= 35], starts[before >= 35])
        assert (
            np.sort(np.linalg.norm(starts[:, None, :2] - starts[:, :2], axis=2))[:, 1].min() >= 10
        )
        moved += (before < 35).sum()
    assert moved > 20


def test_pillars_that_leave_no_room_are_refused(paper):
    with pytest.raises(InputError, match="no room to start"):
        start_states(paper.changed(pillars=[{"north": 0, "east": 0, "radius": 190}]), 0, 0)
