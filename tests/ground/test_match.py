import pytest

from swarmtag_core.errors import InputError, RunError
from swarmtag_ground.control.actions import Control
from swarmtag_ground.control.crashes import Crash
from swarmtag_ground.control.match import PATIENCE, RECALL, SETTLING, Match
from swarmtag_ground.control.status import span
from swarmtag_ground.control.summary import summarise_match
from swarmtag_ground.control.vehicle_monitor import SILENCE, Heartbeat


class Table:
    """A match, with the simulator and the agents played by the test."""

    def __init__(self, made, progress=None, time=0.0, **choices):
        self.made, self.time, self.truth = made, time, {}
        self.match = Match(made.plan(**choices), progress)

    def step(self, phase, seconds=0.2, only=(1, 2, 3), **changes):
        """Every agent reports the phase. Returns the match's."""
        match = self.match
        self.time += seconds
        match.hear_simulator(match.on_run_clock(self.made.snapshot(self.time, **self.truth)))
        for vehicle, orders in match.orders(match.monitor.instances).items():
            if vehicle in only:
                obeyed = {"episode": orders.direction.episode, "policy": orders.policy} | changes
                report = self.made.report(vehicle, self.time, phase, **obeyed)
                match.monitor.hear(vehicle, match.on_run_clock(report))
        match.step()
        return match.progress.phase

    def play(self):
        if self.match.progress.phase == "preflight":
            assert self.step("ready") == "staging"
        assert self.step("at start") == "play"
        self.truth = {"episode": self.match.progress.episode, "over": False}
        assert self.step("playing") == "play"
        return self

    def finish(self, tags=0):
        self.truth |= {"over": True, "results": {self.truth["episode"]: self.made.score(1, tags)}}
        return self.step("holding")

    def control(self, action, **details):
        return self.match.control(Control(action, **details))

    def alerts(self):
        return [str(alert) for alert in self.match.status().alerts]


def test_a_run_goes_through_its_phases_and_keeps_every_result(made):
    table = Table(made, episodes=2)
    assert table.step("ready", only=(1, 2)) == "preflight"
    assert not table.match.direction().hurry
    assert table.step("ready") == "staging"
    assert table.match.direction().hurry
    assert table.step("going to start") == "staging"
    assert table.play().finish(tags=2) == "staging"
    assert (table.match.direction().episode, table.match.direction().scored) == (1, 1)
    assert table.step("at start", episode=0) == "staging"
    assert table.play().finish() == "landing"
    assert table.step("landing") == "landing"
    assert table.step("ready") == "done"
    assert [row["red_tags"] for row in summarise_match(table.match)["rows"]] == [2, 0]


def test_orders_give_each_vehicle_its_team_policy_seat_and_start(made):
    orders = Table(made, seed=7).match.orders(range(255))
    told = [(o.team, o.policy[0], o.index, o.seed) for o in orders.values()]
    assert told == [("red", "c", 0, 7), ("blue", "b", 1, 7), ("blue", "b", 2, 7)]
    assert len({o.start for o in orders.values()}) == 3


def test_with_an_operator_it_waits_unhurried_before_and_after_a_match(made):
    table = Table(made, start_at_once=False)
    assert table.step("ready", seconds=1) == table.step("ready", seconds=1e4) == "preflight"
    assert not table.match.direction().hurry
    table.control("start")
    assert table.play().finish() == "landing"
    assert table.step("ready") == table.step("ready") == "preflight"
    assert (table.match.direction().episode, table.match.direction().hurry) == (1, False)
    table.control("end")
    assert table.step("ready") == "done"


def test_a_hold_stops_staging_and_its_patience(made):
    table = Table(made)
    table.step("ready")
    table.control("hold")
    assert table.step("at start", seconds=2 * PATIENCE["staging"]) == "staging"
    assert table.match.direction().paused and not table.match.direction().hurry
    table.control("resume")
    assert table.step("going to start") == "staging"
    assert table.step("at start") == "play"


def test_a_receipt_fills_as_vehicles_obey_and_says_why_the_rest_have_not(made):
    table = Table(made).play()
    assert table.control("hold").confirmed == []
    table.step("holding", only=(1, 3))
    receipt = table.match.receipt
    assert (receipt.confirmed, receipt.waiting) == ([1, 3], {2: "it is still playing"})


def test_a_rematch_calls_the_episode_off_and_the_result_names_who_flew(made):
    table = Table(made, start_at_once=False)
    table.control("start")
    table.play().control("rematch")
    assert (table.match.direction().phase, table.match.direction().episode) == ("staging", 1)
    table.play().finish()
    table.control("policy", team="blue", policy="chaser")
    table.control("rematch")
    assert table.step("at start", policy="b" * 64) == "staging"
    table.play().finish()
    summary = summarise_match(table.match)
    flown = [(row["episode"], row["blue_policy"]) for row in summary["rows"]]
    assert flown == [(1, "hover"), (2, "chaser")]
    assert (summary["blue"]["policy"], summary["blue"]["policy_sha256"]) == ("hover, chaser", None)
    assert summary["red"]["policy_sha256"] == "c" * 64


def test_landing_calls_the_episode_off_and_leaves_the_run_to_the_operator(made):
    table = Table(made, episodes=5).play()
    table.control("land")
    table.truth |= {"over": True, "score": made.score(7, tags=1)}
    assert table.step("ready") == table.step("ready", seconds=1e4) == "preflight"
    summary = summarise_match(table.match)
    assert (summary["episodes"], summary["rows"], summary["red"]["wins"]) == (0, [], None)
    (row,) = summary["called_off"]
    assert (row["episode"], row["seconds"], row["red_tags"], row["winner"]) == (0, 7, 1, None)
    table.control("rematch")
    assert table.play().finish() == "landing"
    assert table.step("ready") == "done"  # by itself again
    assert [row["episode"] for row in summarise_match(table.match)["rows"]] == [1]


@pytest.mark.parametrize("action", ["rematch", "start", "land", "restore"])
def test_nothing_takes_an_end_back(made, action):
    table = Table(made).play()
    table.control("withdraw", vehicle=2)
    table.control("end")
    with pytest.raises(InputError, match="once the run has been ended"):
        table.control(action, vehicle=2)
    assert table.step("ready") == "done"


def test_a_policy_that_is_picked_in_the_landing_is_not_the_finished_episodes(made):
    table = Table(made).play()
    assert table.finish(tags=2) == "landing"
    table.control("policy", team="red", policy="hover")
    table.step("landing")
    (episode,) = table.match.log.episodes
    assert (episode.state, episode.winner, episode.entries["red"].name) == (
        "finished",
        "red",
        "chaser",
    )


@pytest.mark.parametrize("remedy", ["restart", "withdraw"])
def test_under_an_operator_a_rematch_waits_for_a_dead_agents_remedy(made, remedy):
    table = Table(made, start_at_once=False)
    table.control("start")
    table.play().match.hear_crash(Crash("agent 2", "It was killed.", 2))
    table.control("rematch")
    assert table.step("at start", SILENCE + 1, only=(1, 3)) == "staging"
    with pytest.raises(InputError, match=r"'agent 3' has not died\. These have: agent 2"):
        table.control("restart", vehicle=3)
    table.control(remedy, vehicle=2)
    if remedy == "restart":
        assert table.step("at start", only=(1, 3)) == "staging"
        assert not table.match.direction().hurry
    assert table.step("at start") == "play"
    assert table.match.receipt.control.action == remedy
    assert len(table.match.status().crashes) == (remedy == "withdraw")


def test_a_restarted_simulator_carries_on_the_runs_clock_episodes_and_totals(made):
    table = Table(made, start_at_once=False, episodes=2)
    table.control("start")
    table.play().finish(tags=2)
    table.play().truth |= {"missed": [1, 0, 2], "failsafes": [0, 1, 0]}
    table.step("playing")
    match, died_at = table.match, table.time
    match.hear_crash(Crash("simulator", "It was killed."))
    assert match.status().actions == ["restart", "end"]
    table.control("restart")
    table.time, table.truth = -0.2, {}
    assert table.step("ready") == "preflight"
    assert (match.time, match.direction().seen) == pytest.approx((died_at + 0.2, 0))
    table.control("rematch")
    table.play().truth |= {"missed": [4, 0, 0], "failsafes": [0, 1, 0]}
    table.finish(tags=1)
    picked_up = Table(made, match.progress, table.time, start_at_once=False)
    picked_up.truth = table.truth
    picked_up.step("landing")
    for summary in map(summarise_match, (match, picked_up.match)):
        assert [(row["episode"], row["red_tags"]) for row in summary["rows"]] == [(0, 2), (2, 1)]
        assert [row["episode"] for row in summary["called_off"]] == [1]
        assert (summary["missed_decisions"], summary["failsafes"]) == (7, 2)


def test_a_run_ends_without_its_simulator_and_breaks_if_that_never_flew(made):
    table = Table(made, start_at_once=False)
    with pytest.raises(RunError, match="It was killed"):
        Table(made).match.hear_crash(Crash("simulator", "It was killed."))
    table.step("ready")
    table.match.hear_crash(Crash("simulator", "It was killed."))
    table.control("end")
    table.match.step()
    assert table.match.progress.phase == "done"


@pytest.mark.parametrize(
    ("control", "message"),
    [
        ({"action": "start"}, "not possible in the staging phase"),
        ({"action": "resume"}, "These are: check, policy, hold"),
        ({"action": "withdraw", "vehicle": 9}, "no vehicle 9"),
        ({"action": "policy", "team": "red", "policy": "hovr"}, "Did you mean 'hover'"),
        ({"action": "policy"}, "Name a team"),
    ],
)
def test_a_senseless_control_changes_nothing(made, control, message):
    table = Table(made)
    table.step("ready")
    before = table.match.progress
    with pytest.raises(InputError, match=message):
        table.control(**control)
    assert (table.match.progress, table.match.receipt) == (before, None)


def test_a_failed_check_breaks_a_run_that_has_no_operator(made):
    with pytest.raises(RunError, match=r"failed\.\n  Vehicles 1-3: no such parameter"):
        Table(made).step("failed", problem="no such parameter")
    with pytest.raises(RunError, match="Vehicle 1: it has the model bbbbbbbbbbbb, not chaser"):
        Table(made).step("ready", policy="b" * 64)
    table = Table(made)
    table.step("ready", only=(1, 3))
    with pytest.raises(RunError, match="Vehicle 2: no word from its agent"):
        table.step("ready", seconds=PATIENCE["preflight"] + 1, only=(1, 3))


def test_an_operator_may_take_a_failed_vehicle_out_and_fly_on(made):
    table = Table(made, start_at_once=False)
    table.control("start")
    table.step("failed", only=(2,), problem="no such parameter")
    assert table.step("ready", only=(1, 3)) == "preflight"
    assert table.alerts() == ["Vehicle 2: no such parameter"]
    assert not table.match.direction().hurry
    table.control("withdraw", vehicle=2)
    assert table.step("ready", only=(1, 3)) == "staging"
    assert table.step("at start", only=(1, 3)) == "play"
    assert table.match.direction().withdrawn == {2}


def test_starting_agents_raise_no_alert_until_they_are_overdue(made):
    table = Table(made)
    table.step("connecting", only=(1,), problem="no heartbeat")
    assert table.alerts() == []
    table.step("connecting", SETTLING + 1, only=(1,), problem="no heartbeat")
    assert table.alerts() == ["Vehicle 1: no heartbeat", "Vehicles 2, 3: no word from its agent"]


def test_the_operator_link_stands_in_for_a_dead_agent(made):
    table = Table(made).play()
    match = table.match
    assert match.wanted_modes() == {}
    table.step("playing", SILENCE + 1, only=(1, 3))
    assert (match.wanted_modes(), table.alerts()) == (
        {2: None},
        ["Vehicle 2: no word from its agent"],
    )
    table.control("hold")
    assert match.wanted_modes() == {2: "hold"}
    table.control("end")
    match.monitor.heartbeats = {2: Heartbeat(True, "hold")}
    assert table.step("ready", only=(1, 3)) == "landing"
    assert (match.wanted_modes(), match.direction().hurry) == ({2: "land"}, False)
    match.monitor.heartbeats = {2: Heartbeat(True, "land")}
    assert table.step("ready", only=(1, 3)) == "landing"
    assert (match.receipt.confirmed, match.direction().hurry) == ([1, 2, 3], True)
    match.monitor.heartbeats = {2: Heartbeat(False, "land")}
    assert table.step("ready", only=(1, 3)) == "done"


def test_a_new_station_keeps_a_hold_and_asks_for_every_result_again(made):
    old = Table(made, episodes=3)
    old.play().finish()
    old.play().control("hold")
    new = Table(made, old.match.progress, old.time, episodes=3)
    new.truth = old.truth
    assert new.step("holding") == "play"
    direction = new.match.direction()
    assert (direction.paused, direction.episode, direction.scored) == (True, 1, 0)


def test_a_new_station_with_no_notes_follows_the_simulator_and_waits_for_the_agents(made):
    table = Table(made, time=500.0, episodes=3)
    table.truth = {"episode": 1, "over": True}
    assert table.step("", only=()) == table.step("", only=()) == "staging"
    assert (table.match.status().episode, table.match.status().episodes) == (2, 3)


def test_a_new_station_does_not_end_before_it_can_have_had_the_results_again(made):
    old = Table(made)
    old.play().finish()
    assert old.step("ready") == "done"
    new = Table(made, old.match.progress, old.time)
    new.truth = old.truth | {"results": {}}  # the simulator takes them to be known
    assert (new.step("ready"), new.match.direction().scored) == ("landing", 0)
    new.truth = old.truth
    assert new.step("ready", RECALL + 1) == "done"
    assert summarise_match(new.match)["episodes"] == 1


def test_a_simulator_of_another_match_is_refused(made):
    with pytest.raises(InputError, match="another match"):
        Table(made, seed=1).step("ready")


def test_ids_are_shortened():
    assert span([1, 2, 3, 4, 7, 8, 10]) == "1-4, 7, 8, 10"
