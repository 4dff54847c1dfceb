"""PX4 on its simulator MAVLink API, with its stock start-up script and two fragments of ours."""

import os
import secrets
import socket
import time
from collections.abc import Mapping
from pathlib import Path

from swarmtag_core.errors import InputError
from swarmtag_core.firmware.interface import Parameter
from swarmtag_core.live.plan import LOOPBACK
from swarmtag_core.mavlink.framing import CHECKSUM, HEADER, split_frames
from swarmtag_sim.bridges import preflight
from swarmtag_sim.bridges.parameter_sync import Job
from swarmtag_sim.bridges.px4_sensors import MOTORS_ID, RATE, Px4Sensors, read_motors
from swarmtag_sim.bridges.sitl import Sitl, is_readable, wait_at_most

AIRFRAME = 10016  # a plain quadrotor that expects an outside simulator
READ_PATIENCE = 0.1  # s of wall time
MOTORS_SIZE = HEADER + 81 + CHECKSUM

# The start-up script takes both fragments from the PATH. In every release this one comes after
# the stock system id and defaults, which would undo ours, and before the modules that read them.
SIMULATOR_SCRIPT = """\
{parameters}
alias uxrce_dds_client=true
simulator_mavlink start -t {host} {port}
"""
# The stock links would listen on every interface.
LINKS_SCRIPT = """\
mavlink start -d {lines[0].path} -b 921600 {options[0]}
mavlink start -d {lines[1].path} -b 921600 {options[1]}
"""
# The data rate sets how often a link's thread wakes, so it is just enough for an agent's streams.
AGENT_LINKS = ("-r 2300 -m custom", "-r 1000 -m custom")
EXTERNAL_LINKS = ("-r 80000 -m onboard", "-r 10000")  # with the streams of stock 14540 and 14550
NO_LOGGER = "alias logger=true\n"  # the parameter for this differs between releases


class Px4Sitl(Sitl):
    STEP = 1 / RATE
    LOG_FOLDER = "log"
    ID_OPTION = "-i {instance}"

    _listener: socket.socket
    _unfinished, _is_up = b"", False

    def step(self) -> None:
        while True:
            try:
                data = self._socket.recv(4096)
            except BlockingIOError:
                self._wait_on()
                # As it boots it may skip an answer, and the next step makes up for that.
                if self.instance.attach and self._is_up:
                    continue
            except OSError:
                self._hung_up()
            else:
                if len(data) == MOTORS_SIZE and data[7] == MOTORS_ID and not self._unfinished:
                    self.vehicle.drive(*read_motors(data))
                else:
                    self._take(data)
            break
        self._advance()

    def idle(self) -> None:
        """Its script needs the clock to run, and it answers only once that has started motors."""
        if self._listener.fileno() >= 0:
            self._accept()
            return
        if is_readable(self._socket):
            self._take(self._socket.recv(4096))
        self._advance()

    def catch_up(self) -> None:
        """It reads its links in threads that lockstep does not wait for."""
        deadline = time.monotonic() + READ_PATIENCE
        while self._process and self._lines[0].is_unread() and time.monotonic() < deadline:
            time.sleep(1e-4)

    def _take(self, data: bytes) -> None:
        if not data:
            self._hung_up()
        frames, self._unfinished = split_frames(self._unfinished + data)
        for frame in frames:
            if frame.message_id == MOTORS_ID:
                self.in_lockstep = True
                self.vehicle.drive(*read_motors(frame.data))

    def _advance(self) -> None:
        self.vehicle.run()
        self.steps += 1
        try:
            self._socket.send(self._sensors.read(self.steps))
        except OSError:
            self._hung_up()

    def _accept(self) -> None:
        if not is_readable(self._listener):
            self._check_alive()
            return
        with self._listener:
            self._socket = self.enter_context(self._listener.accept()[0])
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        wait_at_most(self._socket, 1)

    def _align(self) -> Job[bool]:
        self._is_up = True
        return preflight.await_armable(self._sync, self._origin)

    def _restore(self, before: list[Parameter], backup: Path) -> None:
        self._is_up = False  # the signal that ends a run may come between an answer and its step
        super()._restore(before, backup)

    def _needed(self) -> list[Parameter]:
        return []

    def _own(self) -> list[Parameter]:
        return [
            Parameter("MAV_SYS_ID", self.instance.vehicle),
            Parameter("MAV_PROTO_VER", 2),
            Parameter("IMU_INTEG_RATE", RATE),
            Parameter("SDLOG_PROFILE", 1),  # its usual topics
            Parameter("MC_AT_EN", 0),
            Parameter("IMU_GYRO_FFT_EN", 0, optional=True),
            # One estimator: the spare ones would see the same thing.
            Parameter("EKF2_MULTI_IMU", 0),
            Parameter("SENS_IMU_MODE", 1),
        ]

    def _listen(self, port: int) -> None:
        self._sensors = Px4Sensors(self.vehicle, self.instance.vehicle, self._origin)
        self._listener = self.enter_context(socket.create_server((LOOPBACK, port)))

    def _launch(self, values: Mapping[str, float]) -> None:
        startup = self._program.parent.parent / "etc"
        if not (startup / "init.d-posix" / "rcS").is_file():
            raise InputError(
                f"PX4's start-up files are not in {startup}. Name the program where it was built "
                "or installed, as in build/px4_sitl_default/bin/px4 or /opt/px4/bin/px4."
            )
        self._listen(0)
        number = 10**6 + secrets.randbelow(10**9)  # it names files that all on the machine share
        process = self._make_process([f"/tmp/px4_lock-{number}", f"/tmp/px4-sock-{number}"])
        settings = "\n".join(f"param set {name} {value:.10g}" for name, value in values.items())
        port = self._listener.getsockname()[1]
        (process.home / "px4-rc.simulator").write_text(
            SIMULATOR_SCRIPT.format(parameters=settings, host=LOOPBACK, port=port)
        )
        options = EXTERNAL_LINKS if self.instance.external else AGENT_LINKS
        links = LINKS_SCRIPT.format(lines=self._lines, options=options)
        links += "" if self._plan.firmware.keep_logs else NO_LOGGER
        (process.home / "px4-rc.mavlink").write_text(links)
        environment = {"PATH": f"{process.home}:{os.defpath}", "PX4_SYS_AUTOSTART": str(AIRFRAME)}
        process.start([str(self._program), "-d", "-i", str(number), str(startup)], env=environment)
