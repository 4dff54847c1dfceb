"""A scenario's `[navigation]`: the errors of each vehicle's sensors, and of its estimate."""

import math
from collections.abc import Iterable

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import GRAVITY, Navigation
from swarmtag_sim.physics.weather import NAVIGATION, Draw

WAVES = 6  # of random frequency and phase, whose sum is one error: smooth, and known at any time
VELOCITY_DRIFT_TIME = 2.0  # s
GPS_SIZE = col.VELOCITY.stop

# How much of a sensor's error is left in an estimate.
VELOCITY_SHARE = 1.0  # of the GPS velocity's error
TILT_SHARE = 1.0  # of the tilt that an accelerometer's bias feigns
YAW_SECONDS = 1.0  # for which the gyro's bias is summed


class NavigationErrors:
    def __init__(self, navigation: Navigation, count: int) -> None:
        self.accelerometer, self.gyro = np.zeros((2, count, 3))  # biases, m/s2 and rad/s
        self._navigation = navigation
        self._frequencies, self._phases = np.zeros((2, count, GPS_SIZE, WAVES), np.float32)
        level, speed = navigation.position_error, navigation.velocity_error
        deviations = (level, level, navigation.height_error, speed, speed, speed)
        self._amplitudes = np.array(deviations) * math.sqrt(2 / WAVES)
        self._drift_times = np.repeat((navigation.drift_time, VELOCITY_DRIFT_TIME), 3)[:, None]

    def draw(self, vehicles: Iterable[int], draws: Iterable[Draw]) -> None:
        for vehicle, draw in zip(vehicles, draws, strict=True):
            rng = draw.generator(NAVIGATION)
            self._frequencies[vehicle] = rng.normal(size=(GPS_SIZE, WAVES)) / self._drift_times
            self._phases[vehicle] = rng.uniform(0, math.tau, (GPS_SIZE, WAVES))
            self.accelerometer[vehicle] = (
                rng.uniform(-1, 1, 3) * self._navigation.accelerometer_bias
            )
            self.gyro[vehicle] = rng.uniform(-1, 1, 3) * self._navigation.gyro_bias

    def gps(
        self, seconds: np.ndarray | float, vehicles: np.ndarray | slice = np.s_[:]
    ) -> np.ndarray:
        """[vehicles, GPS_SIZE]: of position and velocity, so long after each one's draw."""
        times = np.asarray(seconds, np.float32).reshape(-1, 1, 1)
        waves = np.cos(self._frequencies[vehicles] * times + self._phases[vehicles])
        return waves.sum(axis=2) * self._amplitudes

    def estimate(
        self, seconds: np.ndarray | float, vehicles: np.ndarray | slice = np.s_[:]
    ) -> np.ndarray:
        """[vehicles, STATE_SIZE]: what they come to after an estimator, where there is none."""
        gps, accelerometer = self.gps(seconds, vehicles), self.accelerometer[vehicles]
        errors = np.zeros((len(gps), col.STATE_SIZE))
        errors[:, col.POSITION] = gps[:, col.POSITION]  # nothing tells a slow drift from motion
        errors[:, col.VELOCITY] = gps[:, col.VELOCITY] * VELOCITY_SHARE
        errors[:, col.ROLL] = -accelerometer[:, 1] * (TILT_SHARE / GRAVITY)
        errors[:, col.PITCH] = accelerometer[:, 0] * (TILT_SHARE / GRAVITY)
        errors[:, col.YAW] = self.gyro[vehicles, 2] * YAW_SECONDS
        return errors
