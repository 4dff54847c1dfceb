"""The referee of a live match: one arena, run as the ground station directs."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.frames import Fix, to_fix
from swarmtag_core.game.fault_schedule import draw_schedule
from swarmtag_core.game.results import Score
from swarmtag_core.game.scenario import TEAMS
from swarmtag_core.live.messages import NO_EPISODE, Direction, Role, Tick, pack_array
from swarmtag_core.live.plan import Plan
from swarmtag_sim.live.radio_coverage import RadioCoverage
from swarmtag_sim.referee import Referee


class Game:
    def __init__(self, plan: Plan, origin: Fix) -> None:
        self.referee = Referee(plan.scenario, 1)
        self.radio = RadioCoverage(plan)
        self.episode = NO_EPISODE
        self._results: dict[int, Score] = {}
        self._scored = 0
        self._plan, self._origin = plan, origin
        self._paused = False
        self._winds: np.ndarray | None = None  # [vehicles, steps, 2]

    @property
    def over(self) -> bool:
        return bool(self.referee.over[0])

    @property
    def running(self) -> bool:
        return not (self.over or self._paused)

    @property
    def results(self) -> dict[int, Score]:
        """Those that the ground station lacks."""
        unscored = range(self._scored, self.episode + 1)
        return {episode: self._results[episode] for episode in unscored if episode in self._results}

    def wind(self) -> np.ndarray | None:
        """[vehicles, 2] for the next step, north and east, or None if it never changes."""
        if self._winds is None:
            return None
        steady = (self._plan.scenario.wind.north, self._plan.scenario.wind.east)
        if not self.running:
            return np.tile(steady, (len(self._winds), 1))
        return self._winds[:, self.referee.steps[0]]

    def warm_up(self, states: np.ndarray) -> None:
        """Compile the rules now, as that would stall the first step of play."""
        rehearsal = Referee(self._plan.scenario, 1)
        starts = rehearsal.reset(0, self._plan.seed)[None]
        rehearsal.judge(starts, starts)
        self._sense(states)
        self.radio.links(states, rehearsal)

    def follow(self, direction: Direction) -> np.ndarray | None:
        """Returns the start of the episode that begins now, if one does."""
        starts = None
        if direction.phase == "play" and direction.episode > self.episode:
            self.episode = direction.episode
            starts = self.referee.reset(0, self._plan.seed, self.episode)
            self.radio.reset(self.episode)
            if (scenario := self._plan.scenario).faults.wind:
                draw = partial(draw_schedule, scenario, self._plan.seed, self.episode)
                self._winds = np.array([draw(index).wind for index in range(scenario.size)])
        elif direction.phase != "play":
            self.referee.over[0] = True  # an episode that is called off has no result
        self._paused, self._scored = direction.paused, direction.scored
        if direction.withdrawn and not self.over:
            play_statuses = self.referee.play_status[0]
            withdrawn = np.array(
                [instance.vehicle in direction.withdrawn for instance in self._plan.instances]
            )
            play_statuses[withdrawn & (play_statuses == col.IN_PLAY)] = col.WITHDRAWN
        return starts

    def judge(self, before: np.ndarray, after: np.ndarray) -> None:
        if self.running:
            self.referee.judge(before[None], after[None])
            if self.over:
                self._results[self.episode] = self.referee.score(0)

    def ticks(
        self, time: float, states: np.ndarray, gps: np.ndarray, last_frames: Iterable[int | None]
    ) -> Iterator[Tick]:
        """For each instance, all that its agent may know."""
        sensed = self._sense(states) if self.running else {}
        links = self.radio.links(states, self.referee) if self.running else {}
        step = int(self.referee.steps[0]) if self.running else None
        play_statuses, positions = self.referee.play_status[0].tolist(), gps.tolist()
        for index, last_frame in enumerate(last_frames):
            role: Role = "in play" if index in sensed else "waiting"
            held, time_left, contacts, extras = sensed.get(index, (0.0, 0.0, b"", {}))
            yield Tick(
                time,
                self._plan.lockstep,
                self.episode,
                role if play_statuses[index] == col.IN_PLAY else "out",
                self._origin,
                to_fix(self._origin, *positions[index]),
                held,
                time_left,
                contacts,
                last_frame if self._plan.lockstep else None,
                step,
                extras,
                links.get(self._plan.instances[index].vehicle),
            )

    def _sense(self, states: np.ndarray) -> dict[int, tuple[float, float, bytes, dict[str, bytes]]]:
        playing = iter(np.flatnonzero(self.referee.in_play[0]).tolist())
        sensed = {}
        for team in TEAMS:
            own, contacts, mask, _ = observation = self.referee.sense(states[None], team)
            clocks = own[:, [col.HELD, col.TIME_LEFT]].tolist()
            for row, ((held, time_left), filled) in enumerate(zip(clocks, mask > 0, strict=True)):
                extras = {name: pack_array(each[row]) for name, each in observation.extras.items()}
                sensed[next(playing)] = (held, time_left, pack_array(contacts[row][filled]), extras)
        return sensed
