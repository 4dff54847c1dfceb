"""A run as a series of episodes. The result, the live page and the replay all rest on it."""

from collections.abc import Callable, Iterable
from typing import Literal

import msgspec
from msgspec.structs import replace

from swarmtag_core.game.results import Score
from swarmtag_core.game.scenario import TeamName
from swarmtag_core.live.messages import NO_EPISODE, Snapshot
from swarmtag_core.live.plan import Entry

Entries = dict[TeamName, Entry]
EpisodeState = Literal["playing", "finished", "called off"]


class EpisodeSummary(msgspec.Struct, frozen=True):
    """One whose play has begun. Its times are the simulator's, and None where nobody saw them."""

    number: int  # from 0
    entries: Entries
    state: EpisodeState = "playing"
    score: Score | None = None  # as it ended
    winner: TeamName | Literal["draw"] | None = None  # only a finished one has any
    start: float | None = None
    end: float | None = None


class EpisodeLog:
    """It needs only the first and the last snapshot of each episode, and may be given any more."""

    def __init__(self, known: Iterable[EpisodeSummary] = ()) -> None:
        self.episodes = tuple(known)  # in order; replaced on each change
        self._by_number = {episode.number: episode for episode in self.episodes}

    def having(self, state: EpisodeState) -> tuple[EpisodeSummary, ...]:
        return tuple(episode for episode in self.episodes if episode.state == state)

    def hear(self, snapshot: Snapshot, entries_of: Callable[[int], Entries]) -> None:
        def find(number: int) -> EpisodeSummary:
            return self._by_number.get(number) or EpisodeSummary(number, entries_of(number))

        if snapshot.episode == NO_EPISODE:
            return
        if snapshot.episode not in self._by_number:
            self.call_off()  # one whose end went unseen, unless its result follows
        episode = find(snapshot.episode)
        if episode.start is None and not snapshot.over:
            episode = replace(episode, start=round(snapshot.time - snapshot.score.seconds, 6))
        if episode.state == "playing" and snapshot.over:
            episode = replace(episode, state="called off", score=snapshot.score, end=snapshot.time)
        self._keep(episode)
        for number, score in snapshot.results.items():
            self._keep(replace(find(number), state="finished", score=score, winner=score.winner))

    def call_off(self, last: Snapshot | None = None) -> None:
        """End the episode in play, if there is one, as it stood at the `last` snapshot."""
        for episode in self.having("playing"):
            score, end = (last.score, last.time) if last else (None, None)
            self._keep(replace(episode, state="called off", score=score, end=end))

    def _keep(self, episode: EpisodeSummary) -> None:
        if self._by_number.get(episode.number) != episode:
            self._by_number[episode.number] = episode
            self.episodes = tuple(self._by_number[number] for number in sorted(self._by_number))
