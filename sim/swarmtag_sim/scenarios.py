"""Loads a scenario for flight, which core cannot do alone: it has no JSBSim to measure with."""

from pathlib import Path

from swarmtag_core.game import scenario as scenarios
from swarmtag_core.game.scenario import TEAMS, Airframe, Scenario
from swarmtag_core.storage.settings import Table


def load_scenario(
    source: str | Path | Scenario = "paper", teams: str | None = None, rules: Table | None = None
) -> Scenario:
    """As core's, and each airframe that names a JSBSim file gets that file's figures."""
    scenario = scenarios.load_scenario(source, teams, rules)
    changes: Table = {
        team: {"airframe": _measured(airframe)}
        for team in TEAMS
        if (airframe := scenario.team(team).airframe)
    }
    if scenario.airframe.file:
        changes["airframe"] = _measured(scenario.airframe)
    return scenario.changed(**changes) if changes else scenario


def _measured(airframe: Airframe) -> Table:
    table = {name: getattr(airframe, name) for name in airframe.__struct_fields__}
    if airframe.is_measured:
        return table
    from swarmtag_sim.physics.multirotor import open_multirotor

    multirotor = open_multirotor(airframe)
    return table | multirotor.measured.figures | {"sha256": multirotor.sha256}
