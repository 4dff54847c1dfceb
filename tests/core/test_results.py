import pytest

from swarmtag_core.game.results import Score, TeamScore, mean_interval, share_interval, summarise


def score(red, blue):
    return Score(10.0, TeamScore(8, 16 - blue, red, 0, 0), TeamScore(16, 8 - red, blue, 0, 0))


def test_the_larger_share_wins():
    assert [score(4, blue).winner for blue in (7, 8, 9)] == ["red", "draw", "blue"]


def test_figures_are_means_and_a_draw_is_no_win():
    summary = summarise([score(4, 0), score(4, 8), score(0, 10), score(8, 2)])
    assert (summary["red"]["tags"], summary["red"]["wins"]) == (11, 0.5)
    assert (summary["blue"]["tags"], summary["blue"]["wins"]) == (4, 0.25)


def test_intervals_match_the_tables():
    assert mean_interval([3]) is None
    assert mean_interval([1, 2, 3]) == pytest.approx((2 - 2.484, 2 + 2.484), abs=1e-3)
    assert mean_interval([-1, 1] * 10)[1] == pytest.approx(2.093 / 19**0.5, abs=1e-3)
    assert share_interval(10, 10) == pytest.approx((0.7225, 1), abs=1e-4)
