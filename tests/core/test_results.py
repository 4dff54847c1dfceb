import numpy as np
import pytest
from scipy import stats

from swarmtag_core.game.declaration import TAG
from swarmtag_core.game.intervals import COUNT, Bounds, mean_interval, ratio_interval
from swarmtag_core.game.results import Score, TeamScore, summarise


def score(red, blue):
    return Score(
        10.0,
        TeamScore(8, red, 0, 0, {"tags": 16 - blue}, red / 8),
        TeamScore(16, blue, 0, 0, {"tags": 8 - red}, blue / 16),
    )


def test_the_larger_share_wins():
    assert [score(4, blue).winner for blue in (7, 8, 9)] == ["red", "draw", "blue"]


def test_figures_are_means_and_a_draw_is_no_win():
    summary = summarise([score(4, 0), score(4, 8), score(0, 10), score(8, 2)], TAG)
    assert (summary["red"]["tags"], summary["red"]["wins"]) == (11, 0.5)
    assert (summary["blue"]["tags"], summary["blue"]["wins"]) == (4, 0.25)


@pytest.mark.parametrize("wins", [0, 1, 7, 10])
def test_a_share_gets_clopper_and_pearsons_interval(wins):
    found = mean_interval([1] * wins + [0] * (10 - wins), Bounds(0, 1))
    assert found == pytest.approx(stats.binomtest(wins, 10).proportion_ci())


def test_many_values_get_nearly_students_interval():
    values = np.random.default_rng(0).binomial(16, 0.4, 5000)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    found = mean_interval(values.tolist(), Bounds(0, 16))
    assert found == pytest.approx((low, high), abs=0.05 * (high - low))


def test_equal_episodes_leave_doubt_about_every_figure():
    intervals = summarise([score(8, 0)] * 10, TAG)["red"]["intervals"]
    assert intervals["tags"] == pytest.approx((16 * 0.025**0.1, 16))
    assert all(high - low > 0.3 for low, high in intervals.values())
    assert mean_interval([3, 3], Bounds()) is None


@pytest.mark.parametrize(
    ("source", "bounds"),
    [
        (stats.binom(16, 0.4), Bounds(0, 16)),
        (stats.binom(3, 0.97), Bounds(0, 3)),
        (stats.rv_discrete(values=([0, 7, 8, 16], [0.02, 0.45, 0.45, 0.08])), Bounds(0, 16)),
        (stats.rv_discrete(values=([0, 16], [0.1, 0.9])), Bounds(0, 16)),
        (stats.beta(0.3, 3), Bounds(0, 1)),
        (stats.poisson(0.05), COUNT),
        (stats.nbinom(0.4, 0.2), COUNT),
        (stats.expon(), Bounds(0)),
        (stats.norm(), Bounds()),
    ],
    ids=["even", "full", "outliers", "failures", "skewed", "rare", "bursts", "loss", "reward"],
)
def test_intervals_are_possible_and_cover_95_percent(source, bounds):
    rng = np.random.default_rng(0)
    for count in (2, 5, 30):
        samples = source.rvs(size=(200, count), random_state=rng).tolist()
        low, high = np.transpose([mean_interval(sample, bounds) for sample in samples])
        assert all((bounds.low <= low) & (low < high) & (high <= bounds.high))
        assert np.mean((low <= source.mean()) & (source.mean() <= high)) >= 0.95


def test_a_ratios_interval_covers_it_and_gains_from_the_pairing():
    rng, bounds, covered = np.random.default_rng(0), Bounds(0, 6), 0
    for _ in range(20):
        references = rng.binomial(6, rng.uniform(0.2, 1, 60)).tolist()
        values = rng.binomial(references, 0.8).tolist()
        low, high = ratio_interval(values, references, bounds)
        covered += low < 0.8 < high < 1
    assert covered >= 19
    apart = ratio_interval(sorted(values), references, bounds)
    assert apart[1] - apart[0] > 1.4 * (high - low)
    low, high = ratio_interval([6] * 10, [6] * 10, bounds)  # as Clopper and Pearson's for 10 of 10
    assert (low, 1 / high) == pytest.approx((0.025**0.1,) * 2, abs=1e-3)
    assert ratio_interval([1, 2], [0, 0], bounds) is None
