"""Takes an autopilot from its first heartbeat to being ready to arm, in the arena's frame."""

import math
from collections.abc import Callable
from pathlib import Path

from swarmtag_core.errors import InputError
from swarmtag_core.firmware import BY_NAME, parameters
from swarmtag_core.firmware.interface import Parameter, with_chosen
from swarmtag_core.frames import SITE_LATITUDE, SITE_LONGITUDE, Fix, from_fix
from swarmtag_core.live.plan import Instance, Plan
from swarmtag_core.mavlink import Message, mav
from swarmtag_sim.bridges.parameter_sync import Job, ParameterSync, read_backup
from swarmtag_sim.bridges.relay import passes_arming_checks

STATUS_RATE = 4  # Hz
ORIGIN_READINGS = 6  # in a row: ArduPilot forgets an origin from its estimator's first second
ORIGIN_PATIENCE = 20.0  # s
ARMING_PATIENCE = 60.0  # s, after which whoever tries to arm it is told why not
HOME_TOLERANCE = 20.0  # m
RESTORE_PATIENCE = 3.0  # s of wall time; the launcher kills a simulator that takes 5 to end


def wanted_parameters(plan: Plan, instance: Instance, more: list[Parameter]) -> list[Parameter]:
    """An external vehicle keeps the stock meaning of commands, and the stock failsafes."""
    firmware, scenario = BY_NAME[instance.autopilot], plan.scenario.for_team(instance.team)
    ours = firmware.motors()
    if not instance.external:
        ours = [*firmware.parameters(scenario), *firmware.failsafe(scenario, instance.vehicle)]
    chosen = plan.firmware.parameters.get(firmware.name, {})
    return with_chosen([*ours, *firmware.tuning(scenario), *more], chosen)


def check_identity(sync: ParameterSync, heartbeat: Message, mend: str) -> None:
    """Of an autopilot that somebody else started. `mend` tells how to give it its id."""
    if heartbeat.autopilot != sync.firmware.autopilot_type:
        raise InputError(f"{sync.name} does not run {sync.firmware.title}. Check the fleet file.")
    if heartbeat.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED:
        raise InputError(f"{sync.name} is still armed. Restart it.")
    if heartbeat.get_srcSystem() != sync.vehicle:
        raise InputError(
            f"{sync.name} has the system id {heartbeat.get_srcSystem()}, but the fleet calls it "
            f"{sync.vehicle}. {mend}, or change its id in the fleet file."
        )


def borrow(sync: ParameterSync, wanted: list[Parameter], backup: Path) -> Job[list[Parameter]]:
    """Back up the parameters of an autopilot that somebody else started, and return them."""
    before = yield from sync.read(wanted)
    if wrong := sync.unsettled([parameter for parameter in wanted if parameter.needs_restart]):
        raise InputError(f"{sync.name} is not set up. {restart_advice(wrong, sync.known)}")
    if backup.exists():  # from a simulator of this run that died, and left our values in force
        saved = read_backup(backup)
        return [Parameter(each.name, saved.get(each.name, each.value)) for each in before]
    sync.back_up(backup)
    return before


def restart_advice(wrong: list[Parameter], known: parameters.Known) -> str:
    changes = (
        f"{name} from {known[name]:g} to {value:g}"
        for parameter in wrong
        for name, value in parameter.spellings.items()
        if name in known
    )
    return f"Change {' and '.join(changes)}, and restart it: that is read only at start-up."


def restore(
    sync: ParameterSync, before: list[Parameter], backup: Path, wait: Callable[[], bool]
) -> None:
    """`wait` lets the autopilot's clock run, and returns whether there is time to go on."""
    try:
        for _ in sync.settle(before):
            if not wait():
                break
    except InputError:
        pass
    if sync.unsettled(before):
        print(f"{sync.name} did not take its parameters back. Load {backup} into it.")


def check_home(sync: ParameterSync, place: Fix) -> Job[None]:
    """ArduPilot makes its own GPS, by adding our metres to the home that it was started with."""

    def request() -> list[Message]:
        gps = sync.latest.get("GPS_RAW_INT")
        has_fix = gps and gps.fix_type >= mav.GPS_FIX_TYPE_3D_FIX
        return [] if has_fix else [sync.requests.message(mav.MAVLINK_MSG_ID_GPS_RAW_INT)]

    if (yield from sync.ask(request)):
        gps = sync.latest["GPS_RAW_INT"]
        if math.hypot(*from_fix(place, gps.lat, gps.lon, gps.alt)) > HOME_TOLERANCE:
            raise InputError(
                f"{sync.name} has its home at {gps.lat / 1e7:.4f}, {gps.lon / 1e7:.4f} and "
                f"{gps.alt / 1e3:.0f} m. Restart it with {SITE_LATITUDE},{SITE_LONGITUDE},0,0 as "
                "sim_vehicle.py's --custom-location or arducopter's --home."
            )


def share_origin(sync: ParameterSync, origin: Fix) -> Job[None]:
    """Make the arena's centre the origin of its local frame, and see that it stays so."""
    readings, deadline = 0, sync.clock() + ORIGIN_PATIENCE
    while readings < ORIGIN_READINGS:
        if sync.clock() > deadline:
            raise _origin_refused(sync)
        readings = readings + 1 if (yield from _try_origin(sync, origin, readings > 0)) else 0


def await_armable(sync: ParameterSync, origin: Fix) -> Job[bool]:
    """Returns whether it has come to pass its arming checks, with that origin."""
    has_origin, deadline = False, sync.clock() + ARMING_PATIENCE
    while sync.clock() < deadline:
        if not sync.latest.pop("SYS_STATUS", None):
            sync.link.send([status_request(sync)])
        has_origin = yield from _try_origin(sync, origin, has_origin)
        status = sync.latest.get("SYS_STATUS")
        if has_origin and status and passes_arming_checks(status):
            return True
    if sync.latest.get("GPS_GLOBAL_ORIGIN") and not has_origin:
        raise _origin_refused(sync)
    return False


def _try_origin(sync: ParameterSync, origin: Fix, only_read: bool) -> Job[bool]:
    sync.latest.pop("GPS_GLOBAL_ORIGIN", None)
    read = sync.requests.message(mav.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN)
    requests = [read] if only_read else [sync.requests.set_origin(origin), read]
    yield from sync.send(requests, 1 / STATUS_RATE)
    if not (told := sync.latest.get("GPS_GLOBAL_ORIGIN")):
        return False
    return math.hypot(*from_fix(origin, told.latitude, told.longitude, told.altitude)) < 0.05


def _origin_refused(sync: ParameterSync) -> InputError:
    return InputError(
        f"{sync.name} does not take the arena's centre as its origin. It keeps the first that it "
        "finds, so restart one that has flown. Else check --parameter."
    )


def status_request(sync: ParameterSync) -> Message:
    return sync.requests.stream(mav.MAVLINK_MSG_ID_SYS_STATUS, STATUS_RATE)


def meanwhile[Result](
    sync: ParameterSync, temporary: list[Parameter], job: Job[Result]
) -> Job[Result]:
    """Do the job with these parameters in force, and then put back the values that they had."""
    before = yield from sync.read(temporary)
    yield from sync.settle(temporary)
    result = yield from job
    yield from sync.settle(before)
    return result
