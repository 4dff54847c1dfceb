import math

import numpy as np
import pytest

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.limits import HOVER
from swarmtag_core.game.scenario import TEAMS, load_scenario
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.senses.sensing import Sensors


def marker(north, kind=0, team=col.NOBODY, present=col.IN_SIGHT):
    return [north, 0, -50, 5, kind, team, 0.5, present]


def sensed_markers(paper, markers, slots, team="red", **tables):
    scenario = paper.changed(red={"size": 1}, blue={"size": 1}, senses={"markers": slots}).changed(
        **tables
    )
    states = np.zeros((1, 2, col.STATE_SIZE))
    states[..., col.DOWN] = -50
    observation = Sensors(scenario, team, 1).sense(
        states, np.ones((1, 2), bool), np.zeros(1, np.int32), np.zeros((1, 2)), np.zeros(1),
        np.array([markers], float),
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


def test_only_markers_in_sight_are_hidden_by_the_view_and_by_pillars(paper):
    markers = [marker(-20), marker(30), marker(90), marker(-90, present=col.EVERYWHERE)]
    tables = {"senses": {"field_of_view": 2}, "pillars": [{"north": 60, "east": 0, "radius": 5}]}
    assert sensed_markers(paper, markers, 4, **tables)[:, col.NORTH].tolist() == [-90, 30, 0, 0]


def fly(scenario, steps, episodes=(0,), seed=1, turn=0.2):
    """Red's observation in each step of a climbing turn."""
    arenas, seen = Arenas(scenario, len(episodes), "equations", seed), []
    arenas.reset(range(len(episodes)), episodes)
    for _ in range(steps):
        seen.append(arenas.observe("red"))
        command = np.add(HOVER, (0, -0.02, turn, 0.02))
        arenas.step({team: np.tile(command, (arenas.playing(team).sum(), 1)) for team in TEAMS})
    return seen


def test_contacts_are_the_nearest_of_those_in_view_with_no_pillar_between(paper):
    rng = np.random.default_rng(0)
    pillars = [{"north": n, "east": e, "radius": 15} for n, e in rng.uniform(-90, 90, (6, 2))]
    scenario = paper.changed(pillars=pillars, senses={"field_of_view": 4.0, "range": 150})
    states = rng.uniform(-100, 100, (3, scenario.size, col.STATE_SIZE))
    in_play, steps = np.ones(states.shape[:2], bool), np.zeros(3, np.int32)
    _, contacts, mask, _ = observation = Sensors(scenario, "red", 3).sense(
        states, in_play, steps, in_play * 0.0, steps * 0.0, np.empty((3, 0, col.MARKER_SIZE))
    )

    def gap(place, pillar):
        return np.hypot(place[..., 0] - pillar["north"], place[..., 1] - pillar["east"]) - 15

    def sees(own, other):
        line = np.linspace(own[:2], other[:2], 2000)
        bearing = math.atan2(other[1] - own[1], other[0] - own[0]) - own[col.YAW]
        in_view = (
            abs(math.remainder(bearing, math.tau)) <= 2 and math.dist(own[:3], other[:3]) <= 150
        )
        return in_view and all(gap(line, pillar).min() > 0 for pillar in pillars)

    for row, (arena, vehicle) in enumerate(np.ndindex(3, 8)):
        own = states[arena, vehicle]
        seen = [other for other in states[arena, 8:] if sees(own, other)]
        nearest = sorted(seen, key=lambda other: math.dist(own[:3], other[:3]))[:4]
        assert contacts[row, :4, 0][mask[row, :4] > 0] == pytest.approx([o[0] for o in nearest])
        mapped = sorted(pillars, key=lambda pillar: gap(own, pillar))[:3]
        expected = [[*pillar.values(), 1] for pillar in mapped]
        np.testing.assert_allclose(observation.extras["pillars"][row], expected, rtol=1e-6)
    assert 0.2 < mask[:, :4].mean() < 0.9


def test_delayed_contacts_are_those_of_an_earlier_step(paper):
    fresh = fly(paper.changed(senses={"field_of_view": 3}), 12)
    late = fly(paper.changed(senses={"field_of_view": 3, "delay": 0.5}), 12)
    for step, observation in enumerate(late):
        assert np.array_equal(observation.contacts, fresh[max(step - 3, 0)].contacts)
        assert np.array_equal(observation.own, fresh[step].own)
    assert not np.array_equal(fresh[0].contacts, fresh[1].contacts)


def test_noise_and_misses_have_the_size_asked_for(paper):
    whole = paper.changed(senses={"range": 1000, "opponents": 16, "mates": 7})
    noises = {"position_noise": 2.0, "velocity_noise": 0.5, "heading_noise": 0.1}
    truth, noisy, missing = (
        np.array([each.contacts for each in fly(whole.changed(senses=senses), 30)])
        for senses in ({}, noises, {"miss": 0.3})
    )
    errors = noisy - truth
    errors[..., col.HEADING] = (errors[..., col.HEADING] + math.pi) % math.tau - math.pi
    assert errors.std((0, 1, 2)) == pytest.approx([2, 2, 2, 0.5, 0.5, 0.5, 0.1, 0], rel=0.05)
    for axis in range(4):  # steps, vehicles, slots and columns have draws of their own
        places = np.moveaxis(errors[..., col.POSITION], axis, 0)
        assert abs(np.corrcoef(places[:-1].ravel(), places[1:].ravel())[0, 1]) < 0.04
    assert missing.any(3).mean() == pytest.approx(0.7, abs=0.02)


def test_an_episodes_errors_depend_on_its_seed_and_number_alone(paper):
    scenario = paper.changed(senses={"position_noise": 1, "miss": 0.2, "delay": 0.2})
    alone, batched = fly(scenario, 4, [5]), fly(scenario, 4, [9, 5])
    assert all(
        np.array_equal(a.contacts, b.contacts[8:]) for a, b in zip(alone, batched, strict=True)
    )
    misses = paper.changed(senses={"miss": 0.5, "range": 1000, "opponents": 16})
    masks = [fly(misses, 1, [episode], seed)[0].mask for episode, seed in ((5, 1), (6, 1), (5, 2))]
    assert len({mask.tobytes() for mask in masks}) == 3


def test_fields_at_their_defaults_leave_the_digest_alone(paper):
    plain = {"field_of_view": math.tau, "position_noise": 0, "delay": 0.0, "miss": 0.0}
    assert paper.changed(senses=plain, pillars=[]).digest() == paper.digest()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[senses]\nfield_of_view = 120", "must be in radians"),
        ("[senses]\nfov = 2", "senses.field_of_view"),
        ("[radio]\nsize = 4", "Did you mean 'senses.radio'"),
        ("[senses]\nmiss = 10", "at most 1"),
        ("[pillars]\nnorth = 0\neast = 0\nradius = 5", r"write \[\[pillars\]\]"),
        ("[[pillars]]\nnorth = 0\neast = 300\nradius = 5", r"pillars\[0\] lies outside"),
        ("[[pillars]]\nnorth = 0\neast = 0\nradius = 200", "fills the arena"),
        ("[[pillars]]\nnorth = 0\neast = 0\nradius = -1", r"pillars\[0\].radius is -1"),
    ],
)
def test_a_mistake_in_the_senses_is_named(tmp_path, text, words):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=words):
        load_scenario(tmp_path / "s.toml")
