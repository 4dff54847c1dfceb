"""The team radio: who hears whom, and in the batched environment what they hear."""

import numba
import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import Clock, Radio
from swarmtag_sim.senses import chance
from swarmtag_sim.senses.sensing import rank


def lag(radio: Radio, clock: Clock) -> int:
    """Decision steps from sending to hearing."""
    return max(clock.steps_in(radio.delay), 1)


def find_senders(
    radio: Radio,
    team: slice,
    states: np.ndarray,
    in_play: np.ndarray,
    keys: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    """[arenas, team size, radio.mates]: whose message of this step reaches each, nearest first.

    They count from 0 within the team. A slot whose message is lost has `NOBODY`.
    """
    senders = np.full((len(states), team.stop - team.start, radio.mates), col.NOBODY)
    _find_senders(states, in_play, team.start, radio.range, radio.loss, keys, steps, senders)
    return senders


class Channel:
    """One team's messages, in every arena."""

    def __init__(self, radio: Radio, clock: Clock, team: slice, arenas: int) -> None:
        self.radio, self._team, self._lag = radio, team, lag(radio, clock)
        shape = (arenas, team.stop - team.start)
        self._keys = np.zeros(arenas, np.uint64)
        self._outbox = np.zeros((*shape, radio.size + 1), np.float32)
        self._inbox = np.zeros((self._lag, *shape, radio.mates, radio.size + 1), np.float32)

    def reset(self, arena: int, seed: int, episode: int) -> None:
        self._keys[arena] = chance.episode_key(seed, episode)
        self._outbox[arena] = self._inbox[:, arena] = 0

    def post(self, arenas: np.ndarray, members: np.ndarray, messages: np.ndarray) -> None:
        """No model is trusted: a message is cut back to +-1, and one not finite is not sent."""
        self._outbox[arenas, members, : col.PRESENT] = messages.clip(-1, 1)
        self._outbox[arenas, members, col.PRESENT] = np.isfinite(messages).all(1)

    def transmit(
        self, states: np.ndarray, in_play: np.ndarray, silent: np.ndarray, steps: np.ndarray
    ) -> None:
        """Send what has been posted in this step. `silent` is [arenas, vehicles]."""
        self._outbox[silent[:, self._team]] = 0
        senders = find_senders(self.radio, self._team, states, in_play, self._keys, steps)
        _deliver(senders, self._outbox, steps % self._lag, self._inbox)
        self._outbox[:] = 0

    def heard(self, playing: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """[rows, slots, size + 1], for the team's vehicles in play."""
        arenas, members = np.nonzero(playing)
        return self._inbox[steps[arenas] % self._lag, arenas, members]


@numba.njit(cache=True)
def _find_senders(
    states: np.ndarray,
    in_play: np.ndarray,
    first: int,
    reach: float,
    loss: float,
    keys: np.ndarray,
    steps: np.ndarray,
    senders: np.ndarray,
) -> None:
    _, size, slots = senders.shape
    nearest, distances = np.empty(slots, np.int64), np.empty(slots)
    for a in range(len(states)):
        team = first + np.flatnonzero(in_play[a, first : first + size])
        for i in team:
            distances[:] = np.inf
            rank(i, states[a], team, reach, nearest, distances, 0, slots)
            for slot in range(np.searchsorted(distances, np.inf)):
                if chance.uniform(keys[a], chance.RADIO_LOSS, steps[a], i, nearest[slot]) >= loss:
                    senders[a, i - first, slot] = nearest[slot] - first


@numba.njit(cache=True)
def _deliver(senders: np.ndarray, outbox: np.ndarray, turns: np.ndarray, inbox: np.ndarray) -> None:
    for a, i in np.ndindex(senders.shape[:2]):
        slots, filled = inbox[turns[a], a, i], 0
        slots[:] = 0
        for sender in senders[a, i]:
            if sender != col.NOBODY and outbox[a, sender, col.PRESENT]:
                slots[filled] = outbox[a, sender]
                filled += 1
