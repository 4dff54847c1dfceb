"""Decides whether a run's links need keys."""

from swarmtag_core.live.fleet import Fleet
from swarmtag_core.live.keys import keys_folder, load_fleet_key, make_fleet_key
from swarmtag_core.live.sockets import is_loopback


def choose_keys(fleet: Fleet, on_ground: bool) -> str | None:
    """The folder for `Plan.keys`. Only the ground machine makes a key: others get a copy of it."""
    hubs = (fleet.ground, fleet.simulator or fleet.ground)
    if all(map(is_loopback, hubs)) and not fleet.boards:
        return None
    (make_fleet_key if on_ground else load_fleet_key)(keys_folder())
    return str(keys_folder())
