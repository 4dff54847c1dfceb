"""The baseline for benchmarks/agent.py: the play loop as one would first write it.

It uses `mavutil` and ONNX Runtime with default settings, or with one thread. It has no failsafes.
"""

import os
import sys
import time

import msgspec
import numpy as np
import zmq

from swarmtag_core.frames import from_fix
from swarmtag_core.game.limits import limit_command
from swarmtag_core.game.observation import rules_row
from swarmtag_core.live.messages import Answer, Inference, Orders, Report, Tick


def main(vehicle, link, simulator, ground, model, threads):
    os.environ["MAVLINK20"] = "1"
    import onnxruntime
    from pymavlink import mavutil

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(threads)  # 0 is the default
    session = onnxruntime.InferenceSession(model, options)
    autopilot = mavutil.mavlink_connection(link, source_system=vehicle, source_component=191)
    sockets = []
    for address in (simulator, ground):
        sockets.append(zmq.Context.instance().socket(zmq.DEALER))
        sockets[-1].routing_id = b"%d" % vehicle
        sockets[-1].connect(address)
    ticks, station = sockets
    autopilot.mav.heartbeat_send(18, 8, 0, 0, 4)
    orders = msgspec.msgpack.decode(station.recv(), type=Orders)
    scenario = orders.scenario
    rules = rules_row(scenario, orders.team)

    while True:
        tick = msgspec.msgpack.decode(ticks.recv(), type=Tick)
        while station.poll(0):
            orders = msgspec.msgpack.decode(station.recv(), type=Orders)
        while autopilot.recv_match(blocking=False):
            pass
        if round(tick.time * 5) % 5 == 0:
            autopilot.mav.heartbeat_send(18, 8, 0, 0, 4)
        at, turn = (autopilot.messages.get(name) for name in ("GLOBAL_POSITION_INT", "ATTITUDE"))
        if not (at and turn):
            continue
        own = np.array(
            [
                *from_fix(tick.origin, at.lat, at.lon, at.alt),
                *(at.vx / 100, at.vy / 100, at.vz / 100, turn.roll, turn.pitch, turn.yaw),
                *(turn.rollspeed, turn.pitchspeed, turn.yawspeed, tick.held, tick.time_left),
            ],
            np.float32,
        )
        contacts = np.frombuffer(tick.contacts, np.float32).reshape(1, -1, 8)
        mask = np.ones(contacts.shape[:2], np.float32)
        feed = {"own": own[None], "contacts": contacts, "mask": mask, "rules": rules[None]}
        began = time.perf_counter()
        raw = session.run(None, feed)[0][0]
        seconds = time.perf_counter() - began
        command = limit_command(raw, turn.roll, turn.pitch, rules, 0.2, turn.yawspeed)
        throttle = command[3] * scenario.airframe.hover_throttle
        autopilot.mav.set_attitude_target_send(
            0, vehicle, 1, 128, (1, 0, 0, 0), *command[:3], throttle
        )
        ticks.send(msgspec.msgpack.encode(Answer(tick.time, True, None)))
        decision = Inference(tick.contacts, command, seconds)
        report = Report(
            tick.time, 0, "playing", "", "commanded", True, orders.policy, 0.0,
            autopilot.packet_loss(), 0, own.tobytes(), decision,
        )  # fmt: skip
        station.send(msgspec.msgpack.encode(report))


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
