"""What an operator sees and does, in a live match."""

import json
import os
import pty
import re
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

import swarmtag
from swarmtag.live.ports import FIRST_PORT, is_free
from swarmtag_ground.station_file import load_station_file

OTHER_RUN = Path(__file__).parents[1] / "format-1.mcap"

once = pytest.mark.parametrize("browser", ["chromium"])


def address(station_file):
    return f"{station_file.url}#token={station_file.token}"


@pytest.fixture
def press(page, button):
    def click(name, answer):
        button(name).click()
        expect(page.locator("#receipt")).to_have_text(answer)

    return click


def test_an_operator_runs_a_match_and_its_result_stays(live, page, button, press, cell, serve):
    # It serves there again after the run, when another test's run may have claimed the block.
    match = live("--wait", "--port", next(filter(is_free, range(14_000, FIRST_PORT))))
    receipt, phase = page.locator("#receipt"), page.locator("#phase")
    page.goto(f"{match.station_file.url}#token=stale")
    expect(receipt).to_contain_text("this address's token is not this run's")
    expect(button("Start")).to_be_disabled()
    page.goto(address(match.station_file))
    press("Check", "Pre-flight check: 3 of 3 confirmed (1-3)")
    assert "token" not in page.url
    with page.context.new_page() as second:
        second.goto(match.station_file.url)
        expect(second.get_by_role("button", name="Start")).to_be_enabled()

    button("Start").dblclick()
    expect(receipt).to_have_text("Start: 3 of 3 confirmed (1-3)")
    expect(phase).to_have_text("Episode 0 · in play")
    press("Hold all", "Hold all: 3 of 3 confirmed (1-3)")
    expect(cell(2, 2)).to_have_text("hold")
    cell(3).click()
    button("Take out").dblclick()
    expect(receipt).to_have_text("Take out: 1 of 1 confirmed (3)")
    expect(page.locator("#blue .count")).to_have_text("1 of 2")
    expect(page.locator("#red .standing")).to_have_text("100%leads")
    for name in ("End run", "Rematch"):
        button(name).click()
        expect(page.get_by_role("dialog")).to_contain_text(f"{name} calls episode 0 off")
        button("Keep playing").click()
    assert page.locator("#feed .control span").all_inner_texts() == [
        f"Operator: {control}" for control in ("withdraw 3", "hold", "start", "check")
    ]
    press("Resume", "Resume: 2 of 2 confirmed (1, 2)")
    press("Put back", "Put back: 1 of 1 confirmed (3)")
    press("Land all", "Land all: 3 of 3 confirmed (1-3)")
    expect(page.locator("#banner")).to_contain_text("Episode 0: Called off")
    button("Close").click()

    page.get_by_label("Red's policy").press_sequentially("chas")
    expect(page.locator("#feed")).to_contain_text("Operator: policy red chaser")
    expect(page.get_by_label("Red's policy")).to_have_value("chaser")
    expect(page.locator("#red .policy")).to_have_text("hover")  # which flew the score shown
    press("Rematch", "Rematch: 3 of 3 confirmed (1-3)")
    expect(phase).to_have_text("Episode 1 · on the ground")
    expect(page.locator("#feed")).to_contain_text("Red 1 tagged blue 2")
    button("End run").click()
    result = match.finish()
    (row,), (called_off,) = result["rows"], result["called_off"]
    assert (row["episode"], row["red_policy"], row["red_tags"]) == (1, "chaser", 2)
    assert (called_off["episode"], called_off["blue_survivors"]) == (0, 1)

    def expect_the_result():
        expect(page.locator("#connection")).to_have_text("Over")
        expect(page.locator("#banner")).to_contain_text("Episode 1: Red wins")
        expect(page.locator("#episodes td")).to_have_text([
            *("1", "Red wins", "chaser", "1/1", "2", "hover", "0/2", "0"),
            *("0", "Called off", "hover", "1/1", "0", "hover", "1/2", "0"),
            *("Total", "1 finished", "1 win", "1/1", "2", "0 wins", "0/2", "0"),
        ])  # fmt: skip
        expect(page.locator("#command")).to_have_text(f"swarmtag replay {match.folder}")

    expect_the_result()
    page.reload()
    expect_the_result()
    serve(OTHER_RUN, urlsplit(match.station_file.url).port)
    expect(button("Open the newer run")).to_be_visible()
    expect_the_result()
    button("Open the newer run").click()
    expect(page.locator("#connection")).to_have_text("Replay")


@once
def test_a_dead_or_hung_process_is_named_and_has_a_remedy(live, page, button, press, cell):
    match = live("--wait", duration=2)
    alerts, phase, connection = map(page.locator, ("#alerts", "#phase", "#connection"))
    page.goto(address(match.station_file))
    press("Check", "Pre-flight check: 3 of 3 confirmed (1-3)")
    match.process("agent 2").kill()
    expect(alerts).to_contain_text("The process 'agent 2' was killed by signal 9")
    press("Restart it", "Restart: 1 of 1 confirmed (2)")
    button("Start").click()
    expect(page.locator("#banner")).to_contain_text("Episode 0: Draw")
    expect(phase).to_have_text("Episode 0 · on the ground")

    hung = [psutil.Process(match.launcher.pid), match.process("ground")]
    try:
        for process in hung:
            process.suspend()
        expect(connection).to_have_text("No word from the station")
        expect(button("Rematch")).to_be_disabled()
    finally:
        for process in reversed(hung):
            process.resume()
    expect(connection).to_have_text("● Live")

    match.process("simulator").kill()
    expect(alerts).to_contain_text("The process 'simulator' was killed by signal 9")
    expect(connection).to_have_text("Stalled")
    press("Restart it", "Restart: 3 of 3 confirmed (1-3)")
    match.process("agent 3").kill()
    expect(cell(3, 1)).to_have_text("no agent")
    button("Rematch").click()
    button("Go on without it").click()
    expect(page.locator("#banner")).to_contain_text("Episode 1: Red wins")
    expect(page.locator("#blue .count")).to_have_text("1 of 2")
    button("End run").click()
    assert [row["winner"] for row in match.finish(status=3)["rows"]] == ["draw", "red"]


@once
def test_a_death_that_ends_a_run_is_named(live, page):
    match = live("--speed", "1", "--teams", "1v1")
    page.goto(address(match.station_file))
    expect(page.locator("#connection")).to_have_text("● Live")
    match.process("simulator").kill()
    expect(page.locator("#connection")).to_have_text("Over")
    expect(page.locator("#alerts")).to_contain_text("'simulator' was killed by signal 9")
    assert "Watch it again with" in match.launcher.communicate()[1]


@once
def test_a_run_without_wait_outlasts_a_landing_and_leads_to_its_replay(
    cli, wait_for, page, button, press
):
    (cli.folder / "long.toml").write_text("[clock]\nduration = 3600\n")
    screen, terminal = pty.openpty()
    launcher = cli.start(
        *("match", "long.toml", "--teams", "1v1", "--red", "hover", "--blue", "hover"),
        *("--speed", "max", "--out", "run"),
        stdout=terminal,
        stderr=terminal,
        env=os.environ | {"BROWSER": "true", "TERM": "xterm", "COLUMNS": "200"},
    )
    os.close(terminal)
    shown = bytearray()

    def read():
        with suppress(OSError), os.fdopen(screen, "rb", 0) as file:
            while part := file.read(4096):
                shown.extend(part)

    threading.Thread(target=read, daemon=True).start()
    page.goto(address(wait_for(lambda: load_station_file(cli.folder / "run"))))
    phase = page.locator("#phase")
    expect(phase).to_have_text("Episode 0 · in play")
    button("Land all").click()
    expect(phase).to_have_text("Episode 0 · on the ground")
    button("Rematch").click()
    expect(phase).to_have_text("Episode 1 · in play")
    press("Hold all", "Hold all: 2 of 2 confirmed (1, 2)")
    button("End run").click()
    button("Call it off").click()
    expect(page.locator("#ending")).to_contain_text("The run is over")
    button("Watch the replay").click()
    expect(page.get_by_label("Episode").locator("option")).to_have_text(
        ["Episode 0: Called off", "Episode 1: Called off"]
    )
    page.close()
    assert launcher.wait() == 3  # it has no score
    assert re.search(rb"Watch it again with: swarmtag replay \S*run", shown)
    result = json.loads((cli.folder / "run/result.json").read_text())
    assert [row["episode"] for row in result["called_off"]] == [0, 1]


@once
def test_a_sitl_swarm_is_shown_without_a_game(tmp_path, page, button, cell, serve):
    def expect_the_swarm():
        expect(page.locator("#phase")).to_have_text("0 of 2 armed")
        cell(2).click()
        expect(page.locator("#detail-name")).to_have_text("Vehicle 2")
        for part in ("#red", "#blue", "#controls", "#senses", "[data-action=withdraw]"):
            expect(page.locator(part)).to_be_hidden()

    with swarmtag.sitl(vehicles=2, out=tmp_path / "run", headless=True) as swarm:
        page.goto(swarm.page)
        expect_the_swarm()
        expect(cell(2, 1)).to_have_text("ready")
    page.goto(serve(tmp_path / "run"))
    expect_the_swarm()
