"""The rules of the shipped tasks, called on states that are set by hand."""

import msgspec
import numpy as np
import pytest

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.declaration import TAG
from swarmtag_core.game.results import summarise
from swarmtag_core.game.scenario import load_scenario
from swarmtag_sim.referee import Referee
from swarmtag_sim.tasks import SHIPPED, checked
from swarmtag_sim.tasks.declaring import read_options

DOWN = np.array([0, 0, 1])


class Board:
    def __init__(self, name, teams):
        self.referee = Referee(load_scenario(name, teams), 1)
        self.task, self.states = self.referee.task, self.referee.reset(0, 1, 2)[None]

    def move(self, places, steps=1):
        """Returns each term's sum over the steps."""
        before, total = self.states.copy(), 0
        for vehicle, place in places.items():
            self.states[0, vehicle, col.POSITION] = place
        for _ in range(steps):
            total, before = total + self.referee.judge(before, self.states)[0], self.states
        return dict(zip(self.referee.terms, total.T.tolist(), strict=True))

    def hold(self, holder, held):
        """For as long as a tag takes."""
        self.states[0, holder, col.YAW] = 0
        self.states[0, held, col.YAW] = 0
        return self.move({holder: self.states[0, held, col.POSITION] - (10, 0, 0)}, 15)


def test_what_core_says_of_tag_is_what_the_class_declares(paper):
    assert Referee(paper, 1).declaration == TAG


@pytest.mark.parametrize("name", ["flag", "cover"])
def test_a_shipped_task_passes_the_checks_of_a_users_own(name):
    scenario = load_scenario(name).changed(task=SHIPPED[name], clock={"duration": 20})
    assert checked(scenario) == scenario
    bare = msgspec.structs.replace(scenario, options={})
    assert read_options(type(Referee(bare, 1).task), bare) == scenario.options


def test_the_nearest_picks_the_flag_up_and_wins_by_bringing_it_home():
    board = Board("flag", "2v2")
    home, away = board.task.bases.position[0].copy()
    assert np.linalg.norm(home - away) == pytest.approx(200)
    assert np.linalg.norm(board.states[0, 0, col.POSITION] - home) < 60
    assert board.move({0: away + 15.1 * DOWN})["pickup"] == [0, 0, 0, 0]
    assert board.move({0: away + 14 * DOWN, 1: away + -9 * DOWN})["pickup"] == [0, 1, 0, 0]
    terms = board.move({1: home * (0.5, 0.5, 1), 0: away})
    assert terms["pickup"] == [0, 0, 0, 0]
    assert terms["approach"][:2] == [0, pytest.approx(150.2, abs=0.1)]
    assert board.task.flags.position[0] == pytest.approx(np.array([home, home * (0.5, 0.5, 1)]))
    assert board.task.flags.value.tolist() == [[0, 1]]
    terms, score = board.move({1: home + 24 * DOWN}), board.referee.score(0)
    assert (terms["capture"], terms["win"]) == ([0, 1, 0, 0], [1, 1, -1, -1])
    assert (board.referee.over[0], score.winner) == (True, "red")
    assert score.red.figures == {"captures": 1, "pickups": 1, "tags": 0}
    summary = summarise([score] * 2, board.referee.declaration)
    for team in ("red", "blue"):  # one capture at most, and here it is the win
        assert summary[team]["intervals"]["captures"] == summary[team]["intervals"]["wins"]


def test_only_an_intruder_or_a_carrier_is_tagged_and_the_flag_goes_back():
    board = Board("flag", "2v2")
    home, away = board.task.bases.position[0].copy()
    board.move({0: home + 30 * DOWN, 1: home - 30 * DOWN})
    assert board.hold(2, 0)["tagged"] == [0, 0, 0, 0]
    board.move({0: away})
    board.move({0: home * (0.5, 0.5, 1)})
    assert board.hold(2, 0)["tagged"] == [1, 0, 0, 0]
    assert board.task.flags.position[0, col.BLUE] == pytest.approx(away)
    board.move({1: away + 30 * DOWN})
    assert board.hold(2, 1)["win"] == [-1, -1, 1, 1]
    assert board.referee.score(0).blue.figures == {"captures": 1, "pickups": 0, "tags": 2}


def test_coverage_is_a_mean_over_the_points_and_the_whole_clock():
    board = Board("cover", "3")
    points = board.task.targets.position
    points[0] = [(north, 100, -60) for north in range(-100, 101, 40)]
    terms = board.move({0: points[0, 0], 1: points[0, 0] + (0, 5, 0), 2: points[0, 3]}, 30)
    assert terms["covered"] == pytest.approx([30 * 2 / 6] * 3)
    assert board.task.targets.value[0] == pytest.approx(15 / np.array([15, 40, 40, 15, 40, 80]))
    terms = board.move({1: points[0, 0] + (4, 5, 0)})
    assert (terms["on_point"], np.sign(terms["approach"]).tolist()) == ([1, 0, 1], [0, 1, 0])
    board.move(dict.fromkeys(range(3), (0, 0, 0)))
    score = board.referee.score(0)
    assert (board.referee.over[0], score.winner, score.red.left_arena) == (True, None, 3)
    assert score.red.coverage == pytest.approx(31 / 300 * 2 / 6)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("cover", {"options": {"pionts": 3}}, "Did you mean 'points'"),
        ("cover", {"options": {"points": 0}}, "1 to 256 markers"),
        ("cover", {"options": {"radius": -1}}, "options.radius is -1"),
        ("cover", {"options": {"scatter": 200}}, "less than arena.radius"),
        ("cover", {"blue": {"size": 2}}, "has one team"),
        ("flag", {"blue": {"size": 0}}, "has two teams"),
        ("flag", {"task": "falg"}, "Did you mean 'flag'"),
        ("paper", {"options": {"reach": 1}}, "has no options"),
    ],
)
def test_a_mistake_in_the_scenario_is_named(name, changes, message):
    with pytest.raises(InputError, match=message):
        checked(load_scenario(name).changed(**changes))
