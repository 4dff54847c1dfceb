"""Two ways to move a fleet, behind one interface: JSBSim is the truth, and Eq. 1 is fast."""

from typing import Protocol, get_args

import numpy as np

from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.scenario import Physics, Scenario
from swarmtag_sim.physics.stability import check_airframe


class Dynamics(Protocol):
    """Vehicles that follow body-rate and thrust commands, `period` seconds at a time."""

    states: np.ndarray  # [count, STATE_SIZE]

    def place(
        self,
        vehicles: np.ndarray,
        states: np.ndarray,
        lag_factor: np.ndarray | float = 1.0,
        thrust_factor: np.ndarray | float = 1.0,
    ) -> None:
        """Put the vehicles with these indices in a hover at the position and yaw of `states`."""

    def blow(self, wind: np.ndarray) -> None:
        """Set the air's velocity at each vehicle, [count, 2], in place of the scenario's wind."""

    def advance(self, commands: np.ndarray, flying: np.ndarray) -> None:
        """Fly one period on `commands`, [count, COMMAND_SIZE]. The rest stay where they are.

        Raises `RunError` if the flight diverges.
        """


def make_dynamics(physics: Physics, scenario: Scenario, count: int, period: float) -> Dynamics:
    check_airframe(scenario)
    if physics == "jsbsim":
        from swarmtag_sim.physics.jsbsim_dynamics import JsbsimDynamics

        return JsbsimDynamics(scenario, count, period)
    if physics == "equations":
        from swarmtag_sim.physics.equation_dynamics import EquationDynamics

        return EquationDynamics(scenario, count, period)
    raise InputError(f"Unknown physics '{physics}'. {suggest(str(physics), get_args(Physics))}")
