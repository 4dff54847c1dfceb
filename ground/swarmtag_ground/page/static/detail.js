// The chosen vehicle: its figures, what it senses, and its rates.

import { byId, element, fill, write } from "./dom.js";
import { showRates } from "./rates.js";
import { showSenses } from "./senses.js";

export function showDetail(world, timeline) {
  const { chosen: vehicle, report, task } = world;
  const opens = byId("detail").hidden;
  byId("detail").hidden = !vehicle;
  if (!vehicle) return;
  if (opens) byId("detail").scrollIntoView({ block: "nearest" });
  const { team, state } = vehicle;
  write(byId("detail-name"), task.nameOf(vehicle), `mark ${team}`);
  const policy = world.header.offered.find((entry) => entry.sha256 === report?.policy);
  const facts = [
    task.isGame && ["Policy", policy?.name ?? (report?.policy.slice(0, 12) || "–")],
    ["Height", `${Math.abs(state[2]).toFixed(0)} m`],
    ["Speed", `${Math.hypot(...state.subarray(3, 6)).toFixed(1)} m/s`],
    task.isGame && ["Thrust", report?.decision ? `${report.decision.command[3].toFixed(2)} × weight` : "–"],
    task.hasCones && ["Holding", vehicle.holding ? task.nameOf(vehicle.holding) : "–"],
    task.isGame && ["Failsafes", `${report?.failsafes ?? "–"}`],
  ].filter(Boolean);
  fill(byId("detail-facts"), facts, ([name, fact]) => [element("dt", "", name), element("dd", "", fact)]);
  if (task.isGame) showSenses(world);
  showRates(world, timeline);
}
