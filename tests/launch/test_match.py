import json
import signal
import socket

import psutil
import pytest

from swarmtag.live.ports import is_free

QUICK = ("--red", "chaser", "--blue", "hover", "--speed", "max", "--headless", "--json")


def running(pids):
    found = (process for process in psutil.process_iter(["status"]) if process.pid in pids)
    return [process for process in found if process.info["status"] != psutil.STATUS_ZOMBIE]


def in_phase(launcher, phase):
    assert any(line.strip().endswith(phase) for line in launcher.stderr)


def read(cli, name):
    return json.loads((cli.folder / "run" / name).read_text())


def test_the_papers_match_repeats_for_a_seed_beside_another_and_agrees_with_eval(cli):
    twins = [cli.start("match", *QUICK, "--seed", 4, "--out", out) for out in ("run", "twin")]
    outputs = [launcher.communicate() for launcher in twins]
    assert [launcher.returncode for launcher in twins] == [0, 0], outputs
    first, second = (json.loads(stdout) for stdout, _ in outputs)
    assert first.pop("wall_seconds") > 0 < second.pop("wall_seconds")
    assert first == second
    assert (first["red"]["size"], first["blue"]["size"]) == (8, 16)
    assert (first["failsafes"], first["dropped_agents"], first["missed_decisions"]) == (0, 0, 0)
    agents = {pid for name, pid in read(cli, "processes.json").items() if "agent" in name}
    assert len(agents) == 24
    assert not running(agents)
    evaluated = cli("eval", *QUICK[:4], "--seed", 4, "--episodes", 1, "--json").json
    assert first["red"]["tags"] == pytest.approx(evaluated["red"]["tags"], abs=2)
    assert first["red"]["tags"] > 11


def test_episodes_follow_each_other_without_new_processes(cli):
    result = cli("match", *QUICK, "--teams", "1v1", "--episodes", 2).json
    assert [row["episode"] for row in result["rows"]] == [0, 1]
    assert result["red"]["tags"] == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_or_port_outlives_the_launcher(cli, wait_for, number):
    launcher = cli.start("match", "--teams", "1v2", *QUICK[:4], "--headless", "--out", "run")
    in_phase(launcher, "Staging")
    family = [child.pid for child in psutil.Process(launcher.pid).children(recursive=True)]
    plan = read(cli, "plan.json")
    ports = [plan["simulator_port"], plan["ground_port"], plan["seats"][0]["operator_port"]]
    assert len(family) >= 5
    assert not any(map(is_free, ports))
    launcher.send_signal(number)
    assert launcher.wait() != 0
    wait_for(lambda: not running(family))


def test_a_killed_agent_stalls_nothing_and_the_run_counts_as_broken(cli):
    launcher = cli.start("match", *QUICK, "--teams", "2v1", "--episodes", 2, "--out", "run")
    in_phase(launcher, "staging")
    psutil.Process(read(cli, "processes.json")["agent 2"]).kill()
    stdout, stderr = launcher.communicate()
    assert launcher.returncode == 3
    assert "'agent 2' was killed by signal 9" in stderr
    result = json.loads(stdout)
    assert (result["episodes"], result["dropped_agents"]) == (2, 1)


def test_a_process_that_cannot_start_is_named_with_its_last_output(cli):
    ends = 'link = "serial:no such device:57600"\nfar_end = "udpin:127.0.0.1:0"'
    (cli.folder / "fleet.toml").write_text(f'[[vehicle]]\nid = 1\nteam = "Red"\n{ends}')
    run = cli("match", *QUICK, "--teams", "1v1", "--fleet", "fleet.toml", "--out", "run", status=2)
    assert "Agent 1: Cannot open serial:no such device:57600" in run.stderr
    assert not running(read(cli, "processes.json").values())


def test_bad_input_is_refused_before_anything_starts(cli, write_model):
    (cli.folder / "typo.toml").write_text("[arena]\nradios = 100")
    (cli.folder / "crowd.toml").write_text("[arena]\nradius = 2000")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for arguments, message in (
            (["typo.toml"], "Did you mean 'radius'"),
            (["--red", "chasser"], "Did you mean 'chaser'"),
            (["--red", "typo.toml"], "typo.toml is not a whole ONNX model"),
            (["--red", write_model([], decision_rate=10.0)], "trained for 10 decisions a second"),
            (["--port", port], f"Port {port} is in use"),
            (["crowd.toml", "--teams", "128v127"], "254 vehicles at most"),
            (["--out", "."], "is not empty"),
        ):
            assert message in cli("match", *QUICK, *arguments, status=2).stderr
    assert not (cli.folder / "runs").exists()


@pytest.mark.parametrize(("victim", "status"), [("launcher", 143), ("simulator", 3)])
def test_a_run_that_is_cut_short_keeps_its_finished_episodes(cli, wait_for, victim, status):
    launcher = cli.start("match", *QUICK, "--teams", "1v1", "--episodes", 999, "--out", "run")
    wait_for((cli.folder / "run/result.json").exists)
    psutil.Process(read(cli, "processes.json").get(victim, launcher.pid)).terminate()
    stdout, stderr = launcher.communicate()
    assert launcher.returncode == status
    assert "The run did not finish" in stderr
    result = json.loads(stdout)
    assert (result["finished"], result["rows"][0]["red_tags"]) == (False, 1)
    assert result["rows"][0] == read(cli, "result.json")["rows"][0]
