"""Turns Gymnasium's `reset(seed)` into the seeds and episode numbers of `Arenas`."""

import secrets
from collections.abc import Sequence

from swarmtag_sim.arenas import Arenas
from swarmtag_sim.env.arguments import check_count


class Starts:
    """After a seed, matches take the starts that `--seed` gives, in turn.

    Before any, each start is drawn afresh, so that copies of an environment go their own ways.
    """

    def __init__(self, arenas: Arenas) -> None:
        self._arenas, self._seeded, self._played = arenas, False, 0

    def begin(self, arenas: Sequence[int], seed: int | None = None) -> None:
        if seed is not None:
            self._arenas.seed = check_count("seed", seed, least=0)
            self._seeded, self._played = True, 0
        elif not self._seeded:
            self._arenas.seed = secrets.randbits(32)
        self._arenas.reset(arenas, range(self._played, self._played + len(arenas)))
        self._played += len(arenas)
