// The score, the clock, the alerts and the feed.

import { byId, element, fill, minutes, naming, write } from "./dom.js";

const MOST_PIPS = 20;
const MOST_ALERTS = 4;
const FEED_LINES = 80;
const PHASES = {
  preflight: "on the ground",
  staging: "to the start",
  play: "in play",
  landing: "landing",
  done: "over",
};

export function showAbout({ header, scenario }) {
  const flown = header.source === "eval" ? "eval" : header.autopilots.join(", ");
  write(byId("about"), `${scenario.red.size} v ${scenario.blue.size} · seed ${header.seed} · ${flown}`);
}

export function showScore(world) {
  const { status, truth, scenario } = world;
  if (!status) return;
  // An episode's score stands until the next one begins.
  const score = truth?.episode >= 0 ? truth.score : null;
  const entries = (score && !world.playing && world.played) || status.entries;
  for (const team of ["red", "blue"]) {
    const part = (selector) => byId(team).querySelector(selector);
    const size = scenario[team].size;
    const left = score ? score[team].survivors : size;
    const pips = Math.min(size, MOST_PIPS);
    write(part(".policy"), entries[team].name);
    write(part(".tags b"), `${score ? Object.values(score[team].figures)[0] : 0}`);
    write(part(".count"), `${left} of ${size}`);
    const outs = Array.from({ length: pips }, (_, i) => i >= Math.ceil((left * pips) / size));
    fill(part(".pips"), team === "red" ? outs.reverse() : outs, (out) => element("i", out ? "out" : ""));
  }
  write(byId("clock"), minutes(Math.ceil(scenario.clock.duration - (score?.seconds ?? 0) - 1e-6)));
  const phase = status.hold ? "on hold" : PHASES[world.playing ? "play" : status.phase];
  const { episode } = score ? truth : status;
  const of = status.episodes > 1 && !world.span ? ` of ${status.episodes}` : "";
  write(byId("phase"), `Episode ${episode + 1}${episode < status.episode ? " over" : of} · ${phase}`);
  byId("clock").parentElement.classList.toggle("hold", status.hold);
  showAlerts(status.alerts, world.damage);
  showEvents(world);
}

function showAlerts(alerts, damage) {
  const lines = alerts.slice(0, MOST_ALERTS).map(({ vehicles, cause }) => naming(vehicles, cause));
  if (alerts.length > MOST_ALERTS) lines.push(`${alerts.length - MOST_ALERTS} more, in the feed`);
  if (damage.length > MOST_ALERTS) lines.unshift(`${damage.length - MOST_ALERTS} more: see replay --verify`);
  lines.unshift(...damage.slice(0, MOST_ALERTS));
  fill(byId("alerts"), lines, (line) => element("li", "", line));
}

function showEvents(world) {
  const events = world.recent(FEED_LINES);
  const stamp = (time) => minutes(time - (world.span?.[0] ?? 0));
  write(byId("elapsed"), world.truth ? `${stamp(world.truth.time)} into the run` : "");
  fill(byId("feed"), events, ({ time, kind, text, team }) => {
    const line = element("li", kind);
    // One that went out untagged is marked as in the table: with its own team's sign, dimmed.
    const marked = kind === "out" ? { red: "blue", blue: "red" }[team] : team;
    line.append(element("time", "", stamp(time)), element("span", marked ? `mark ${marked}` : "", text));
    return line;
  });
  const last = events.find(({ kind }) => kind === "result" || kind === "play");
  byId("banner").hidden = last?.kind !== "result";
  write(byId("banner"), last?.text ?? "", last?.team ?? "");
}
