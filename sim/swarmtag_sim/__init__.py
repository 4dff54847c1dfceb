"""The game and its physics, for training and for live matches."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from swarmtag_core.game.scenario import Physics, Scenario
from swarmtag_sim.env.arguments import check_keywords

if TYPE_CHECKING:
    from swarmtag_sim.env.parallel import SwarmTagEnv


@check_keywords
def parallel_env(
    scenario: Scenario | str | Path = "paper",
    *,
    teams: str | None = None,
    physics: Physics = "jsbsim",
    reward: Mapping[str, float] | None = None,
    spread: bool = False,
    render_mode: Literal["human", "rgb_array"] | None = None,
) -> "SwarmTagEnv":  # noqa: UP037 (quoted so that `inspect.signature` needs no import)
    """Make the game a PettingZoo parallel environment, with an agent for each vehicle.

    Args:
        scenario: A shipped scenario, a TOML file or a `Scenario`. Default: paper.
        teams: Team sizes, red first, such as 8v16.
        physics: `jsbsim`, or `equations` for the paper's Eq. 1. Default: jsbsim.
        reward: Weights of reward terms, over the task's own. In tag those are `tag` 1, `tagged` -1
            and `left_arena` -1.
        spread: Whether vehicles stray as the scenario's `[spread]` says.
        render_mode: `rgb_array` draws the arena from above, and `human` shows that in a window.
    """
    from swarmtag_sim.env.parallel import SwarmTagEnv

    return SwarmTagEnv(
        scenario,
        teams=teams,
        physics=physics,
        reward=reward,
        spread=spread,
        render_mode=render_mode,
    )
