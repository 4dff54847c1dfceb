// The score of the episode shown, its clock and its banner.

import { byId, counted, minutes, titled, write } from "./dom.js";
import { INSTANT } from "./world.js";

const PHASES = {
  preflight: "on the ground",
  staging: "to the start",
  play: "to the start",
  landing: "landing",
  done: "run over",
};

export function showAbout({ header, scenario, task, vehicles }) {
  const flown = header.source === "eval" ? "eval" : header.autopilots.join(", ");
  const sizes = task.sides.map((team) => scenario[team].size);
  const size = sizes.length > 1 ? sizes.join(" v ") : counted(vehicles.length, "vehicle");
  const game = task.isGame ? [header.task.name, size, `seed ${header.seed}`] : [size];
  write(byId("about"), [...game, flown].join(" · "));
  const lacks = { "no-game": !task.isGame, "no-blue": sizes.length < 2, "no-cones": !task.hasCones };
  for (const [name, lacking] of Object.entries(lacks)) document.body.classList.toggle(name, lacking);
}

export function outcome({ state, winner }) {
  if (state !== "finished") return titled(state);
  if (!winner) return "Finished";
  return winner === "draw" ? "Draw" : `${titled(winner)} wins`;
}

export function showScore(world) {
  const { status, scenario, episode, task } = world;
  if (!task.isGame) return showSwarm(world);
  const sides = task.sides.map((team) => episode.score?.[team] ?? lineUp(world, team));
  const lead = sides.length > 1 && { playing: "leads", finished: "wins" }[episode.state];
  task.sides.forEach((team, index) => {
    const part = (selector) => byId(team).querySelector(selector);
    const { survivors, size, figures, standing } = sides[index];
    const rank = lead ? Math.sign(standing - sides[1 - index].standing) : 0;
    write(part(".policy"), episode.entries[team].name);
    write(part(".count"), `${survivors} of ${size}`);
    write(part(".listed"), task.listed.map((name) => task.describe(name, figures[name])).join(", "));
    write(part(".standing b"), task.number(task.decider, standing));
    write(part(".standing small"), rank > 0 ? lead : task.deciderName);
    part(".standing").className = `standing ${["behind", "", "ahead"][rank + 1]}`;
    part(".bar i").style.width = `${(100 * survivors) / size}%`;
  });
  const left = scenario.clock.duration - (episode.score?.seconds ?? 0);
  write(byId("clock"), minutes(Math.max(Math.ceil(left - INSTANT), 0)));
  write(byId("phase"), describe(world));
  byId("clock").parentElement.classList.toggle("hold", status.hold);
  showBanner(world, sides);
}

function showSwarm({ truth, vehicles }) {
  const armed = vehicles.filter(({ row }) => row?.[0] === "armed");
  write(byId("clock"), minutes(truth?.time ?? 0));
  write(byId("phase"), `${armed.length} of ${vehicles.length} armed`);
}

function lineUp({ vehicles, status, task }, team) {
  const members = vehicles.filter((vehicle) => vehicle.team === team);
  const flying = members.filter(({ id }) => !status.withdrawn.includes(id));
  const standing = task.bySurvival ? flying.length / members.length : 0;
  return { size: members.length, survivors: flying.length, figures: {}, standing };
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

function showBanner({ episode, task }, sides) {
  const { number, state, winner } = episode;
  const banner = byId("banner");
  banner.hidden = state !== "finished" && state !== "called off";
  banner.className = winner ?? "";
  const [red, blue] = sides.map((side) => task.standing(side));
  const reached = blue ? `Red has ${red}, and blue ${blue}` : `It ends with ${red}`;
  write(banner.querySelector("b"), `Episode ${number}: ${outcome(episode)}`);
  write(banner.querySelector("small"), state === "finished" ? reached : "It does not count");
}
