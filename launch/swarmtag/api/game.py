"""Scenarios, and the game as an environment."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal

from swarmtag.api.arguments import Opponent, PhysicsName, ScenarioSource, Teams
from swarmtag.api.entry_points import About, public
from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import Scenario, TeamName
from swarmtag_models.compute.extras import require_extra
from swarmtag_sim import scenarios

if TYPE_CHECKING:
    from swarmtag_models.team_env.vector import TeamVectorEnv

MAX_VEHICLES = 20_000  # in all arenas, as in a recipe


@public
def load_scenario(scenario: ScenarioSource = "paper", *, teams: Teams = None) -> Scenario:
    """Check a scenario and its task, and give it whole. Printed, it is TOML."""
    from swarmtag.terminal.console import warn
    from swarmtag_sim.physics.stability import check_airframe
    from swarmtag_sim.tasks import checked, senses_warnings

    check_airframe(whole := scenarios.load_scenario(scenario, teams))
    for warning in senses_warnings(whole):
        warn(warning)
    return checked(whole)


@public
def vector_env(
    scenario: ScenarioSource = "paper",
    *,
    arenas: Annotated[int, About("Matches played at once.", "N", (1, MAX_VEHICLES // 2))] = 64,
    team: Annotated[TeamName, About("The team that learns.")] = "red",
    opponent: Opponent = None,
    teams: Teams = None,
    physics: PhysicsName = "jsbsim",
    repeat: Annotated[int, About("Decision steps that an action is kept for.", "N", (1, 50))] = 5,
    reward: Annotated[Mapping[str, float] | None, About("Weights of reward terms.")] = None,
    spread: Annotated[bool, About("Vehicles stray as the scenario's [spread] says.")] = False,
    render_mode: Annotated[
        Literal["human", "rgb_array"] | None, About("For the first arena.")
    ] = None,
) -> TeamVectorEnv:
    """A Gymnasium vector environment, with a row for each vehicle of a team in each arena."""
    whole = scenarios.load_scenario(scenario, teams)
    if arenas * whole.size > MAX_VEHICLES:
        raise InputError(
            f"{arenas:,} arenas of {whole.size} vehicles are too many. "
            f"Use at most {MAX_VEHICLES // whole.size:,} arenas."
        )
    require_extra("train")
    from swarmtag_models.team_env.vector import TeamVectorEnv
    from swarmtag_sim.arenas import Arenas

    batch = Arenas(whole, arenas, physics, 0, spread)
    return TeamVectorEnv(batch, team, opponent, repeat, reward, render_mode)
