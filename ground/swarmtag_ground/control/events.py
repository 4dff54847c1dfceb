"""Turns changes of state into the events of the feed."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal

import msgspec

from swarmtag_core import columns as col
from swarmtag_core.game.declaration import SURVIVAL, Declaration, in_words
from swarmtag_core.game.scenario import TEAMS, TeamName
from swarmtag_core.live.messages import Snapshot
from swarmtag_ground.control.status import Alert, Status, span

PHASES = {
    "preflight": "On the ground",
    "staging": "Flying to the start",
    "landing": "Landing",
    "done": "The run is over",
}
NEWS = ("count", "once", "vehicles")  # kinds of figure


class Event(msgspec.Struct, frozen=True):
    time: float
    kind: Literal["phase", "play", "tag", "out", "score", "pass", "result", "control", "alert"]
    text: str
    team: TeamName | None = None  # that it is good for
    vehicles: tuple[int, ...] = ()  # the one that it befell comes first


class EventLog:
    def __init__(self, teams: dict[int, TeamName], task: Declaration) -> None:
        """`teams` has each vehicle's, in the order of the instances."""
        self._teams, self._vehicles = list(teams.values()), list(teams)
        self._task = task
        self._snapshot: Snapshot | None = None
        self._status: Status | None = None

    def on_snapshot(self, now: Snapshot) -> list[Event]:
        last, self._snapshot = self._snapshot, now
        if now.episode != (last.episode if last else now.episode if now.score.seconds else -1):
            return [Event(now.time, "play", f"Episode {now.episode} begins")]
        if last is None or last.over:
            return []
        events = (
            list(self._outs(last.play_statuses, now))
            if now.play_statuses != last.play_statuses
            else []
        )
        events += self._scoring(last, now)
        if teams := [
            team
            for team in TEAMS
            if now.score.team(team).close_passes > last.score.team(team).close_passes
        ]:
            events.append(Event(now.time, "pass", f"Close pass: {' and '.join(teams)}"))
        if now.over:
            events.append(_result(now, self._task))
        return events

    def on_status(self, now: Status, time: float) -> list[Event]:
        last, self._status = self._status, now
        events = []
        if now.receipt and not (
            last and last.receipt and last.receipt.number == now.receipt.number
        ):
            events.append(Event(time, "control", f"Operator: {now.receipt.control}"))
        events += [
            Event(time, "alert", crash.cause)
            for crash in now.crashes
            if not (last and crash in last.crashes)
        ]
        if now.failure:
            events.append(Event(time, "alert", now.failure))
        if now.phase in PHASES and (not last or last.phase != now.phase):
            events.append(Event(time, "phase", PHASES[now.phase]))
        known = {alert.cause: alert.vehicles for alert in last.alerts} if last else {}
        for alert in now.alerts:
            new = tuple(v for v in alert.vehicles if v not in known.get(alert.cause, ()))
            if new or alert.cause not in known:
                events.append(Event(time, "alert", str(Alert(alert.cause, new)), None, new))
        return events

    def _scoring(self, last: Snapshot, now: Snapshot) -> Iterator[Event]:
        """A count that passes a whole number is news. Opponents that go out have their own."""
        counts = [name for name, kind in self._task.figures.items() if kind in NEWS]
        for team, name in product(now.score.sides, counts):
            before, value = (each.score.team(team).figures[name] for each in (last, now))
            if value // 1 > before // 1:
                text = f"{team.title()} has {self._task.describe(name, value)}"
                yield Event(now.time, "score", text, team)

    def _outs(self, before: Sequence[int], now: Snapshot) -> Iterator[Event]:
        for index, play_status in enumerate(now.play_statuses):
            if play_status == before[index]:
                continue
            vehicle, team = self._vehicles[index], self._teams[index]
            other: TeamName = "blue" if team == "red" else "red"
            if play_status == col.TAGGED:
                by = [self._vehicles[i] for i, held in enumerate(now.holding) if held == index]
                text = f"{other.title()} {span(by)} tagged {team} {vehicle}"
                yield Event(now.time, "tag", text, other, (vehicle, *by))
            elif play_status > col.ABSENT:  # the task's own call, which may be good or bad
                text = f"{team.title()} {vehicle}: {in_words(self._task.statuses[play_status])}"
                yield Event(now.time, "out", text, None, (vehicle,))
            else:
                how = "left the arena" if play_status == col.LEFT_ARENA else "was taken out"
                yield Event(now.time, "out", f"{team.title()} {vehicle} {how}", other, (vehicle,))


def _result(now: Snapshot, task: Declaration) -> Event:
    if not (score := now.results.get(now.episode)):
        return Event(now.time, "result", f"Episode {now.episode} was called off")
    if (winner := score.winner) == "draw":
        return Event(now.time, "result", "A draw")
    side = score.team(winner or "red")
    reached = task.describe(task.decided_by, side.standing)
    if task.decided_by == SURVIVAL:
        reached = f"{side.survivors} of {side.size} in play"
    text = f"{winner.title()} wins, with {reached}" if winner else f"It ends with {reached}"
    return Event(now.time, "result", text, winner)
