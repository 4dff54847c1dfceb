import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import load_scenario
from swarmtag_sim.referee import TERMS, Referee

NORTHWARD, SOUTHWARD, EASTWARD = 0.0, math.pi, math.pi / 2
EDGE = math.radians(30)
FAR = (-150, 0, 60, SOUTHWARD)  # out of everyone's way, to keep a team in play


class Arena:
    """Vehicles given as (north, east, height, yaw), which stay put unless moved."""

    def __init__(self, red, blue, /, **changes):
        scenario = load_scenario(teams=f"{len(red)}v{len(blue)}").changed(**changes)
        self.referee = Referee(scenario, 1)
        self.referee.reset(0)
        self.states = np.zeros((1, scenario.size, col.STATE_SIZE))
        self.put(dict(enumerate([*red, *blue])))
        self.play_status, self.held = self.referee.play_status[0], self.referee.held[0]

    def put(self, moves):
        for vehicle, (north, east, height, yaw) in moves.items():
            self.states[0, vehicle, [col.NORTH, col.EAST, col.DOWN, col.YAW]] = (
                north, east, -height, yaw,
            )  # fmt: skip

    def step(self, moves=None, times=1):
        for _ in range(times):
            before = self.states.copy()
            self.put(moves or {})
            terms = self.referee.judge(before, self.states)[0]
        return dict(zip(TERMS, terms.T.tolist(), strict=True))

    @property
    def score(self):
        return self.referee.score(0)


def duel(north=20, east=0, height=60, yaw=NORTHWARD, **changes):
    return Arena([(0, 0, 60, NORTHWARD)], [(north, east, height, yaw)], **changes)


@pytest.mark.parametrize(
    ("north", "east", "above", "held"),
    [
        (40, 0, 0, True),
        (40.001, 0, 0, False),
        (20, 20 * math.tan(EDGE - 1e-4), 0, True),
        (20, -20 * math.tan(EDGE + 1e-4), 0, False),
        (20, 0, 20 * math.tan(EDGE - 1e-4), True),
        (20, 0, -20 * math.tan(EDGE + 1e-4), False),
        (20, 9, 9, False),  # within 30 degrees on each axis, but outside the round cone
        (-20, 0, 0, False),
    ],
)
def test_the_edge_of_the_cone(north, east, above, held):
    arena = duel(north, east, 60 + above, EASTWARD)
    arena.step()
    assert arena.held[1] == held


def test_the_cone_stays_level_when_the_vehicle_tilts():
    arena = duel(height=70)
    arena.states[0, 0, col.PITCH] = -0.5
    arena.step()
    assert arena.held[1] == 1


def test_only_the_nearest_opponent_in_the_cone_is_held():
    blue = [(30, 0, 60, NORTHWARD), (20, 5, 60, NORTHWARD), (0, 10, 60, EASTWARD)]
    arena = Arena([(0, 0, 60, NORTHWARD), (10, 0, 60, SOUTHWARD)], blue)
    arena.step()
    assert arena.held.tolist() == [0, 0, 0, 1, 0]


def test_a_tag_takes_one_second_without_a_break():
    arena = duel()
    arena.step(times=4)
    arena.step({1: (50, 0, 60, NORTHWARD)})
    assert arena.held[1] == 0
    arena.step({1: (20, 0, 60, NORTHWARD)}, times=4)
    assert arena.play_status[1] == col.IN_PLAY
    terms = arena.step()
    assert (terms["tag"], terms["tagged"], terms["win"]) == ([1, 0], [0, 1], [1, -1])
    assert (arena.score.red.tags, arena.score.seconds, arena.score.winner) == (1, 2.0, "red")


def test_each_holder_adds_to_the_count_and_shares_the_tag():
    arena = Arena([(0, -4, 60, NORTHWARD), (0, 4, 60, NORTHWARD)], [(20, 0, 60, NORTHWARD)])
    arena.step(times=2)
    assert arena.held[2] == 4
    assert arena.step()["tag"] == [0.5, 0.5, 0]
    assert arena.score.red.tags == 1


def test_two_that_hold_each_other_are_both_tagged_and_draw():
    arena = duel(yaw=SOUTHWARD)
    assert arena.step(times=5)["win"] == [0, 0]
    assert arena.play_status.tolist() == [col.TAGGED, col.TAGGED]


def test_each_team_has_its_own_cone_and_hold():
    arena = duel(yaw=SOUTHWARD, red={"tag": {"hold": 0.4}}, blue={"tag": {"range": 10}})
    arena.step(times=2)
    assert (arena.play_status.tolist(), arena.held[0]) == ([col.IN_PLAY, col.TAGGED], 0)


@pytest.mark.parametrize(
    ("north", "east", "height", "out"),
    [
        (120, 160, 60, False),
        (120, 160.01, 60, True),
        (100, 0, 15, False),
        (100, 0, 14.99, True),
        (100, 0, 105, False),
        (100, 0, 105.01, True),
        (math.nan, 0, 60, True),
    ],
)
def test_the_edge_of_the_arena(north, east, height, out):
    arena = duel(north, east, height)
    assert arena.step()["left_arena"] == [0, out]
    assert (arena.score.blue.left_arena, arena.score.red.tags) == (out, 0)


def test_leaving_beats_a_tag_in_the_same_step():
    arena = Arena([(180, 0, 60, NORTHWARD)], [(199, 0, 60, NORTHWARD)])
    arena.step(times=4)
    terms = arena.step({1: (201, 0, 60, NORTHWARD)})
    assert (arena.play_status[1], terms["tag"], terms["tagged"]) == (col.LEFT_ARENA, [0, 0], [0, 0])


def test_a_vehicle_that_is_out_neither_holds_nor_shields_nor_passes_close():
    blue = [(1, 0, 60, SOUTHWARD), (20, 0, 60, NORTHWARD)]
    arena = Arena([(0, 0, 60, NORTHWARD)], blue)
    arena.play_status[1] = col.TAGGED
    assert arena.step()["close_pass"] == [0, 0, 0]
    assert arena.held.tolist() == [0, 0, 1]


@pytest.mark.parametrize(("miss", "count"), [(2.99, 1), (3.0, 0)])
def test_a_close_pass_is_found_inside_the_step(miss, count):
    arena = duel(5, miss, yaw=EASTWARD)
    arena.step({1: (-5, miss, 60, EASTWARD)})
    assert (arena.score.red.close_passes, arena.score.blue.close_passes) == (count, count)
    assert (arena.play_status == col.IN_PLAY).all()


def test_a_close_pass_counts_once_per_entry_and_costs_in_every_step():
    arena = Arena([(0, 0, 60, NORTHWARD), (0, 5, 60, NORTHWARD)], [FAR])
    near, apart = {1: (0, 2, 60, NORTHWARD)}, {1: (0, 5, 60, NORTHWARD)}
    assert arena.step(near, times=3)["close_pass"] == [1, 1, 0]
    assert arena.score.red.close_passes == 2  # one entry, against both
    assert arena.step(apart, times=2)["close_pass"] == [0, 0, 0]
    arena.step(near)
    assert (arena.score.red.close_passes, arena.score.blue.close_passes) == (4, 0)


def test_at_the_end_of_time_the_larger_share_wins_and_all_stops():
    blue = [(100, 20 * i, 60, NORTHWARD) for i in range(3)]
    arena = Arena([FAR], blue, clock={"duration": 1})
    arena.play_status[1] = col.TAGGED
    assert arena.step(times=4)["win"] == [0, 0, 0, 0]
    assert arena.step()["win"] == [1, -1, -1, -1]
    assert not any(any(values) for values in arena.step().values())
    assert arena.score.seconds == 1


def test_facing_is_towards_the_nearest_opponent():
    arena = Arena([(0, 0, 60, NORTHWARD)], [(100, 0, 60, SOUTHWARD), (-50, 50, 60, SOUTHWARD)])
    assert arena.step()["facing"][:2] == pytest.approx([-(0.5**0.5), 1])


def test_a_vehicle_senses_the_nearest_in_play_and_in_range():
    red = [(-100, 0, 60, NORTHWARD), (-100, 30, 60, EASTWARD), (100.01, 0, 60, NORTHWARD)]
    blue = [(north, 0, 60, SOUTHWARD) for north in (50, -20, 30, -40, 10, 100)]
    arena = Arena(red, blue)
    arena.play_status[6] = col.TAGGED
    arena.held[0] = 2
    own, contacts, mask, _ = arena.referee.sense(arena.states, "red")
    assert own[0, [col.HELD, col.TIME_LEFT]].tolist() == pytest.approx([0.4, 90])
    assert mask[0].tolist() == [1, 1, 1, 1, 1, 0, 0]
    assert contacts[0, :5, col.NORTH].tolist() == [-20, 10, 30, 50, -100]
    assert contacts[0, :, col.OPPONENT].tolist() == [1, 1, 1, 1, 0, 0, 0]
    assert contacts[0, 4, col.HEADING] == pytest.approx(EASTWARD)
    assert not contacts[0, 5:].any()
    assert len(arena.referee.sense(arena.states, "blue").own) == 5


@given(st.integers(0, 2**32), st.floats(-3, 3))
def test_calls_do_not_depend_on_colour_order_or_bearing(seed, turn):
    rng = np.random.default_rng(seed)
    path = rng.uniform((-25, -25, 50, -3), (25, 25, 70, 3), (8, 4))
    path = path + rng.normal(0, (2, 2, 2, 0.1), (8, 8, 4))
    turned = path[:, ::-1].copy()
    flat = (turned[..., 0] + 1j * turned[..., 1]) * np.exp(1j * turn)
    turned[..., 0], turned[..., 1], turned[..., 3] = flat.real, flat.imag, turned[..., 3] + turn
    one, other = Arena(path[0, :3], path[0, 3:]), Arena(turned[0, :5], turned[0, 5:])
    for places, turned_places in zip(path, turned, strict=True):
        terms = one.step(dict(enumerate(places)))
        other.step(dict(enumerate(turned_places)))
        assert sum(terms["tag"]) == pytest.approx(sum(terms["tagged"]))
    assert one.play_status.tolist() == other.play_status.tolist()[::-1]
    assert (one.score.red, one.score.blue) == (other.score.blue, other.score.red)
