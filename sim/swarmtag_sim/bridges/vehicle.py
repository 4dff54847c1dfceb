"""The vehicle that firmware flies, with the errors that the scenario gives its sensors."""

from collections.abc import Sequence
from operator import add

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import Navigation, Scenario
from swarmtag_core.live.plan import Instance, Plan
from swarmtag_sim.physics.quadrotor import Quadrotor
from swarmtag_sim.physics.weather import Draw
from swarmtag_sim.senses.navigation import NavigationErrors


def make_vehicle(plan: Plan, instance: Instance, spawn: Sequence[float], step: float) -> Quadrotor:
    """One draw serves the whole run, as an estimator would not survive a jump between episodes."""
    scenario = plan.scenario.for_team(instance.team)
    draw = Draw(plan.seed, 0, plan.instances.index(instance))
    if scenario.navigation:
        return NoisyQuadrotor(scenario, spawn, step, draw, scenario.navigation)
    return Quadrotor(scenario, spawn, step, draw)


class NoisyQuadrotor(Quadrotor):
    """It reads as its sensors would. Only `look_ahead` gives the truth, and moves the errors on."""

    def __init__(
        self,
        scenario: Scenario,
        spawn: Sequence[float],
        step: float,
        draw: Draw,
        navigation: Navigation,
    ) -> None:
        super().__init__(scenario, spawn, step, draw)
        self.gps_delay = navigation.gps_delay
        self._errors = errors = NavigationErrors(navigation, 1)
        errors.draw([0], [draw])
        self._accelerometer, self._gyro = errors.accelerometer[0].tolist(), errors.gyro[0].tolist()
        self._seconds = 0.0
        self._drift()

    def state(self) -> tuple[float, ...]:
        return tuple(map(add, super().state(), self._offsets, strict=True))

    def rates(self) -> tuple[float, float, float]:
        p, q, r = map(add, super().rates(), self._gyro, strict=True)
        return p, q, r

    def specific_force(self) -> tuple[float, float, float]:
        x, y, z = map(add, super().specific_force(), self._accelerometer, strict=True)
        return x, y, z

    def look_ahead(self, seconds: float) -> tuple[float, ...]:
        self._seconds += seconds
        self._drift()
        return super().look_ahead(seconds)

    def _drift(self) -> None:
        # The attitude stays true: firmware makes a compass of it, or nothing.
        self._offsets = (*self._errors.gps(self._seconds)[0].tolist(), 0.0, 0.0, 0.0, *self._gyro)
        self.gps_error = self._offsets[col.POSITION]
