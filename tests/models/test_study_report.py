"""A study's intervals, figures and LaTeX, from made-up results."""

import csv
import shutil
import subprocess

import numpy as np
import pytest

from swarmtag_core import columns as col
from swarmtag_core.game.intervals import COUNT, Bounds
from swarmtag_core.game.scenario import TEAMS
from swarmtag_models.experiments.study.claims import Claim
from swarmtag_models.experiments.study.design import load_study, plan_trials
from swarmtag_models.experiments.study.figures import comparison, six_panels
from swarmtag_models.experiments.study.iqm import iqm_interval
from swarmtag_models.experiments.study.latex import escape, write_latex
from swarmtag_models.experiments.study.results import Estimate, FinishedTrial, Group, write_tables
from swarmtag_models.experiments.study.trial import Track, TrialResult

TAGS = [0, 4, 5, 9, 16]
HOSTILE = r"[1] \input{x} 5% & $y_2^^5c #1 ~ <a|b> -- }"


@pytest.fixture(scope="module")
def groups(tmp_path_factory):
    trial = plan_trials(load_study("baseline"), "baseline", tmp_path_factory.mktemp("out"))[0]
    scene = [Track(team, col.TAGGED, [(0, 0, -50), (9, 9, -50)]) for team in TEAMS]

    def finished(tags):
        figures = {"red": {"tags": tags}, "blue": {"tags": tags / 2}}
        curves = {(team, "tags"): {100: 0, 200: figures[team]["tags"]} for team in TEAMS}
        return FinishedTrial(trial, TrialResult("", 9, figures, scene), curves)

    return [Group("_ours,clip=0.1", list(map(finished, TAGS))), Group("alone", [finished(3)])]


def test_the_summary_has_the_mean_of_the_middle_seeds(groups, tmp_path):
    write_tables(groups, "samples", tmp_path)
    red, _, alone, _ = csv.DictReader((tmp_path / "summary.csv").read_text().splitlines())
    assert (red["mean"], red["iqm"]) == ("6.8", "6")
    assert 0 <= float(red["iqm_low"]) < 4 and 9 < float(red["iqm_high"]) <= 16
    assert (alone["iqm"], alone["iqm_low"], alone["iqm_high"]) == ("3", "", "")


def test_an_interval_repeats_whatever_the_order_of_seeds():
    values = np.random.default_rng(0).random(10).tolist()
    assert iqm_interval(values, Bounds(0, 1)) == iqm_interval(values[::-1], Bounds(0, 1))


@pytest.mark.parametrize("bounds", [Bounds(0, 1), COUNT])
@pytest.mark.parametrize("seeds", [2, 3, 5, 10, 30])
def test_an_interval_of_seeds_that_agree_is_possible_and_not_collapsed(bounds, seeds):
    for values in ([0.0] * seeds, [0.1] * seeds, [1.0] * seeds, [0.0] + [1.0] * seeds):
        iqm, low, high = Estimate.iqm(values, bounds)
        assert bounds.low <= low <= iqm <= high <= bounds.high and high - low > 0.01


def test_three_seeds_cover_where_the_plain_bootstrap_gives_75_percent():
    samples = np.random.default_rng(0).beta(30, 30, (100, 3)).tolist()
    low, high = np.transpose([iqm_interval(sample, Bounds(0, 1)) for sample in samples])
    assert np.mean((low <= 0.5) & (high >= 0.5)) >= 0.95


def test_the_legends_name_every_line_and_mark(groups):
    def named(*figures):
        return [text.get_text() for f in figures for key in f.legends for text in key.get_texts()]

    arm = named(six_panels(groups[0], "samples"))
    assert [text.split()[1] for text in arm[:2]] == ["red:", "blue:"]
    assert {"95% interval of the mean of 5 seeds", "tagged", "left the arena"} < set(arm)
    training, scoring = (figure := comparison(groups, "samples")).subfigs
    assert named(training)[:2] == ["_ours, clip=0.1", "alone"]
    assert [text.split()[0] for text in named(scoring)] == ["one", "mean,", "interquartile"]
    assert figure.axes[0].lines[0].get_ydata().tolist() == [0, 6]


def test_latex_has_the_numbers_and_escapes_text(groups, tmp_path):
    write_latex(groups, [], tmp_path)
    _, low, high = groups[0].iqm("red", "tags")
    assert rf"& $6.00$ $[{low:.2f}, {high:.2f}]$ \\" in (tmp_path / "summary.tex").read_text()
    assert escape(r"\x{a_b} 5%") == r"\textbackslash{}x\{a\_b\} 5\%"


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and Poppler"
)
def test_latex_compiles_within_the_page_and_prints_text_as_it_is(groups, tmp_path):
    write_latex(groups * 15, [Claim(HOSTILE, "*", "")], tmp_path)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\usepackage[T1]{fontenc}"
        r"\begin{document}\input{summary}\input{claims}\end{document}"
    )

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True, errors="replace")

    log = run("pdflatex", "-interaction=nonstopmode", "paper")
    assert "Overfull" not in log and "too large" not in log
    printed = run("pdftotext", "-raw", "paper.pdf", "-")
    assert HOSTILE.replace(" ", "") in "".join(printed.split())
