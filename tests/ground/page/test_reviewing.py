"""What a reviewer sees and does, in a replay."""

import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import swarmtag
from swarmtag_core import columns as col
from swarmtag_core.game.scenario import SHIPPED
from swarmtag_core.live.messages import unpack_array
from swarmtag_ground.recording.reader import Recording

TWO_EPISODES = Path(__file__).parents[1] / "format-1-two-episodes.mcap"
# `match --teams 1v1 --red chaser --blue evader --autopilot ardupilot --speed max`, for 12 s.
ARDUCOPTER = Path(__file__).with_name("arducopter.mcap")
SEEK = "(time) => { seek.value = time; seek.dispatchEvent(new Event('input')); }"
# Which of the page's strong colours a canvas plainly shows.
PAINT = """(canvas) => {
  const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  const count = { red: 0, blue: 0, amber: 0, green: 0 };
  for (let i = 0; i < data.length; i += 4) {
    const [r, g, b, a] = data.subarray(i, i + 4);
    if (a > 150 && r > 230 && b < 110) count[g > 170 ? 'amber' : 'red']++;
    if (a > 150 && b > 230 && r < 100) count.blue++;
    if (a > 150 && g > 200 && r < 110 && b < 180) count.green++;
  }
  return Object.keys(count).filter((colour) => count[colour] > 10);
}"""
# How light a canvas is at a share of its width, just above its middle.
SHADE = """(canvas, share) =>
  canvas.getContext('2d').getImageData(share * canvas.width, canvas.height / 2 - 2, 1, 1).data[1]"""
# The box of each element that is shown, wide enough for any text that spills out of it.
BOXES = """(elements) => elements.filter((each) => each.checkVisibility()).map((each) => {
  const { left, top, right, bottom } = each.getBoundingClientRect();
  const spills = getComputedStyle(each).overflowX === 'visible';
  const end = spills ? Math.max(right, left + each.scrollWidth) : right;
  return [each.id || each.className || each.tagName, left, top, end, bottom];
})"""
PANELS = "header :is(.title, .figures > *, .standing, .time, .source), main > *, aside > *"

once = pytest.mark.parametrize("browser", ["chromium"])


@pytest.fixture
def watch(page, button):
    """Opens an address, and pauses."""

    def open_paused(url):
        page.goto(url)
        expect(page.locator("#connection")).to_have_text("Replay")
        page.keyboard.press(",")
        expect(button("Play")).to_be_visible()

    return open_paused


def overlaps(page, parts):
    boxes = page.locator(parts).evaluate_all(BOXES)
    return [
        (a[0], b[0])
        for a, b in combinations(boxes, 2)
        if all(min(a[i + 2], b[i + 2]) - max(a[i], b[i]) > 1 for i in (1, 2))
    ]


def test_a_replay_steps_jumps_to_tags_and_shows_what_a_vehicle_senses(
    flown, serve, watch, page, button, cell, wait_for
):
    recording = Recording(flown)
    first, second = (event for event in recording.events if event.kind == "tag")
    tags, name = page.locator("#red .listed"), recording.header.offered[0].name
    watch(serve(flown))
    expect(page.locator("#controls")).to_be_hidden()
    expect(page.locator("#red .policy")).to_have_text(name)
    assert "<img" in name and page.locator("img").count() == 1  # the logo

    button("Next tag").click()
    expect(tags).to_have_text("1 tag")
    expect(page.locator(".standing")).to_have_text(["100%leads", "50%in play"])
    page.keyboard.press("]")
    expect(cell(second.vehicles[0], 1)).to_have_text("tagged")
    expect(page.locator("#banner")).to_contain_text("Episode 0: Red wins")
    button("Previous tag").click()
    expect(tags).to_have_text("1 tag")
    button("Step back").click()
    expect(tags).to_have_text("0 tags")
    expect(page.locator("#feed")).not_to_contain_text("tagged")

    cell(1).click()
    expect(page.locator("#detail-facts")).to_contain_text(f"HoldingBlue {first.vehicles[0]}")
    expect(page.locator("#senses-caption")).to_have_text("2 contacts")
    (step,) = recording.steps(first.time - 0.21, first.time - 0.19)
    places = unpack_array(step.snapshot.states, col.STATE_SIZE)[:, col.POSITION]
    for vehicle in (2, 3):
        figures = page.locator("#contacts tr", has_text=f"Blue {vehicle}").locator("td")
        distance = np.linalg.norm(places[vehicle - 1] - places[0])
        assert float(figures.nth(1).inner_text()) == pytest.approx(distance, abs=1)
    assert "blue" in page.locator("#senses").evaluate(PAINT)
    arena = page.locator("#arena")
    for view in ("Top", "3D"):
        before = arena.evaluate("(canvas) => canvas.toDataURL()")
        button(view).click()
        wait_for(lambda before=before: arena.evaluate("(canvas) => canvas.toDataURL()") != before)
        assert arena.evaluate(PAINT) == ["red", "blue", "amber"]  # amber is the hold
    button("Step forward").click()
    expect(tags).to_have_text("1 tag")

    page.get_by_label("Speed").select_option("16")
    button("Play").click()
    expect(page.locator("#position")).to_have_text(re.compile(r"^(\S+)\.\d / \1$"))


def test_each_episode_has_one_number_and_its_own_banner(cli, watch, page, cell):
    """The first release's events count episodes from 1."""
    end = next(event.time for event in Recording(TWO_EPISODES).events if event.kind == "result")
    (cli.folder / "cut.mcap").write_bytes(TWO_EPISODES.read_bytes()[:-6000])
    replay = cli.start("replay", "cut.mcap", "--headless")
    watch(next(found[0] for line in replay.stderr if (found := re.search(r"http\S+", line))))
    expect(page.locator("#alerts")).to_contain_text("cut.mcap ends early")
    phase, banner, picker = (
        page.locator("#phase"),
        page.locator("#banner"),
        page.locator("#episode"),
    )
    page.evaluate(SEEK, end + 0.01)
    expect(phase).to_have_text("Episode 0 · over")
    expect(banner).to_contain_text("Episode 0: Blue wins")
    expect(cell(1, 1)).to_have_text("tagged")
    page.evaluate(SEEK, end + 1)
    expect(phase).to_have_text("Episode 1 · to the start")
    expect(banner).to_be_hidden()
    expect(page.locator("#red .count")).to_have_text("1 of 1")
    for number in (1, 0):
        picker.select_option(str(number))
        expect(phase).to_have_text(f"Episode {number} · in play")
        expect(page.locator("#feed li").first).to_contain_text(f"Episode {number} begins")
        expect(page.locator("#episodes .chosen td").first).to_have_text(str(number))


def test_a_flight_on_firmware_shows_its_commands_against_the_rates_flown(
    serve, watch, page, button, cell
):
    rows = [row for row in swarmtag.load(ARDUCOPTER).table() if row["vehicle"] == 1]
    axes = ("roll", "pitch", "yaw")
    flown, commanded = (
        np.array([[row[name.format(axis)] for axis in axes] for row in rows])
        for name in ("{}_rate", "command_{}_rate")
    )
    errors = np.sqrt(np.nanmean((flown[1:] - commanded[:-1]) ** 2, axis=0))
    watch(serve(ARDUCOPTER))
    expect(page.locator("#about")).to_contain_text("ardupilot")
    cell(1).click()
    tracking, rates = page.locator("#tracking"), page.locator("#rates")
    expect(tracking).to_contain_text("RMS error")
    shown = [float(re.search(rf"{axis} ([\d.]+)", tracking.inner_text())[1]) for axis in axes]
    assert shown == pytest.approx(errors, abs=2e-4)
    small = rates.bounding_box()
    button("Enlarge").click()
    page.wait_for_function("(least) => rates.height > least", arg=1.5 * small["height"])
    assert rates.evaluate(PAINT) == ["amber"]
    rates.click()  # its middle
    expect(page.locator("#clock")).to_have_text(re.compile("0:0[67]"))


@once
def test_a_task_shows_its_own_figures_calls_and_markers(tmp_path, serve, watch, page, button):
    def play(scenario, **options):
        out = tmp_path / Path(scenario).stem
        options |= {"episodes": 1, "record": 1, "physics": "equations", "workers": 1, "out": out}
        result = swarmtag.evaluate(scenario, **options)
        watch(serve(out))
        return result, Recording(out)

    result, recording = play("flag", teams="2v2", blue="hover")
    page.evaluate(SEEK, recording.start)
    expect(page.locator("#red .standing")).to_have_text("0captures")
    button("Next call").click()
    expect(page.locator("#red .listed")).to_have_text("0 captures, 1 pickup, 0 tags")
    page.evaluate(SEEK, recording.end)
    expect(page.locator("#red .standing")).to_have_text(f"{result.red.captures:g}wins")
    expect(page.locator("#banner")).to_contain_text("and blue 0 captures")

    pillar = "[[pillars]]\nnorth = 0\neast = 80\nradius = 20\n"
    (tmp_path / "cover.toml").write_text(f"{SHIPPED['cover'].read_text()}\n{pillar}")
    result, recording = play(tmp_path / "cover.toml")
    page.evaluate(SEEK, recording.end)
    coverage = f"{result.red.coverage:.0%}"
    expect(page.locator("#banner")).to_contain_text(f"It ends with coverage {coverage}")
    expect(page.locator("#episode-heads th")).to_have_text(
        ["Episode", "Result", "Red", "In play", "Coverage"]
    )
    expect(page.locator("#red .standing")).to_have_text(f"{coverage}coverage")
    expect(page.locator("#blue")).to_be_hidden()
    assert page.locator("#arena").evaluate(PAINT) == ["red", "green"]  # green is nobody's marker
    # The inset has north up, and reaches 1.12 radii to each side.
    reach = 80 / (2 * 1.12 * recording.header.scenario.arena.radius)
    west, east = (page.locator("#inset").evaluate(SHADE, 0.5 + side * reach) for side in (-1, 1))
    assert east > west + 15


@once
def test_at_80_v_160_the_feed_is_whole_and_every_panel_is_in_reach_on_any_screen(
    tmp_path, serve, watch, page, button, cell
):
    chasers = {"red": "chaser", "blue": "chaser", "physics": "equations", "workers": 1}
    swarmtag.evaluate("large", episodes=1, record=1, out=tmp_path / "eval", **chasers)
    recording = Recording(tmp_path / "eval")
    watch(serve(tmp_path / "eval"))
    page.evaluate(SEEK, recording.end)
    assert len(recording.events) > 80
    expect(page.locator("#feed li")).to_have_count(len(recording.events))
    expect(page.get_by_role("columnheader", name="Link")).to_be_hidden()
    call = next(event for event in recording.events if event.kind == "tag")
    page.locator("#feed li", has_text=call.text).click()
    cell(call.vehicles[0]).click()
    expect(page.locator("#senses-caption")).to_have_text("Senses only in play")
    button("Step back").click()
    for width, height in ((390, 844), (844, 390), (820, 1180), (1000, 640), (1440, 860)):
        button("Close").click()
        page.set_viewport_size({"width": width, "height": height})
        cell(call.vehicles[0]).click()
        expect(page.locator("#senses-caption")).to_have_text("7 contacts")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert overlaps(page, PANELS) == overlaps(page, "#inset, .views, .legend") == []
        for part in ("#senses", "#contacts", "#rates", "#feed li", "#seek", "#episode-rows"):
            page.locator(part).last.scroll_into_view_if_needed()
            expect(page.locator(part).last).to_be_in_viewport(ratio=0.9)
        assert "red" in page.locator("#senses").evaluate(PAINT)
