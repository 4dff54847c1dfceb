"""The modes that fly by themselves. Each is a route, whose last waypoint is held."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from swarmtag_core import columns as col
from swarmtag_core.frames import Vector
from swarmtag_sim.builtin import guidance

ACCEPTANCE_RADIUS = 0.8  # m
NEAR_HOME = 10.0  # m, within which a return climbs no higher than it has far to go
MIN_SPEED = 0.1  # m/s


class Waypoint(NamedTuple):
    position: Vector
    climb: float = guidance.MAX_CLIMB  # m/s, at most
    lands: bool = False  # whether it descends from here to the ground


class Navigator:
    """With no route it only brakes."""

    def __init__(self, route: Sequence[Waypoint] = (), yaw: float = math.nan) -> None:
        self.route = list(route)
        self.speed = math.nan  # m/s over the ground, if it is not the cruising speed
        self._yaw = yaw

    def has_arrived(self, state: Sequence[float]) -> bool:
        return math.dist(state[col.POSITION], self.route[0].position) < ACCEPTANCE_RADIUS

    def wanted_velocity(self, state: Sequence[float], cruise: float) -> Vector:
        if not self.route:
            return 0.0, 0.0, 0.0
        if len(self.route) > 1 and self.has_arrived(state):
            del self.route[0]
        position, climb, lands = self.route[0]
        speed = _bounded(self.speed if self.speed > 0 else cruise, guidance.MAX_SPEED)
        north, east, down = guidance.velocity_to(
            state, position, speed, _bounded(climb, guidance.MAX_CLIMB)
        )
        return north, east, guidance.descent(state)[2] if lands else down

    def wanted_yaw(self, state: Sequence[float]) -> float:
        return self._yaw if math.isfinite(self._yaw) else state[col.YAW]


def route_up(state: Sequence[float], height: float, climb: float) -> list[Waypoint]:
    """Straight up, and never down."""
    north, east, down = state[col.POSITION]
    return [Waypoint((north, east, min(-height, down)), climb)]


def route_home(state: Sequence[float], home: Vector, height: float) -> list[Waypoint]:
    distance = math.dist(state[: col.DOWN], home[: col.DOWN])
    if distance <= NEAR_HOME:
        height = min(height, distance)
    (top,) = route_up(state, height, guidance.MAX_CLIMB)
    above_home = (home[col.NORTH], home[col.EAST], top.position[col.DOWN])
    return [top, Waypoint(above_home), Waypoint(above_home, lands=True)]


def _bounded(speed: float, limit: float) -> float:
    return min(max(speed, MIN_SPEED), limit)
