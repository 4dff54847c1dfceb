"""PX4 HITL over a pseudo-terminal: against a mock, and with PX4 SITL standing in for the board."""

import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest

import swarmtag
from swarmtag.live.firmware_choices import choose_firmware
from swarmtag.live.planning import make_plan
from swarmtag.live.ports import claim_block
from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, RunError
from swarmtag_core.firmware.px4 import Px4
from swarmtag_core.frames import SITE
from swarmtag_core.game.start import start_states
from swarmtag_core.live.fleet import Fleet, Vehicle
from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.link import Link
from swarmtag_sim.bridges import px4
from swarmtag_sim.bridges.controller import LEVEL, Controller
from swarmtag_sim.bridges.relay import End
from swarmtag_sim.bridges.terminal import Terminal
from swarmtag_sim.live.backend import parked

from ..conftest import needs

PX4, HITL = Px4(), mav.MAV_MODE_FLAG_HIL_ENABLED
ORIGIN = mav.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN


@contextmanager
def every_millisecond(job):
    stop = threading.Event()

    def repeat():
        while not stop.wait(0.001):
            job()

    (thread := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


class MockBoard:
    """It keeps parameters, counts what it hears, and answers sensors with full throttle."""

    def __init__(self, scenario, line, backup, flags, system):
        ours = (*PX4.parameters(scenario), *PX4.tuning(scenario))
        self.parameters = {p.name: p.value if p.needs_restart else type(p.value)(7) for p in ours}
        self.parameters |= {p.name: 1.5 for p in LEVEL} | {"HIL_ACT_FUNC1": 101}
        del self.parameters["MC_YAW_TQ_CUTOFF"]  # as before 1.16
        self.has_flown = False
        self.heard, self.backed_up_first = Counter(), True
        self._link, self._backup, self._flags = (
            Link(line, system, 1, mav.mavlink_map),
            backup,
            flags,
        )

    def serve(self):
        for message in self._link.receive():
            self.heard[message.get_type(), message.get_srcSystem()] += 1
            self._link.send(self._answer(message))

    def _answer(self, message):
        names = list(self.parameters)
        match message.get_type():
            case "HEARTBEAT":
                return [mav.MAVLink_heartbeat_message(2, PX4.autopilot_type, self._flags, 0, 3, 3)]
            case "HIL_SENSOR":
                return [mav.MAVLink_hil_actuator_controls_message(0, [1] * 16, 1, 1)]
            case "PARAM_REQUEST_LIST":
                return map(self._value, names[::2])  # the rest are lost
            case "COMMAND_LONG" if message.param1 == ORIGIN and self.has_flown:
                return [mav.MAVLink_gps_global_origin_message(*SITE)]
            case "PARAM_REQUEST_READ" if message.param_id in ("", *names):
                return [self._value(message.param_id or names[message.param_index])]
            case "PARAM_SET":
                self.backed_up_first &= self._backup.exists()
                value = PX4.decode_parameter(message.param_value, message.param_type)
                self.parameters[message.param_id] = value
                return [self._value(message.param_id)]
        return []

    def _value(self, name):
        value, index = (
            PX4.encode_parameter(self.parameters[name]),
            list(self.parameters).index(name),
        )
        return mav.MAVLink_param_value_message(name.encode(), *value, len(self.parameters), index)


@pytest.fixture
def plug_in(paper, tmp_path):
    scenario = paper.changed(red={"size": 1}, blue={"size": 1})
    with ExitStack() as stack:

        def plug(flags=HITL, system=1, baud=921_600):
            line = stack.enter_context(closing(Terminal()))
            fleet = Fleet(vehicle=(Vehicle(1, "red", controller=f"serial:{line.path}:{baud}"),))
            plan = make_plan(scenario, {}, fleet, stack.enter_context(claim_block(2)))
            spawn = parked(start_states(scenario, 0, 0))[0]
            controller = stack.enter_context(
                Controller(plan, plan.instances[0], spawn, SITE, tmp_path)
            )
            board = MockBoard(scenario, line, controller.backup, flags, system)
            stack.enter_context(every_millisecond(board.serve))
            return controller, board, plan.instances[0]

        yield plug


def test_sensors_agent_and_operator_share_the_line_and_parameters_come_back(plug_in, wait_for):
    controller, board, instance = plug_in()
    before = dict(board.parameters)
    controller.connect()
    assert board.parameters["THR_MDL_FAC"] == 1 and board.backed_up_first
    rows = [line.split("\t") for line in controller.backup.read_text().splitlines()[2:]]
    assert {name: float(value) for _, _, name, value, _ in rows} == before

    controller.start()
    for address, system in (
        (instance.link, 1),
        (f"udpout:127.0.0.1:{instance.operator_port}", 255),
    ):
        with closing(Link(address, system, 190, {mav.MAVLINK_MSG_ID_HEARTBEAT})) as user:
            user.send([mav.MAVLink_heartbeat_message(6, 8, 0, 0, 4, 3)])
            assert wait_for(user.receive)[0].base_mode == HITL
    wait_for(lambda: board.heard["HIL_GPS", 1] > 3)
    controller.close()
    assert controller.vehicle.state()[col.V_DOWN] < -1
    assert board.heard["HEARTBEAT", 1] == 1 and board.parameters == before


def test_a_restarted_simulator_keeps_the_first_backup_and_puts_that_back(plug_in):
    first, board, _ = plug_in()
    own = dict(board.parameters)
    first.connect()
    saved, left_by_a_kill = first.backup.read_text(), dict(board.parameters)
    first.close()
    second, board, _ = plug_in()
    board.parameters = left_by_a_kill
    second.connect()
    second.close()
    assert second.backup.read_text() == saved and board.parameters == own


@pytest.mark.parametrize(
    ("flags", "system", "words"),
    [(0, 1, "not in HITL"), (HITL | 128, 1, "still armed"), (HITL, 2, "system id 2")],
)
def test_an_unfit_board_is_neither_set_nor_fed(plug_in, flags, system, words):
    controller, board, _ = plug_in(flags, system)
    with pytest.raises(InputError, match=words):
        controller.connect()
    assert {kind for kind, _ in board.heard} == {"HEARTBEAT"}


def test_doctor_names_each_trap_and_a_match_refuses_them(plug_in, tmp_path):
    controller, board, instance = plug_in(baud=115_200)
    del board.parameters["HIL_ACT_FUNC1"], board.parameters["SENS_GPS0_DELAY"]
    board.parameters |= {"EKF2_GPS_DELAY": 110.0, "SENS_BOARD_ROT": 4}
    board.has_flown = True
    (fleet := tmp_path / "fleet.toml").write_text(
        f'vehicle = [{{id = 1, team = "red", controller = "{instance.controller}"}}]'
    )
    with pytest.raises(RunError) as diagnosis:
        swarmtag.doctor(fleet=fleet)
    with pytest.raises(InputError) as refusal:
        controller.connect()
    for mend in (
        "CONFIG_MODULES_SIMULATION_PWM_OUT_SIM=y",
        "Change EKF2_GPS_DELAY from 110 to 10",
        "Change SENS_BOARD_ROT from 4 to 0",
        "115200 baud cannot carry",
        "Restart it before each match",
    ):
        assert mend in str(diagnosis.value) and mend in str(refusal.value)
    assert not {"PARAM_SET", "HIL_SENSOR"} & {kind for kind, _ in board.heard}


def test_doctor_passes_a_fit_controller_until_its_link_is_throttled(plug_in, tmp_path):
    _, board, instance = plug_in()
    board.parameters |= {"MAV_0_CONFIG": 101, "SER_TEL1_BAUD": 921_600, "MAV_0_RATE": 0}
    (fleet := tmp_path / "fleet.toml").write_text(
        f'vehicle = [{{id = 1, team = "red", controller = "{instance.controller}"}}]'
    )
    assert [row["ok"] for row in swarmtag.doctor(fleet=fleet).table()] == [True] * 5
    board.parameters["MAV_0_RATE"] = 1200
    with pytest.raises(RunError, match="Set MAV_0_RATE to 0"):
        swarmtag.doctor(fleet=fleet)


class SitlBoard(px4.Px4Sitl):
    """PX4 SITL behind one line. Its clock is its sensors', so they are stamped anew as they pass.

    While nobody feeds it, it stands on the ground with no GPS.
    """

    def plug_in(self):
        self.start()
        self._sensors._gps = lambda now, state: b""
        while not self.boot():
            self.step() if self.in_lockstep else self.idle()
            time.sleep(0.001)
        self._socket.setblocking(False)
        self.usb = End(self.enter_context(closing(Terminal())))
        self._codec, self._fed_at = mav.MAVLink(None, 1, 1), 0
        self.enter_context(every_millisecond(self._serve))

    def _align(self):
        yield

    def _serve(self):
        link, codec = self._relays[0].line, self._codec
        for frame in self.usb.read():
            if frame.message_id in (mav.MAVLINK_MSG_ID_HIL_SENSOR, mav.MAVLINK_MSG_ID_HIL_GPS):
                self.steps += frame.message_id == mav.MAVLINK_MSG_ID_HIL_SENSOR
                message, self._fed_at = codec.decode(bytearray(frame.data)), time.monotonic()
                message.time_usec = self.steps * 4000
                self._socket.send(message.pack(codec))
            else:
                link.write([frame])
        if time.monotonic() - self._fed_at > 0.5:
            self._advance()
        with suppress(BlockingIOError):
            self.usb.transport.write(self._socket.recv(65_536), None)
        for frame in link.read():
            data = frame.data
            if frame.message_id == mav.MAVLINK_MSG_ID_HEARTBEAT:
                beat, codec.seq = codec.decode(bytearray(data)), frame.sequence
                beat.base_mode |= HITL
                data = beat.pack(codec)
            elif b"PWM_MAIN_FUNC1\0" in data:  # pwm_out_sim's has another name on a board
                told, codec.seq = codec.decode(bytearray(data)), frame.sequence
                place = (told.param_value, told.param_type, told.param_count, told.param_index)
                data = mav.MAVLink_param_value_message(b"HIL_ACT_FUNC1", *place).pack(codec)
            self.usb.transport.write(data, None)


@needs("px4")
def test_px4_flies_a_match_through_one_serial_line(cli, paper, tmp_path, monkeypatch):
    monkeypatch.setattr(px4, "AGENT_LINKS", ("-r 40000 -m custom", px4.AGENT_LINKS[1]))
    scenario = paper.changed(red={"size": 1}, blue={"size": 1}, start={"front": 40})
    (tmp_path / "near.toml").write_text("start = {front = 40, low = 25, high = 30}")
    spawn, firmware = parked(start_states(scenario, 0, 0))[0], choose_firmware(scenario, ["px4"])
    with claim_block(2) as first:
        plan = make_plan(scenario, {}, Fleet(), first, autopilot="px4", firmware=firmware)
        with SitlBoard(plan, plan.instances[0], spawn, SITE, tmp_path) as board:
            board.plug_in()
            line = f"serial:{board.usb.transport.path}:921600"
            (tmp_path / "fleet.toml").write_text(
                f'vehicle = [{{id = 1, team = "red", controller = "{line}"}}]'
            )
            options = (
                "--teams",
                "1v1",
                "--red",
                "chaser",
                "--blue",
                "hover",
                "--fleet",
                "fleet.toml",
            )
            result = cli(
                "match", "near.toml", *options, "--headless", "--json", "--out", "run"
            ).json
    assert (result["red"]["tags"], result["failsafes"]) == (1, 0)
    assert (tmp_path / "run/vehicle-1.params").read_text().count("\n") > 500
