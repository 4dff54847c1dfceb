"""What `sitl` does. A thread supervises the processes, so that the caller is free to fly."""

import atexit
import math
import threading
from concurrent.futures import Future
from contextlib import ExitStack
from multiprocessing import Pipe
from pathlib import Path

from swarmtag.api.entry_points import optional_path
from swarmtag.api.swarms import Endpoint, SitlOptions, SitlVehicle
from swarmtag.live import planning, ports, sitl_processes
from swarmtag.live.sitl_processes import Milestone
from swarmtag.live.supervisor import Supervisor
from swarmtag.terminal.console import say, warn
from swarmtag.terminal.scoreboard import open_browser
from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, RunError, SwarmtagError, SwarmtagWarning
from swarmtag_core.frames import SITE_LATITUDE, SITE_LONGITUDE
from swarmtag_core.game.start import parking_states
from swarmtag_core.live.fleet import Fleet, load_fleet
from swarmtag_core.live.plan import Plan, SitlChoices, addresses
from swarmtag_core.storage.files import write_json
from swarmtag_core.storage.folders import new_folder
from swarmtag_sim.scenarios import load_scenario

SPEEDS = (0.01, 1000)


class SitlRun:
    """It is made once every vehicle can arm."""

    def __init__(self, options: SitlOptions) -> None:
        with ExitStack() as stack:
            self._plan, self.folder = _prepare(options, stack)
            self._held = stack.pop_all()
        self.vehicles = _describe(self._plan)
        assert self._plan.sitl
        self.for_all = Endpoint(**addresses(self._plan.sitl.port_for_all))
        self.origin = {"latitude": SITE_LATITUDE, "longitude": SITE_LONGITUDE, "altitude": 0.0}
        self.page, self._headless = "", options.headless
        self._stopping, self._stop = Pipe(duplex=False)
        self._ready, self._ended = Future[None](), Future[None]()
        self._told = False  # whether an error has been raised to the caller
        self._awaited = False  # whether the caller waits to be told
        try:
            threading.Thread(target=self._supervise, name="sitl", daemon=True).start()
            atexit.register(self.close)  # multiprocessing would wait for the processes for ever
            self._ready.result()
        except BaseException:
            self._told = True
            self.close()
            raise

    def wait(self) -> None:
        self._awaited = True
        if error := self._ended.exception():
            self._told = True
            raise error

    def close(self) -> None:
        self._stop.close()
        self._ended.exception()
        atexit.unregister(self.close)
        if not self._told:
            self.wait()

    def _supervise(self) -> None:
        try:
            with self._held, self._stopping, Supervisor(self.folder / "logs") as supervisor:
                self._follow(supervisor)
        except BaseException as error:
            self._ended.set_exception(error)
            if not self._ready.done():
                self._ready.set_exception(error)
            elif not self._awaited:  # its script may be waiting for telemetry
                say(f"The swarm has broken. {error}")
        else:
            self._ended.set_result(None)

    def _follow(self, supervisor: Supervisor) -> None:
        pipes = []
        for process in (sitl_processes.ground, sitl_processes.simulator):
            reader, writer = supervisor.pipe()
            supervisor.start(process.__name__, process, self._plan, self.folder, writer)
            pipes.append(reader)
        write_json(self.folder / "processes.json", supervisor.pids())
        while not self._stopping.poll():
            ended = supervisor.watch(self._stopping, *pipes)
            for pipe in pipes:
                while pipe.poll():
                    if (news := pipe.recv()) is Milestone.OVER:
                        return
                    self._hear(news)
            for how in ended.values():
                raise RunError(str(how)) if self._ready.done() else how

    def _hear(self, news: object) -> None:
        match news:
            case Milestone.READY:
                self._ready.set_result(None)
            case sitl_processes.Page(url):
                self.page = url
                say(f"Watch it at {url}")
                if not self._headless:
                    open_browser(url)
            case SwarmtagWarning():
                warn(str(news))
            case SwarmtagError():
                raise news
            case line:
                say(str(line))


def _prepare(options: SitlOptions, stack: ExitStack) -> tuple[Plan, Path]:
    """Check the options, and take the ports and the folder for as long as `stack` lasts."""
    speed, scenario = _read_speed(options.speed), load_scenario(options.scenario)
    fleet = load_fleet(Path(options.fleet)) if options.fleet else Fleet()
    vehicles = planning.list_sitl_vehicles(options.vehicles, fleet)
    planning.check_addresses(options)
    firmware = planning.choose_firmware_for(vehicles, scenario, options)
    first_port = stack.enter_context(ports.claim_block(len(vehicles), fleet.first_port))
    folder = stack.enter_context(new_folder(optional_path(options.out), "sitl"))
    plan = planning.make_plan(
        scenario,
        {},
        fleet,
        first_port,
        autopilot=options.autopilot,
        page_port=options.port,
        page_host=options.listen,
        forward=options.forward,
        firmware=firmware,
        vehicles=vehicles,
        sitl=SitlChoices(speed, options.seconds, first_port + ports.ALL_VEHICLES),
    )
    write_json(folder / "plan.json", plan)
    say(f"Keeping this run in {folder}")
    return plan, folder


def _read_speed(given: str | float) -> float | None:
    if str(given).lower() == "max":
        return None
    try:
        speed = float(given)
    except ValueError:
        speed = math.nan
    if not SPEEDS[0] <= speed <= SPEEDS[1]:
        raise InputError(
            f"speed is {given!r}, not 'max' or a number from {SPEEDS[0]:,} to {SPEEDS[1]:,}."
        )
    return speed


def _describe(plan: Plan) -> list[SitlVehicle]:
    places = parking_states(len(plan.instances))[:, [col.NORTH, col.EAST]].tolist()
    return [
        SitlVehicle(
            **addresses(instance.program_port),
            system=instance.vehicle,
            autopilot=instance.autopilot,
            north=north,
            east=east,
        )
        for instance, (north, east) in zip(plan.instances, places, strict=True)
    ]
