// The score of the episode shown, its clock and its banner.

import { TEAMS, byId, counted, minutes, titled, write } from "./dom.js";
import { INSTANT } from "./world.js";

const PHASES = {
  preflight: "on the ground",
  staging: "to the start",
  play: "to the start",
  landing: "landing",
  done: "run over",
};

export function showAbout({ header, scenario }) {
  const flown = header.source === "eval" ? "eval" : header.autopilots.join(", ");
  write(byId("about"), `${scenario.red.size} v ${scenario.blue.size} · seed ${header.seed} · ${flown}`);
}

export function outcome({ state, winner }) {
  if (state !== "finished") return titled(state);
  return winner === "draw" ? "Draw" : `${titled(winner)} wins`;
}

export function showScore(world) {
  const { status, scenario, episode } = world;
  const sides = TEAMS.map((team) => episode.score?.[team] ?? lineUp(world, team));
  const shares = sides.map(({ survivors, size }) => survivors / size);
  const lead = { playing: "leads", finished: "wins" }[episode.state];
  TEAMS.forEach((team, index) => {
    const part = (selector) => byId(team).querySelector(selector);
    const { survivors, size, figures: { tags } } = sides[index];
    const rank = lead ? Math.sign(shares[index] - shares[1 - index]) : 0;
    write(part(".policy"), episode.entries[team].name);
    write(part(".count"), `${survivors} of ${size}`);
    write(part(".tags"), counted(tags, "tag"));
    write(part(".share b"), `${Math.round(100 * shares[index])}%`);
    write(part(".share small"), rank > 0 ? lead : "in play");
    part(".share").className = `share ${["behind", "", "ahead"][rank + 1]}`;
    part(".bar i").style.width = `${100 * shares[index]}%`;
  });
  const left = scenario.clock.duration - (episode.score?.seconds ?? 0);
  write(byId("clock"), minutes(Math.max(Math.ceil(left - INSTANT), 0)));
  write(byId("phase"), describe(world));
  byId("clock").parentElement.classList.toggle("hold", status.hold);
  showBanner(episode, sides);
}

function lineUp({ vehicles, status }, team) {
  const members = vehicles.filter((vehicle) => vehicle.team === team);
  const flying = members.filter(({ id }) => !status.withdrawn.includes(id));
  return { size: members.length, survivors: flying.length, figures: { tags: 0 } };
}

function describe({ status, episode: { number, state }, span }) {
  if (state === "not begun" && (status.phase === "done" || status.phase === "landing")) {
    return titled(PHASES[status.phase]);
  }
  const over = state === "finished" || state === "called off";
  const doing = over && status.phase === "play" ? "over" : state === "playing" ? "in play" : PHASES[status.phase];
  const more = span || over ? 0 : status.episodes - number - 1;
  return [`Episode ${number}`, status.hold ? "on hold" : doing, more > 0 && `${more} more`].filter(Boolean).join(" · ");
}

function showBanner(episode, sides) {
  const { number, state, winner } = episode;
  const banner = byId("banner");
  banner.hidden = state !== "finished" && state !== "called off";
  banner.className = winner ?? "";
  const [red, blue] = sides.map(({ survivors, size }) => `${survivors} of ${size}`);
  write(banner.querySelector("b"), `Episode ${number}: ${outcome(episode)}`);
  write(banner.querySelector("small"), winner ? `Red has ${red} in play, and blue ${blue}` : "It counts for neither team");
}
