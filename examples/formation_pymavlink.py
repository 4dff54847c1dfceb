"""Take off, fly a V and land with pymavlink, on the built-in autopilot, ArduCopter or PX4.

    swarmtag sitl --vehicles 2
    python formation_pymavlink.py udpout:127.0.0.1:15010 ...    # the addresses that it prints

The simulation may run at any speed. So each step is asked for once a second by the vehicle's own
clock, until the vehicle's state shows that it is done.
"""

import math
import select
import sys
import time
from statistics import fmean

from pymavlink import mavutil
from pymavlink.dialects.v20 import common as mavlink

HEIGHT, SPACING, LEG = 10, 8, 30  # m
METRE = 1e7 / 111_320  # of latitude, in MAVLink's 1e-7 degrees
TRIES = 300  # for each step
SILENCE = 20  # s by the wall clock
GUIDED = 4  # ArduCopter's mode


class Vehicle:
    def __init__(self, address):
        self.address = address
        self.link = mavutil.mavlink_connection(address)
        self.position = None  # the last GLOBAL_POSITION_INT
        self.slot = None  # latitude and longitude
        self.second = None  # by its own clock
        self.heard_at = time.monotonic()

    def listen(self):
        """Read what has come. Returns True at each new second of the vehicle's clock."""
        while message := self.link.recv_msg():
            if message.get_type() == "GLOBAL_POSITION_INT" and message.lat:
                self.position, self.heard_at = message, time.monotonic()
                if self.second != (second := message.time_boot_ms // 1000):
                    self.second = second
                    return True
        if time.monotonic() - self.heard_at > SILENCE:
            sys.exit(f"No position comes from {self.address}.")
        return False

    def greet(self):
        """An autopilot speaks once it is spoken to, and may stream nothing unasked."""
        self.link.mav.heartbeat_send(mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)
        if not self.position:
            stream = mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT
            self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, stream, 500_000)

    def command(self, command, *parameters):
        padded = (*parameters, 0, 0, 0, 0, 0, 0, 0)[:7]
        self.link.mav.command_long_send(self.link.target_system, 1, command, 0, *padded)

    def cruising_altitude(self):
        """m above sea level."""
        return (self.position.alt - self.position.relative_alt) / 1000 + HEIGHT

    def take_off(self):
        altitude = self.cruising_altitude()  # PX4 counts from sea level, ArduCopter from home
        if self.link.field("HEARTBEAT", "autopilot") == mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA:
            altitude = HEIGHT
            custom = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
            self.command(mavlink.MAV_CMD_DO_SET_MODE, custom, GUIDED)
        if not self.link.motors_armed():
            self.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
        self.command(mavlink.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, *[math.nan] * 3, altitude)

    def is_up(self):
        return self.link.motors_armed() and self.position.relative_alt / 1000 > HEIGHT - 1.5

    def go_to_slot(self):
        self.link.mav.command_int_send(
            self.link.target_system, 1, mavlink.MAV_FRAME_GLOBAL, mavlink.MAV_CMD_DO_REPOSITION,
            0, 0, -1, mavlink.MAV_DO_REPOSITION_FLAGS_CHANGE_MODE, 0, math.nan,
            *map(round, self.slot), self.cruising_altitude(),
        )  # fmt: skip

    def is_in_slot(self):
        here = (self.position.lat, self.position.lon)
        return self.is_up() and math.dist(here, self.slot) < METRE

    def land(self):
        self.command(mavlink.MAV_CMD_NAV_LAND, 0, 0, 0, *[math.nan] * 3)

    def is_down(self):
        return not self.link.motors_armed()


def until(vehicles, what, ask, is_done):
    """Keep asking each vehicle, until all have done it."""
    tries, done, greeted_at = dict.fromkeys(vehicles, 0), set(), -math.inf
    while len(done) < len(vehicles):
        if time.monotonic() - greeted_at > 1:
            greeted_at = time.monotonic()
            for vehicle in vehicles:
                vehicle.greet()
        select.select([vehicle.link.fd for vehicle in vehicles], [], [], 0.1)
        for vehicle in vehicles:
            if not vehicle.listen() or vehicle in done:
                continue
            if is_done(vehicle):
                done.add(vehicle)
            elif tries[vehicle] < TRIES:
                tries[vehicle] += 1
                ask(vehicle)
            else:
                said = vehicle.link.field("STATUSTEXT", "text", "nothing")
                sys.exit(f"{vehicle.address} has not {what}. It last said: {said}")
    print(f"All have {what}.", flush=True)


def main(addresses):
    vehicles = [Vehicle(address) for address in addresses]
    until(vehicles, "taken off", Vehicle.take_off, Vehicle.is_up)

    vehicles.sort(key=lambda vehicle: vehicle.position.lon)
    latitude = fmean(vehicle.position.lat for vehicle in vehicles)
    longitude = fmean(vehicle.position.lon for vehicle in vehicles)
    metre_east = METRE / math.cos(math.radians(latitude / 1e7))
    for what, north in (("formed a V", 0), (f"flown {LEG} m north", LEG)):
        for number, vehicle in enumerate(vehicles):
            east = (number - (len(vehicles) - 1) / 2) * SPACING
            vehicle.slot = (latitude + (north - abs(east)) * METRE, longitude + east * metre_east)
        until(vehicles, what, Vehicle.go_to_slot, Vehicle.is_in_slot)

    until(vehicles, "landed", Vehicle.land, Vehicle.is_down)


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
