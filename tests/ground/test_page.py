import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from swarmtag_ground.recording.reader import Recording

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = 120_000  # ms
SEEK = "(time) => { seek.value = time; seek.dispatchEvent(new Event('input')); }"
# Which of red, blue and amber a canvas plainly shows.
PAINT = """(canvas) => {
  const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
  const count = { red: 0, blue: 0, amber: 0 };
  for (let i = 0; i < data.length; i += 4) {
    const [r, g, b, a] = data.subarray(i, i + 4);
    if (a > 150 && r > 230 && b < 110) count[g > 170 ? 'amber' : 'red']++;
    if (a > 150 && b > 230 && r < 100) count.blue++;
  }
  return Object.keys(count).filter((colour) => count[colour] > 10);
}"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
expect.set_options(timeout=PATIENCE)


@pytest.fixture
def page():
    """It must ask nothing of any other host, and meet no error."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-background-networking"]
        )
        page, interruptions = browser.new_page(viewport={"width": 1000, "height": 640}), []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: interruptions.append(error))
        page.on("dialog", lambda dialog: interruptions.append(dialog))
        page.on(
            "request", lambda r: r.url.startswith("http://127.0.0.1") or interruptions.append(r)
        )
        yield page
        browser.close()
    assert not interruptions


def cell(page, vehicle, column):
    return page.locator(f"tr[data-vehicle='{vehicle}'] td").nth(column)


def test_an_operator_runs_a_match_from_the_page(live, page):
    match = live("--wait", duration=3000)
    receipt, phase = page.locator("#receipt"), page.locator("#phase")

    def press(name, answer):
        page.get_by_role("button", name=name, exact=True).click()
        expect(receipt).to_have_text(answer)

    page.goto(match.station_file.url)
    expect(receipt).to_contain_text("Watching only")
    expect(page.get_by_role("button", name="Start")).to_be_disabled()
    page.goto(f"{match.station_file.url}#token={match.station_file.token}")
    press("Check", "Pre-flight check: 3 of 3 confirmed (1-3)")
    assert "token" not in page.url
    press("Start", "Start: 3 of 3 confirmed (1-3)")
    expect(phase).to_contain_text("in play")
    press("Hold all", "Hold all: 3 of 3 confirmed (1-3)")
    expect(cell(page, 2, 2)).to_have_text("hold")
    cell(page, 3, 0).click()
    press("Take out", "Take out: 1 of 1 confirmed (3)")
    expect(page.locator("#blue .count")).to_have_text("1 of 2")
    press("Resume", "Resume: 2 of 2 confirmed (1, 2)")
    press("Put back", "Put back: 1 of 1 confirmed (3)")
    press("Land all", "Land all: 3 of 3 confirmed (1-3)")
    expect(page.locator("#banner")).to_have_text(re.compile("Episode 0: Called off"))

    page.get_by_label("Red's policy").select_option("chaser")
    expect(receipt).to_have_text("Policy: 1 of 1 confirmed (1)")
    press("Rematch", "Rematch: 3 of 3 confirmed (1-3)")
    expect(page.locator("#banner")).to_contain_text("Episode 1: Red wins")
    expect(page.locator("#feed")).to_contain_text("Red 1 tagged blue 2")
    expect(phase).to_have_text("Episode 1 · on the ground")
    expect(page.locator("#red .tags")).to_have_text("2 tags")
    match.process("agent 2").kill()
    expect(page.locator("#alerts")).to_contain_text("'agent 2' was killed by signal 9")
    expect(cell(page, 2, 1)).to_have_text("no agent")
    page.get_by_role("button", name="End run").click()
    expect(page.locator("#ending")).to_contain_text("The run is over")
    (row,) = match.finish(status=3)["rows"]
    assert (row["episode"], row["red_policy"], row["red_tags"]) == (1, "chaser", 2)


def test_a_replay_plays_seeks_and_shows_what_a_vehicle_senses(flown, cli, page, wait_for):
    recording = Recording(flown)
    first, second = (event for event in recording.events if event.kind == "tag")
    tags, name = page.locator("#red .tags"), recording.header.offered[0].name
    page.goto(re.search(r"http\S+", cli.start("replay", flown, "--headless").stderr.readline())[0])
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#controls")).to_be_hidden()
    expect(page.locator("#red .policy")).to_have_text(name)
    assert "<img" in name and page.locator("img").count() == 1  # the logo

    page.evaluate(SEEK, second.time + 0.01)
    expect(tags).to_have_text("2 tags")
    expect(cell(page, second.vehicles[0], 1)).to_have_text("tagged")
    page.evaluate(SEEK, first.time - 0.19)
    expect(tags).to_have_text("0 tags")
    expect(page.locator("#feed")).not_to_contain_text("tagged")
    cell(page, 1, 0).click()
    expect(page.locator("#senses-caption")).to_have_text("2 contacts")
    expect(page.locator("#detail-facts")).to_contain_text(f"blue {first.vehicles[0]}")
    assert "amber" in page.locator("#rates").evaluate(PAINT)
    assert "blue" in page.locator("#senses").evaluate(PAINT)
    arena = page.locator("#arena")
    for view in ("Top", "3D"):
        before = arena.evaluate("(canvas) => canvas.toDataURL()")
        page.get_by_role("button", name=view).click()
        wait_for(lambda before=before: arena.evaluate("(canvas) => canvas.toDataURL()") != before)
        assert arena.evaluate(PAINT) == ["red", "blue", "amber"]  # amber is the hold

    page.get_by_label("Speed").select_option("16")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#banner")).to_contain_text("Red wins")
    expect(page.locator("#position")).to_have_text(re.compile(r"^(\S+)\.\d / \1$"))
    for size in ({"width": 820, "height": 1180}, {"width": 1440, "height": 860}):
        page.set_viewport_size(size)
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
        page.wait_for_function("() => rates.width === rates.clientWidth")  # drawn anew


def test_a_replay_keeps_an_episodes_score_until_the_next_and_says_what_is_lost(cli, page):
    path = Path(__file__).with_name("format-1-two-episodes.mcap")
    first = next(event.time for event in Recording(path).events if event.kind == "result")
    (cli.folder / "cut.mcap").write_bytes(path.read_bytes()[:-6000])
    replay = cli.start("replay", "cut.mcap", "--headless")
    page.goto(next(found[0] for line in replay.stderr if (found := re.search(r"http\S+", line))))
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#alerts")).to_contain_text("cut.mcap ends early")
    for later, phase, fate, count in (
        (0.01, "Episode 0 · over", "tagged", "0 of 1"),
        (1, "Episode 1 · to the start", re.compile("start"), "1 of 1"),
    ):
        page.evaluate(SEEK, first + later)
        expect(page.locator("#phase")).to_have_text(phase)
        expect(cell(page, 1, 1)).to_have_text(fate)
        expect(page.locator("#red .count")).to_have_text(count)
