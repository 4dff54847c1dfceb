"""Finds what would keep a PX4 flight controller from flying in HITL. It changes nothing."""

import os
import re
import time

from swarmtag_core.errors import InputError
from swarmtag_core.findings import Finding
from swarmtag_core.firmware.interface import Parameter
from swarmtag_core.firmware.parameters import Known
from swarmtag_core.firmware.px4 import Px4
from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.transports import Transport, split_address
from swarmtag_sim.bridges import preflight
from swarmtag_sim.bridges.parameter_sync import Job, ParameterSync

SILENCE = 10.0  # s after which it counts as unplugged
POLL = 0.005  # s
ORIGIN_PATIENCE = 0.5  # s
# Sensors take 19 kB/s one way and motors as much the other, of which PX4 uses half by default.
LEAST_BAUD, LEAST_DATA_RATE = 921_600, 40_000
USB = re.compile("ttyACM|usbmodem")  # these ignore the baud rate
UARTS = {6: "URT6", 101: "TEL1", 102: "TEL2", 103: "TEL3", 104: "TEL4", 201: "GPS1", 202: "GPS2"}


def name_of(address: str) -> str:
    return f"The flight controller at {address}"


def finish[Result](job: Job[Result]) -> Result:
    """Do a job with an autopilot whose clock runs by itself."""
    try:
        while True:
            next(job)
            time.sleep(POLL)
    except StopIteration as end:
        return end.value


def greet(line: Transport, address: str, vehicle: int) -> ParameterSync:
    """Refuses one that may not be asked for more than its heartbeat."""
    sync = ParameterSync(line, vehicle, Px4(), name_of(address), time.monotonic)
    if not (heartbeat := finish(sync.meet(SILENCE))):
        raise InputError(
            f"{sync.name} sends no heartbeat. Check the cable and the baud rate, and close any "
            "other ground station that has the port."
        )
    preflight.check_identity(sync, heartbeat, "Set its MAV_SYS_ID and restart it")
    # In HITL, PX4 starts no driver for its motors. Outside it, nothing may be fed or set.
    if not heartbeat.base_mode & mav.MAV_MODE_FLAG_HIL_ENABLED:
        raise InputError(
            f"{sync.name} is not in HITL. Give it the airframe 'HIL Quadcopter X' "
            "(SYS_AUTOSTART 1001), and restart it."
        )
    return sync


def examine(sync: ParameterSync, address: str, wanted: list[Parameter]) -> list[Finding]:
    """It leaves every parameter in `sync.known`."""
    request = sync.requests.message(mav.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN)
    has_flown = finish(
        sync.ask(lambda: [] if "GPS_GLOBAL_ORIGIN" in sync.latest else [request], ORIGIN_PATIENCE)
    )
    finish(sync.download())
    has_outputs = "HIL_ACT_FUNC1" in sync.known  # which that module defines
    return [
        Finding(
            "outputs",
            has_outputs,
            f"its build {'has' if has_outputs else 'lacks'} pwm_out_sim, which gives the motors",
            "Build PX4 with CONFIG_MODULES_SIMULATION_PWM_OUT_SIM=y in the board's .px4board file. "
            "For a Pixhawk 6X, px4_fmu-v6x_multicopter has it from 1.15.",
        ),
        *(_check_setting(sync, parameter) for parameter in wanted if parameter.needs_restart),
        _check_line(address, sync.known),
        Finding(
            "restart",
            not has_flown,
            f"its estimator {'still has' if has_flown else 'has no'} origin from an earlier match",
            "Restart it before each match, or it would see its vehicle jump.",
        ),
    ]


def _check_setting(sync: ParameterSync, parameter: Parameter) -> Finding:
    found = [
        f"{name} is {sync.known[name]:g}" for name in parameter.spellings if name in sync.known
    ]
    wrong = sync.unsettled([parameter])
    mend = f"{preflight.restart_advice(wrong, sync.known)} Change it back for real flight."
    check = "GPS delay" if "DELAY" in parameter.name else "rotation"
    return Finding(check, not wrong, ", ".join(found) or f"it has no {parameter.name}", mend)


def _check_line(address: str, known: Known) -> Finding:
    kind, device, baud = split_address(address)
    if kind != "serial" or USB.search(os.path.realpath(device)):
        return Finding("line", True, "it is not on a UART", "")
    if baud < LEAST_BAUD:
        mend = f"Use USB, or set the port's SER_*_BAUD and the fleet file to {LEAST_BAUD}."
        return Finding("line", False, f"{baud} baud cannot carry the sensors and the motors", mend)
    # Its links at this baud rate, of which ours is one. A rate of 0 is half of the line's.
    rates = {
        f"MAV_{n}_RATE": known.get(f"MAV_{n}_RATE") or baud // 20
        for n in range(3)
        if known.get(f"SER_{UARTS.get(int(known.get(f'MAV_{n}_CONFIG', 0)))}_BAUD") == baud
    }
    if rates and max(rates.values()) < LEAST_DATA_RATE:
        found = f"its link is limited to {max(rates.values())} B/s, too little for HITL"
        return Finding("line", False, found, f"Set {' or '.join(rates)} to 0, and restart it.")
    return Finding("line", True, f"{baud} baud carries the sensors and the motors", "")
