"""Refuses an airframe that the physics cannot integrate, and stops a flight that has diverged.

Left alone, such a vehicle would be scored as having left the arena.
"""

import math

import msgspec
import numpy as np

from swarmtag_core.errors import InputError, RunError
from swarmtag_core.game.scenario import GRAVITY, TEAMS, Airframe, Scenario, TeamName

LONGEST_STEP = 0.05  # s, of any of the models
MAX_COUPLING = 4.0  # in Euler's equations; no rigid body has more than 1
WORST_EDDY = 6  # times the vertical intensity: three deviations of the level one near the ground
MAX_SPEED = 10_000.0  # m/s, which no thrust reaches inside any arena, even without drag


def check_airframe(scenario: Scenario) -> None:
    for team in TEAMS:
        _check_team(scenario, team)


def _check_team(scenario: Scenario, team: TeamName) -> None:
    airframe, table = scenario.airframe_of(team), scenario.airframe_table(team)
    if airframe.file:
        _check_figures(airframe, table)
    thrust = scenario.team(team).limits.max_thrust
    pull = GRAVITY * (1 + thrust * (1 + scenario.spread.thrust_error))
    steady, *gusts = _wind_speeds(scenario)
    wind = steady + max(gusts, default=0)
    # Drag is integrated explicitly: within one step it must not reverse the airspeed, which is at
    # most the wind's speed or the terminal one, sqrt(pull x mass / drag).
    per_mass = min(1 / (pull * LONGEST_STEP**2), 1 / (wind * LONGEST_STEP) if wind else math.inf)
    if airframe.drag > per_mass * airframe.mass:
        raise InputError(
            f"{table}.mass ({airframe.mass:g} kg) is too small for {table}.drag "
            f"({airframe.drag:g}): the physics would diverge. Raise the mass, or lower the drag "
            f"below {per_mass * airframe.mass:.2g}."
        )
    least, middle, most = sorted(airframe.inertia)
    if most - middle > MAX_COUPLING * least:
        raise InputError(
            f"{table}.inertia is {list(airframe.inertia)}, which no rigid body has: the physics "
            "would diverge. Make the largest moment at most the sum of the other two."
        )


def _check_figures(airframe: Airframe, table: str) -> None:
    """Eq. 1 and the firmware's gains go by them, so they must be those of the file."""
    from swarmtag_sim.physics.multirotor import open_multirotor

    if not airframe.is_measured:
        raise InputError(
            f"{table}.file has not been measured. Pass the scenario through swarmtag.load_scenario."
        )
    for name, measured in open_multirotor(airframe).measured.figures.items():
        if not np.allclose(given := getattr(airframe, name), measured, rtol=0.01):
            raise InputError(
                f"{table}.{name} is {given}, but {airframe.file} has {measured}. Change the file, "
                "and name it in a scenario without sha256 and the figures."
            )


def top_speed(scenario: Scenario, airframe: Airframe) -> float:
    """m/s, well beyond what the rotors, gravity and the wind can give."""
    force = airframe.weight + 4 * airframe.rotor_thrust
    terminal = math.sqrt(force / airframe.drag) if airframe.drag else math.inf
    return min(2 * (terminal + sum(_wind_speeds(scenario))), MAX_SPEED)


def diverged(airframe: Airframe) -> RunError:
    figures = ", ".join(f"{k} {v}" for k, v in msgspec.to_builtins(airframe).items())
    return RunError(
        f"The physics diverged with this airframe: {figures}. Check that the scenario's "
        "[airframe] is in SI units, and that its figures are those of one vehicle."
    )


def _wind_speeds(scenario: Scenario) -> list[float]:
    """The most of the scenario's wind, then each fault's."""
    wind = scenario.wind
    steady = math.hypot(wind.north, wind.east) + wind.gust + WORST_EDDY * wind.turbulence
    return [steady, *(math.hypot(gust.north, gust.east) for gust in scenario.faults.wind)]
