"""Take off, fly a V and land with MAVSDK 4, on the built-in autopilot, ArduCopter or PX4.

    swarmtag sitl --vehicles 2
    python formation_mavsdk.py udpout://127.0.0.1:15010 ...    # the addresses that it prints

The simulation may run at any speed. So each step is asked for once a second by the vehicle's own
clock, until the vehicle's state shows that it is done.
"""

import math
import sys
import time
from contextlib import ExitStack, suppress
from statistics import fmean

from mavsdk import ComponentType, Configuration, Mavsdk, MavsdkError
from mavsdk.plugins.action import Action
from mavsdk.plugins.telemetry import Telemetry

HEIGHT, SPACING, LEG = 10, 8, 30  # m
METRE = 1 / 111_320  # of latitude, in degrees
TRIES = 300  # for each step
SILENCE = 20  # s by the wall clock


class Vehicle:
    def __init__(self, sdk, address):
        self.address = address
        sdk.add_any_connection(address)
        system = sdk.first_autopilot(SILENCE) or sys.exit(f"No autopilot answers at {address}.")
        self.action, self.telemetry = Action(system), Telemetry(system)
        self.slot = None  # latitude and longitude
        self.second = 0  # by its own clock
        self.heard_at = time.monotonic()
        self.refusal = "none"
        # An autopilot may stream nothing unasked. The attitude carries its clock.
        self.telemetry.set_rate_position(2)
        self.telemetry.set_rate_attitude_euler(2)
        self.action.set_takeoff_altitude(HEIGHT)

    def has_ticked(self):
        """Whether the vehicle's clock has come to a new second."""
        if self.second != (second := self.telemetry.attitude_euler().timestamp_us // 1_000_000):
            self.second, self.heard_at = second, time.monotonic()
            return True
        if time.monotonic() - self.heard_at > SILENCE:
            sys.exit(f"No telemetry comes from {self.address}.")
        return False

    def place(self):
        position = self.telemetry.position()
        return position.latitude_deg, position.longitude_deg

    def take_off(self):
        if not self.telemetry.armed():
            # ArduCopter may refuse until `takeoff` has put it in GUIDED.
            with suppress(MavsdkError):
                self.action.arm()
        if not self.telemetry.position().relative_altitude_m > 1:
            self.action.takeoff()

    def is_up(self):
        height = self.telemetry.position().relative_altitude_m
        return self.telemetry.armed() and height > HEIGHT - 1.5

    def go_to_slot(self):
        position = self.telemetry.position()
        ground = position.absolute_altitude_m - position.relative_altitude_m
        self.action.goto_location(*self.slot, ground + HEIGHT, 0)

    def is_in_slot(self):
        return self.is_up() and math.dist(self.place(), self.slot) < METRE

    def land(self):
        self.action.land()

    def is_down(self):
        return not self.telemetry.armed()


def until(vehicles, what, ask, is_done):
    """Keep asking each vehicle, until all have done it."""
    tries = dict.fromkeys(vehicles, 0)
    while tries:
        time.sleep(0.05)
        for vehicle in [vehicle for vehicle in tries if vehicle.has_ticked()]:
            if is_done(vehicle):
                del tries[vehicle]
            elif tries[vehicle] < TRIES:
                tries[vehicle] += 1
                try:
                    ask(vehicle)
                except MavsdkError as error:
                    vehicle.refusal = error
            else:
                sys.exit(f"{vehicle.address} has not {what}. Its last refusal: {vehicle.refusal}")
    print(f"All have {what}.", flush=True)


def fly(vehicles):
    until(vehicles, "taken off", Vehicle.take_off, Vehicle.is_up)

    vehicles.sort(key=lambda vehicle: vehicle.place()[1])
    latitude, longitude = map(fmean, zip(*map(Vehicle.place, vehicles), strict=True))
    metre_east = METRE / math.cos(math.radians(latitude))
    for what, north in (("formed a V", 0), (f"flown {LEG} m north", LEG)):
        for number, vehicle in enumerate(vehicles):
            east = (number - (len(vehicles) - 1) / 2) * SPACING
            vehicle.slot = (latitude + (north - abs(east)) * METRE, longitude + east * metre_east)
        until(vehicles, what, Vehicle.go_to_slot, Vehicle.is_in_slot)

    until(vehicles, "landed", Vehicle.land, Vehicle.is_down)


def main(addresses):
    with ExitStack() as stack:
        vehicles = []
        for address in addresses:
            role = Configuration.create_with_component_type(ComponentType.GROUND_STATION)
            try:
                vehicles.append(Vehicle(stack.enter_context(Mavsdk(role)), address))
            except MavsdkError as error:
                sys.exit(f"Cannot set up {address}: {error}")
        fly(vehicles)


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
