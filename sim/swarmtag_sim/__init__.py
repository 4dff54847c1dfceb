"""The game and its physics, for training and for live matches."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from swarmtag_sim.parallel import SwarmTagEnv


def parallel_env(*arguments: Any, **options: Any) -> SwarmTagEnv:
    """The PettingZoo environment. See `swarmtag_sim.parallel.SwarmTagEnv` for the options."""
    from swarmtag_sim.parallel import SwarmTagEnv

    return SwarmTagEnv(*arguments, **options)
