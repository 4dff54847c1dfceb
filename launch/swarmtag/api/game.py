"""Scenarios, and the game as an environment."""

from swarmtag.api.arguments import ScenarioSource, Teams
from swarmtag.api.entry_points import public
from swarmtag_core.game import scenario as scenarios


@public
def load_scenario(scenario: ScenarioSource = "paper", *, teams: Teams = None) -> scenarios.Scenario:
    """Check a scenario and give it whole. Printed, it is TOML."""
    from swarmtag_sim.physics.stability import check_airframe

    check_airframe(whole := scenarios.load_scenario(scenario, teams))
    return whole
