"""PX4 on its simulator MAVLink API, with its stock start-up script."""

import os
import select
import socket
import time
from collections.abc import Mapping
from pathlib import Path

from swarmtag_core.errors import InputError
from swarmtag_core.firmware.interface import Parameter
from swarmtag_core.live.plan import LOOPBACK
from swarmtag_core.mavlink.framing import CHECKSUM, HEADER, split_frames
from swarmtag_sim.bridges.px4_sensors import MOTORS_ID, RATE, Sensors, read_motors
from swarmtag_sim.bridges.sitl import Sitl, wait_at_most

AIRFRAME = 10016  # a plain quadrotor that expects an outside simulator
FIRST_PORT = 4560  # it connects to this plus its instance number
READ_PATIENCE = 0.1  # s of wall time
MOTORS_SIZE = HEADER + 81 + CHECKSUM

# The start-up script takes this from the PATH. Its own would listen on every interface. The data
# rate sets how often a link's thread wakes, so it is just enough for the agent's streams.
LINKS_SCRIPT = """\
mavlink start -d {agent} -b 921600 -r 2300 -m custom
mavlink start -d {operator} -b 921600 -r 1000 -m custom
"""
NO_LOGGER = "alias logger=true\n"  # the parameter for this differs between releases


class Px4Sitl(Sitl):
    STEP = PHYSICS_STEP = 1 / RATE
    LOG_FOLDER = "log"

    _listener: socket.socket
    _unfinished, _in_lockstep, _answered = b"", False, False

    def step(self) -> None:
        try:
            data = self._socket.recv(4096)
        except OSError:  # a step that it did not answer is made up for by the next
            data = b""
        if len(data) == MOTORS_SIZE and data[7] == MOTORS_ID and not self._unfinished:
            self.vehicle.drive(*read_motors(data))
        else:
            self._take(data)
        self._advance()

    def catch_up(self) -> None:
        """It reads its links in threads that lockstep does not wait for."""
        deadline = time.monotonic() + READ_PATIENCE
        while self._agent_line.is_unread() and time.monotonic() < deadline:
            time.sleep(1e-4)

    def _take(self, data: bytes) -> None:
        if not data:
            self._check_alive()
        frames, self._unfinished = split_frames(self._unfinished + data)
        for frame in frames:
            if frame.message_id == MOTORS_ID:
                self._in_lockstep = True
                self.vehicle.drive(*read_motors(frame.data))

    def _advance(self) -> None:
        self.vehicle.run()
        self.steps += 1
        try:
            self._socket.send(self._sensors.read(self.steps))
        except OSError:
            self.process.wait()  # it hangs up only as it ends
            self._check_alive()

    def _idle(self) -> None:
        """Its script needs the clock to run, but takes wall time, so this goes no faster."""
        if self._listener.fileno() >= 0:
            self._accept()
            return
        if self._in_lockstep and self._answered:
            for _ in range(5):
                self.step()
            return
        if select.select([self._socket], [], [], 0)[0]:
            self._take(self._socket.recv(4096))
            self._answered = self._in_lockstep
        self._advance()

    def _accept(self) -> None:
        if not select.select([self._listener], [], [], 0)[0]:
            self._check_alive()
            return
        with self._listener:
            self._socket = self.enter_context(self._listener.accept()[0])
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        wait_at_most(self._socket, 1)

    def _own(self) -> list[Parameter]:
        return [
            Parameter("MAV_SYS_ID", self._instance.vehicle),
            Parameter("SDLOG_PROFILE", 1),  # its usual topics
            Parameter("SYS_DM_BACKEND", 1),  # missions in memory
            Parameter("MC_AT_EN", 0),
            # One estimator: the spare ones would see the same thing.
            Parameter("EKF2_MULTI_IMU", 0),
            Parameter("SENS_IMU_MODE", 1),
        ]

    def _launch(self, values: Mapping[str, float], agent_line: str, operator_line: str) -> None:
        startup = self._program.resolve().parent.parent / "etc"
        if not (startup / "init.d-posix" / "rcS").is_file():
            raise InputError(
                f"PX4's start-up files are not in {startup}. Name the program where it was built, "
                "as in build/px4_sitl_default/bin/px4."
            )
        self._sensors = Sensors(self.vehicle, self._instance.vehicle, self._origin)
        self._listener = self.enter_context(socket.create_server((LOOPBACK, 0)))
        instance = self._listener.getsockname()[1] - FIRST_PORT
        for litter in ("px4_lock", "px4-sock"):
            self.callback(Path(f"/tmp/{litter}-{instance}").unlink, missing_ok=True)
        links = LINKS_SCRIPT.format(agent=agent_line, operator=operator_line)
        links += "" if self._plan.firmware.keep_logs else NO_LOGGER
        (self._home / "px4-rc.mavlink").write_text(links)
        environment = {
            "PATH": f"{self._home}:{os.defpath}",
            "PX4_SYS_AUTOSTART": str(AIRFRAME),
            "PX4_SIM_HOST_ADDR": LOOPBACK,
            **{f"PX4_PARAM_{name}": f"{value:.9g}" for name, value in values.items()},
        }
        program = str(self._program.resolve())
        self._spawn([program, "-d", "-i", str(instance), str(startup)], env=environment)
