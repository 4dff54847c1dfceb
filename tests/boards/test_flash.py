import asyncio
import re
import shutil
import socket
import sys
import threading
import zipfile

import pytest

from swarmtag_core.errors import RunError
from swarmtag_core.live.keys import load_peer_key
from swarmtag_core.mavlink import AUTOPILOT_COMPONENT, mav
from swarmtag_ground.flashing.board import load_boards
from swarmtag_ground.flashing.wheels import WheelCache
from swarmtag_models.policies import SHIPPED, load_policy

from .lab import ROOT


def models(lab):
    return [host.model() for host in lab.hosts]


def test_a_makers_own_wheel_and_provider_are_used_and_no_reset_costs_the_model(new_lab):
    host = new_lab.add(provider="cuda", wheels="own")
    (wheels := new_lab.folder / "own").mkdir()
    with zipfile.ZipFile(wheels / "x-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("x-1.data/purelib/", "")
        wheel.writestr("x-1.data/purelib/xmod/__init__.py", "print('found')")
    assert "no CUDAExecutionProvider" in new_lab.cli("flash", "hover", status=2)[1]
    assert new_lab.cli("boards", status=3)[0]["boards"][0]["health"] == "no model"
    assert host.ssh(f"~/{ROOT}/program/run -c 'import xmod'") == "found"

    for provider, arguments, status in (
        ("cpu", ["hover"], 0),
        ("cpu", ["evader"], 0),
        ("cuda", ["chaser", "--reset"], 2),
    ):
        host.vehicle["provider"] = provider
        new_lab.write_fleet()
        new_lab.cli("flash", *arguments, status=status)
    shutil.rmtree(wheels)
    new_lab.cli("rollback")
    assert host.start_model() == load_policy("hover").sha256


def test_one_team_is_flashed_and_rolled_back(lab):
    shutil.copy(SHIPPED["chaser"], model := lab.folder / "a b;$(touch x)'[red]`touch x`.onnx")
    lab.cli("flash", model, "--team", "red")
    assert models(lab) == [model.name, model.name, "hover"]
    assert not [*lab.folder.glob("x"), *lab.folder.glob("home-*/x")]

    result, _ = lab.cli("boards")
    first = result["boards"][0]
    assert (first["health"], first["agent"], first["drift"]) == ("ok", "stopped", [])
    assert first["previous"]["name"] == "hover" and first["model"]["latency"] > 0

    _, said = lab.cli("rollback", status=2)
    assert "board-3: The team has no earlier model" in said
    assert models(lab) == ["hover"] * 3


def test_a_team_waits_for_all_its_boards_unless_told_otherwise(lab):
    lab.hosts[1].vehicle["provider"] = "cuda"
    lab.write_fleet()
    _, said = lab.cli("flash", "chaser", status=2)
    assert re.search("board-2: .*ONNX Runtime here has no CUDAExecutionProvider", said)
    assert models(lab) == ["hover", "hover", "chaser"]

    _, said = lab.cli("flash", "chaser", "--team", "red", "--partial", status=3)
    assert "Team red differs: switched: board-1; as before: board-2." in said
    lab.hosts[2].vehicle["id"] = 9
    lab.write_fleet()
    result, _ = lab.cli("boards", status=3)
    first, second, third = (" ".join(board["drift"]) for board in result["boards"])
    assert not first and "flashed as vehicle 3" in third
    assert "uses CPUExecutionProvider" in second and "newest model is chaser" in second

    lab.cli("rollback", "--team", "red")
    assert models(lab) == ["hover", "hover", "chaser"]


def test_a_board_that_hangs_is_reported_with_the_rest(lab):
    lab.hosts[0].set_python("exec sleep 1000")
    process = lab.start("flash", "chaser", "--timeout", 600)
    while "switched: board-3" not in (line := process.stderr.readline()):
        assert line
    process.terminate()
    assert "Team red is as it was.\nTeam blue switched." in process.communicate()[1]
    assert models(lab) == ["hover", "hover", "chaser"]

    _, said = lab.cli("flash", "chaser", "--team", "red", "--timeout", 0.5, status=3)
    assert "board-1" in said.partition("Error")[2] and "No answer in 0.5 s" in said
    assert "Team red is as it was" in said


def test_an_installation_may_be_slow_but_a_frozen_board_is_given_up(new_lab, monkeypatch):
    monkeypatch.setenv("SWARMTAG_SSH_CONFIG", str(new_lab.config))
    host, patience = new_lab.add(), 3
    host.set_python(f'[ "$1" = -I ] && exec {sys.executable} "$@"\nexec sleep 1000')

    async def install():
        (board,) = load_boards(new_lab.fleet, None, patience=120)
        facts = await board.claim()
        board.session.patience = patience
        installing = asyncio.create_task(board.install(facts, WheelCache(), reset=False))
        assert not (await asyncio.wait([installing], timeout=patience + 0.5))[0]
        for process in host.processes():
            process.suspend()
        with pytest.raises(RunError, match=f"No answer in {patience} s"):
            await installing
        await board.leave()

    asyncio.run(install())


@pytest.fixture
def autopilot(lab):
    """Gives the second board an autopilot, and runs a function when the board connects to it."""

    def serve(function):
        def accept():
            with server.accept()[0] as connection:
                function(connection)

        lab.hosts[1].vehicle["link"] = f"tcp:127.0.0.1:{server.getsockname()[1]}"
        lab.write_fleet()
        threading.Thread(target=accept, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        yield serve


def test_an_armed_autopilot_refuses_the_switch_and_its_team_goes_back(lab, autopilot):
    def beat(connection):
        armed = mav.MAVLink_heartbeat_message(2, 12, mav.MAV_MODE_FLAG_SAFETY_ARMED, 0, 4, 3)
        connection.sendall(armed.pack(mav.MAVLink(None, 2, AUTOPILOT_COMPONENT)))
        connection.recv(1)

    lab.hosts[0].vehicle["id"] = 9
    autopilot(beat)
    before = [host.record() for host in lab.hosts]
    _, said = lab.cli("flash", "chaser", "--team", "red", status=2)
    assert "board-2: Its autopilot is armed" in said
    assert [host.record() for host in lab.hosts] == before
    (key,) = lab.hosts[0].root.glob("keys/*/*")
    assert load_peer_key(key.parent, 1)


def test_a_link_that_another_program_holds_refuses_the_switch(lab):
    with socket.socket(type=socket.SOCK_DGRAM) as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        lab.hosts[2].vehicle |= {"link": f"udpin:{address}", "far_end": f"udpout:{address}"}
        lab.write_fleet()
        _, said = lab.cli("flash", "chaser", "--team", "blue", status=2)
    assert "cannot tell whether its autopilot is armed" in said
    assert models(lab) == ["hover"] * 3


def test_a_new_board_does_not_decide_where_its_team_rolls_back_to(lab):
    (lab.hosts[0].root / "board.json").unlink()
    lab.cli("flash", "chaser", "--team", "red")
    _, said = lab.cli("rollback", "--team", "red", "--partial", status=3)
    assert "board-1: It does not hold" in said
    assert models(lab) == ["chaser", "hover", "hover"]


def test_a_board_lost_while_it_switches_is_named(lab, autopilot):
    autopilot(lambda connection: lab.hosts[1].kill_all())
    _, said = lab.cli("flash", "chaser", "--team", "red", status=3)
    assert "as before: board-1; lost while switching, so on either model: board-2" in said


@pytest.mark.parametrize("pattern", ["models/*", "keys/*/*"])
def test_boards_finds_a_damaged_model_or_key_and_flash_mends_it(lab, pattern):
    (path,) = lab.hosts[2].root.glob(pattern)
    path.write_bytes(path.read_bytes()[:-2])
    result, said = lab.cli("boards", "--team", "blue", status=3)
    assert result["boards"][0]["health"] == "failed" and "damaged" in said
    lab.cli("flash", "hover", "--team", "blue")
    lab.cli("boards", "--team", "blue")
    assert lab.hosts[2].start_model() == load_policy("hover").sha256


def test_an_unknown_host_key_is_refused(new_lab):
    host = new_lab.add()
    (new_lab.folder / "known_hosts").write_text("")
    _, said = new_lab.cli("flash", "hover", status=3)
    assert "Host key verification failed" in said
    assert not host.root.exists()


def test_a_new_program_goes_live_only_with_its_teams_model(new_lab, write_model):
    hosts = [new_lab.add(wheels="own"), new_lab.add(wheels="own")]
    (wheels := new_lab.folder / "own").mkdir()
    new_lab.cli("flash", "hover")
    with zipfile.ZipFile(wheels / "x-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("xmod.py", "")

    def state():
        kept = ("programs/*", "libraries/*")
        return [
            [(host.root / "program").readlink(), host.record()]
            + [path for pattern in kept for path in host.root.glob(pattern)]
            for host in hosts
        ]

    before = state()
    too_slow = write_model([], decision_rate=1e9)
    assert "over half of a" in new_lab.cli("flash", too_slow, status=2)[1]
    assert state() == before

    # The first board switches, and must go back when the second refuses to.
    with socket.socket(type=socket.SOCK_DGRAM) as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        hosts[1].vehicle |= {"link": f"udpin:{address}", "far_end": f"udpout:{address}"}
        new_lab.write_fleet()
        assert "Team red is as it was" in new_lab.cli("flash", "chaser", status=2)[1]
    assert state() == before

    new_lab.cli("flash", "chaser")
    for host in hosts:
        assert host.model() == "chaser" and (host.root / "program/libraries/xmod.py").exists()
        assert len([*host.root.glob("programs/*"), *host.root.glob("libraries/*")]) == 2
