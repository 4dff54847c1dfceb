"""The batched environment: many matches, stepped together."""

from collections.abc import Iterable, Mapping

import numba
import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.limits import limit_command
from swarmtag_core.game.observation import Observation, rules_row
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.game.start import lineup_places
from swarmtag_sim.fault_model import Failsafes, FaultModel
from swarmtag_sim.physics import Physics, make_dynamics
from swarmtag_sim.physics.weather import Draw
from swarmtag_sim.referee import Referee
from swarmtag_sim.senses.navigation import NavigationErrors
from swarmtag_sim.senses.radio import Channel

_limit_command = numba.njit(cache=True)(limit_command)


class Arenas:
    """An arena stands still once its match is over, until `reset` starts another there.

    With `spread`, each vehicle's lag, thrust and own-state estimate stray as the scenario's
    `[spread]` says. An episode depends on `seed` and its own number, and on no other arena.
    With `coarse`, as in training, JSBSim runs at 25 Hz in place of 50.
    """

    def __init__(
        self,
        scenario: Scenario,
        count: int,
        physics: Physics,
        seed: int,
        spread: bool = False,
        coarse: bool = False,
    ) -> None:
        self.scenario = scenario
        self.seed = seed
        self.referee = Referee(scenario, count)
        self._dynamics = make_dynamics(
            physics, scenario, count * scenario.size, scenario.clock.period, scenario.teams, coarse
        )
        self._rules = {team: rules_row(scenario, team) for team in TEAMS}
        self._spread = spread
        self._faults = FaultModel(scenario, count) if scenario.faults else None
        self._observed: set[TeamName] = set()  # in this step
        self._failsafes = self._faults or Failsafes(scenario, count)
        self._errors = np.zeros((count, scenario.size, col.ATTITUDE.stop), np.float32)
        self._navigation = None
        if scenario.navigation:
            self._navigation = NavigationErrors(scenario.navigation, count * scenario.size)
        self._needs_draws = bool(scenario.navigation) or not scenario.wind.is_steady
        self._channels = {
            team: Channel(radio, scenario.clock, scenario.members(team), count)
            for team in scenario.sides
            if (radio := scenario.team(team).senses.radio)
        }

    @property
    def states(self) -> np.ndarray:
        """The truth, [arenas, vehicles, STATE_SIZE]. The next step overwrites it."""
        return self._dynamics.states.reshape(-1, self.scenario.size, col.STATE_SIZE)

    @property
    def failsafes(self) -> np.ndarray:
        """[arenas, vehicles]: how many each has had in its arena's present episode."""
        return self._failsafes.counts

    def global_state(self) -> np.ndarray:
        """[arenas, vehicles, OWN_SIZE]: what each vehicle knows of itself, free of error."""
        state = np.empty((*self.referee.held.shape, col.OWN_SIZE), np.float32)
        state[..., : col.STATE_SIZE] = self.states
        state[..., col.HELD] = self.referee.held * self.scenario.clock.period
        state[..., col.TIME_LEFT] = self.referee.time_left[:, None]
        return state

    def reset(
        self, arenas: Iterable[int], episodes: Iterable[int], lineup: Scenario | None = None
    ) -> None:
        """`lineup` is the scenario with smaller teams. The other vehicles sit the match out."""
        self._observed.clear()
        lineup = lineup or self.scenario
        size, spread = lineup.size, lineup.spread
        present = lineup_places(self.scenario, lineup)
        for arena, episode in zip(arenas, episodes, strict=False):
            vehicles = arena * self.scenario.size + present
            starts = self.referee.reset(arena, self.seed, episode, lineup)[present]
            self._failsafes.reset(arena, self.seed, episode)
            for channel in self._channels.values():
                channel.reset(arena, self.seed, episode)
            draws = [Draw(self.seed, episode, i) for i in range(size * self._needs_draws)]
            if self._navigation:
                self._navigation.draw(vehicles, draws)
            if not self._spread:
                self._dynamics.place(vehicles, starts, draws=draws)
                continue
            rng = np.random.default_rng([self.seed, episode, 1])
            thrust = 1 + rng.uniform(-spread.thrust_error, spread.thrust_error, size)
            lag = rng.uniform(*spread.rate_lag, size)
            self._dynamics.place(vehicles, starts, lag, thrust, draws)
            # An estimator's error drifts slowly, so one draw stands for a whole episode.
            noise = (spread.position_noise, spread.velocity_noise, spread.angle_noise)
            self._errors[arena, present] = rng.normal(
                0, np.repeat(noise, 3), (size, col.ATTITUDE.stop)
            )

    def observe(self, team: TeamName) -> Observation:
        """A row for each of the team's vehicles in play, in the order of `playing(team)`."""
        observation = self.referee.sense(self.states, team)
        if channel := self._channels.get(team):
            observation.extras["messages"][:] = channel.heard(
                self.playing(team), self.referee.steps
            )
        if self._spread:
            errors = self._errors[:, self.scenario.members(team)]
            observation.own[:, : col.ATTITUDE.stop] += errors[self.playing(team)]
        if self._navigation:
            arenas, members = np.nonzero(self.playing(team))
            vehicles = arenas * self.scenario.size + self.scenario.members(team).start + members
            seconds = self.referee.steps[arenas] * self.scenario.clock.period
            observation.own[:, : col.STATE_SIZE] += self._navigation.estimate(seconds, vehicles)
        if self._faults:
            self._observed.add(team)
            return self._faults.observe(observation, team, self.playing(team), self.referee.steps)
        return observation

    def playing(self, team: TeamName) -> np.ndarray:
        """[arenas, team size]: which of the team's vehicles have a decision to make."""
        return self.referee.in_play[:, self.scenario.members(team)]

    def send(
        self, team: TeamName, messages: np.ndarray, rows: np.ndarray | slice = np.s_[:]
    ) -> None:
        """Before `step`: put a message on the team radio for each row of `observe`, or for `rows`.

        Where the scenario has no radio, nobody hears it.
        """
        if (channel := self._channels.get(team)) and messages.size:
            arenas, members = (each[rows] for each in np.nonzero(self.playing(team)))
            if messages.shape != (shape := (len(arenas), channel.radio.size)):
                raise ValueError(f"{team}'s messages have the shape {messages.shape}, not {shape}")
            channel.post(arenas, members, messages)

    def step(self, commands: Mapping[TeamName, np.ndarray]) -> np.ndarray:
        """Fly one decision step, given a command for each row that `observe` gave for each side.

        A command that is not finite sets off a failsafe, as it does in an agent. Returns the reward
        terms, [arenas, vehicles, terms], in the order of `referee.terms`.
        """
        in_play = self.referee.in_play
        before = self.states.copy()
        limited = np.zeros((*in_play.shape, col.COMMAND_SIZE))
        unfit = np.zeros_like(in_play)
        for team in self.scenario.sides:
            if self._faults and team not in self._observed:
                self.observe(team)  # a delayed link delivers it later
            members = self.scenario.members(team)
            arenas, vehicles = np.nonzero(in_play[:, members])
            if commands[team].shape != (len(arenas), col.COMMAND_SIZE):
                raise ValueError(
                    f"{len(arenas)} {team} vehicles are in play, but their commands have the shape "
                    f"{commands[team].shape}"
                )
            _limit_all(
                commands[team], arenas, vehicles + members.start, before, self._rules[team],
                self.scenario.clock.period, limited, unfit,
            )  # fmt: skip
        self._observed.clear()
        for channel in self._channels.values():
            silent = unfit | self._failsafes.undecided(self.referee.steps)
            channel.transmit(before, in_play, silent, self.referee.steps)
        limited = self._failsafes.obey(limited, unfit, before, self.referee)
        if self._faults:
            self._dynamics.blow(self._faults.wind(self.referee.steps))
        self._dynamics.advance(limited.reshape(-1, col.COMMAND_SIZE), in_play.ravel())
        return self.referee.judge(before, self.states)


@numba.njit(cache=True)
def _limit_all(
    commands: np.ndarray,
    arenas: np.ndarray,
    vehicles: np.ndarray,
    states: np.ndarray,
    rules: np.ndarray,
    period: float,
    limited: np.ndarray,
    unfit: np.ndarray,
) -> None:
    for row, (a, i) in enumerate(zip(arenas, vehicles)):  # noqa: B905 (Numba has no `strict`)
        unfit[a, i] = not np.isfinite(sum(commands[row]))
        roll, pitch = states[a, i, col.ROLL], states[a, i, col.PITCH]
        command = _limit_command(
            commands[row], roll, pitch, rules, period, states[a, i, col.YAW_RATE]
        )
        for axis, value in enumerate(command):
            limited[a, i, axis] = value
