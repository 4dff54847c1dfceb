"""Gives a control to a running station, as its page does."""

from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import psutil

from swarmtag_core.errors import InputError
from swarmtag_ground.control.actions import Control, Receipt
from swarmtag_ground.station_file import NAME, StationFile, load_station_file

ANSWER_PATIENCE = 30.0  # s, beyond the wait for confirmations


def find_station(folder: Path | None) -> StationFile:
    """That of the run in `folder`, or else of the one run under `runs` that is going on."""
    folders = [folder] if folder else [file.parent for file in Path("runs").glob(f"*/{NAME}")]
    running = {
        path: station_file
        for path in folders
        if (station_file := load_station_file(path)) and _is_running(station_file)
    }
    if len(running) > 1:
        names = ", ".join(sorted(map(str, running)))
        raise InputError(f"Several matches are running. Name one with --run: {names}.")
    if not running:
        raise InputError(
            f"No match is running in {folder or 'runs/'}. Start one with `swarmtag match --wait`, "
            "or name its folder with --run."
        )
    return running.popitem()[1]


def send_control(station_file: StationFile, control: Control, patience: float = 0.0) -> Receipt:
    """Waits up to `patience` seconds for every vehicle to confirm."""
    connection = HTTPConnection(
        urlsplit(station_file.url).netloc, timeout=patience + ANSWER_PATIENCE
    )
    try:
        headers = {"Authorization": f"Bearer {station_file.token}"}
        body = msgspec.json.encode(control)
        connection.request("POST", f"/control?wait={patience:f}", body, headers)
        response = connection.getresponse()
        answer = response.read()
    except (OSError, HTTPException) as error:
        raise InputError(f"The station at {station_file.url} does not answer: {error}") from None
    finally:
        connection.close()
    if response.status != HTTPStatus.OK:
        raise InputError(answer.decode(errors="replace"))
    return msgspec.json.decode(answer, type=Receipt)


def _is_running(station_file: StationFile) -> bool:
    return station_file.progress.phase != "done" and psutil.pid_exists(station_file.pid)
