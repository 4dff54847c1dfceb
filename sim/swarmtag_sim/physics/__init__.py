"""Two ways to move a fleet, behind one interface: JSBSim is the truth, and Eq. 1 is fast."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Protocol, get_args

import numpy as np

from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.scenario import Physics, Scenario, TeamName
from swarmtag_sim.physics.stability import check_airframe
from swarmtag_sim.physics.weather import Draw


class Dynamics(Protocol):
    """Vehicles that follow body-rate and thrust commands, `period` seconds at a time."""

    states: np.ndarray  # [count, STATE_SIZE]

    def place(
        self,
        vehicles: np.ndarray,
        states: np.ndarray,
        lag_factor: np.ndarray | float = 1.0,
        thrust_factor: np.ndarray | float = 1.0,
        draws: Sequence[Draw] = (),
    ) -> None:
        """Put the vehicles with these indices in a hover at the position and yaw of `states`.

        Their gusts and turbulence begin again, from `draws` or else from each one's last.
        """

    def blow(self, wind: np.ndarray) -> None:
        """Set the air's velocity at each vehicle, [count, 2], in place of the scenario's wind."""

    def advance(self, commands: np.ndarray, flying: np.ndarray) -> None:
        """Fly one period on `commands`, [count, COMMAND_SIZE]. The rest stay where they are.

        Raises `RunError` if the flight diverges.
        """


def make_dynamics(
    physics: Physics,
    scenario: Scenario,
    count: int,
    period: float,
    teams: Sequence[TeamName] = ("red",),
    coarse: bool = False,
) -> Dynamics:
    """`teams` has each vehicle's team, and is repeated to make `count`.

    With `coarse`, JSBSim takes half as many steps.
    """
    airframes = [scenario.airframe_of(team) for team in islice(cycle(teams), count)]
    check_airframe(scenario)
    if physics == "jsbsim":
        from swarmtag_sim.physics.jsbsim_dynamics import JsbsimDynamics

        return JsbsimDynamics(scenario, airframes, period, coarse)
    if physics == "equations":
        from swarmtag_sim.physics.equation_dynamics import EquationDynamics

        return EquationDynamics(scenario, airframes, period)
    raise InputError(f"Unknown physics '{physics}'. {suggest(str(physics), get_args(Physics))}")
