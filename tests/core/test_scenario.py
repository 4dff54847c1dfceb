import pickle

import msgspec
import numpy as np
import pytest

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import load_scenario
from swarmtag_core.game.start import start_states
from swarmtag_core.storage.settings import read_assignments


@pytest.fixture
def load(tmp_path):
    def write_and_load(content):
        path = tmp_path / "mon scénario.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_scenario(path)

    return write_and_load


def test_a_file_names_only_what_differs(load, paper):
    scenario = load("[arena]\nradius = 300")
    assert scenario.arena.radius == 300
    assert scenario.changed(arena={"radius": 200}) == paper


def test_a_teams_own_table_wins_over_the_shared_one(load):
    scenario = load("[tag]\nrange = 30\nhold = 2\n[red.tag]\nrange = 50")
    assert (scenario.red.tag.range, scenario.blue.tag.range) == (50, 30)
    assert (scenario.red.tag.hold, scenario.blue.tag.hold) == (2, 2)


def test_a_printed_scenario_reads_back_the_same(load):
    large = load_scenario("large")
    assert (large.red.size, large.blue.size) == (80, 160)
    assert load(msgspec.toml.encode(large)) == large


def test_a_file_as_windows_saves_it_has_the_same_digest(load):
    clean = load("[red]\nsize = 4\n[arena]\nradius = 250.0\n")
    saved = load(b"\xef\xbb\xbf[red]\r\nsize = 4.0\r\n[arena]\r\nradius = 250\r\n")
    assert saved.digest() == clean.digest() != load_scenario().digest()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[arena]\nradious = 1", "unknown field 'arena.radious'. Did you mean 'radius'"),
        ("[tags]\nrange = 1", "unknown field 'tags'. Did you mean 'tag'"),
        ("[tag]\nrange = -1", "tag.range is -1, but must be above 0 and at most 10000"),
        ("[wind]\nnorth = nan", "wind.north is nan, but must be at least -30"),
        ("[airframe]\ninertia = [1, inf, 1]", r"airframe.inertia\[1\] is inf"),
        ("[arena]\nfloor = 200", r"arena: floor \(200\) must be below ceiling \(105\)"),
        ("[arena]\nceiling = 60", "start.low and start.high must lie between"),
        ("[airframe]\nmass = 3", "max_thrust is 1.5 x weight, but the rotors give 1.22"),
        ("[red]\nsize = 2.5", "red.size: Expected `int`"),
        ("[red]\nsize = 100000", "red.size is 100000, but must be at least 0 and at most 500"),
        ("red = 8", "red: Expected `object`"),
        ("[faults.link]\nloss = 1", r"write \[\[faults.link\]\]"),
        ("[[faults.kill]]\nvehicles = 3", r"write \[3\]"),
        ("[arena]\nradius = '300'", "must be a number, with no quotes"),
        ("[[faults.kill]]\nteam = 'blue'\nvehicles = [1]", "blue's vehicles are 9 to 24"),
        ("[[faults.kill]]\nstart = 90", "below clock.duration"),
        ("format = 2", "newer than this swarmtag reads"),
        ("[arena", "not valid TOML"),
        ("[red]".encode("utf-16"), "Save it as UTF-8"),
        pytest.param("#" * 1_000_001, "1,000,000 bytes at most", id="huge"),
    ],
)
def test_a_mistake_is_named(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_names_and_team_sizes_are_checked():
    assert load_scenario("Paper", "32V32").size == 64
    with pytest.raises(InputError, match="33 blue vehicles start up to 209 m"):
        load_scenario("paper", "1v33")
    with pytest.raises(InputError, match="such as 8v16"):
        load_scenario("paper", "8")
    with pytest.raises(InputError, match="Did you mean 'large'"):
        load_scenario("lrage")


def test_assignments_nest_and_take_bare_words():
    table = read_assignments(["reward.tag=2", "reward.win = 0.5", "head=tilt"])
    assert table == {"reward": {"tag": 2, "win": 0.5}, "head": "tilt"}


def test_teams_start_in_rows_that_face_each_other(paper):
    exact = paper.changed(start={"position_jitter": 0, "heading_jitter": 0})
    states = start_states(exact, seed=3, episode=1)
    yaw = states[0, col.YAW]
    ahead = states[:, col.NORTH] * np.cos(yaw) + states[:, col.EAST] * np.sin(yaw)
    right = states[:, col.EAST] * np.cos(yaw) - states[:, col.NORTH] * np.sin(yaw)
    np.testing.assert_allclose(ahead, [-110] * 8 + [110] * 8 + [130] * 8)
    np.testing.assert_allclose(right[:8], np.arange(-70, 71, 20))
    np.testing.assert_allclose(np.cos(states[8:, col.YAW] - yaw), -1)
    assert ((states[:, col.DOWN] <= -45) & (states[:, col.DOWN] >= -75)).all()


def test_a_start_depends_on_its_seed_and_episode_alone(paper):
    first = start_states(paper, 1, 2)
    assert (first == start_states(paper, 1, 2)).all()
    assert not np.allclose(first, start_states(paper, 2, 1))


def test_a_team_has_its_own_airframe_over_the_shared_one(load, paper):
    scenario = load("[airframe]\ndrag = 0.1\nmass = 1.5\n[blue.airframe]\nmass = 2")
    red, blue = map(scenario.airframe_of, ("red", "blue"))
    assert (red.mass, red.drag, blue.mass, blue.drag) == (1.5, 0.1, 2, 0.1)
    assert load(str(scenario)) == scenario == scenario.changed()
    later = scenario.changed(airframe={"arm": 0.3}, blue={"airframe": {"drag": 0.2}})
    assert (later.blue.airframe.mass, later.blue.airframe.arm, later.airframe.drag) == (2, 0.3, 0.1)
    view = scenario.for_team("blue")
    assert (view.airframe, view.airframe_of("red"), view.airframe_of("blue")) == (blue, red, blue)
    with pytest.raises(InputError, match=r"blue\.limits\.max_thrust.*blue\.airframe\.rotor_thrust"):
        paper.changed(blue={"airframe": {"mass": 3}})
    with pytest.raises(InputError, match=r"red\.airframe: Expected"):
        load("[red]\nairframe = 3")


def test_a_scenario_is_pickled_without_a_search_through_other_modules(paper):
    pickled = pickle.dumps(paper)
    assert b"UNSET" not in pickled and pickle.loads(pickled) == paper
