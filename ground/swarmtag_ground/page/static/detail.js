// The chosen vehicle: its figures, what it senses, and its rates.

import { byId, element, fill, titled, write } from "./dom.js";
import { showRates } from "./rates.js";
import { showSenses } from "./senses.js";

export function showDetail(world, timeline) {
  const { chosen: vehicle, report } = world;
  const opens = byId("detail").hidden;
  byId("detail").hidden = !vehicle;
  if (!vehicle) return;
  if (opens) byId("detail").scrollIntoView({ block: "nearest" });
  const { id, team, state } = vehicle;
  write(byId("detail-name"), `${titled(team)} ${id}`, `mark ${team}`);
  const policy = world.header.offered.find((entry) => entry.sha256 === report?.policy);
  const facts = [
    ["Policy", policy?.name ?? (report?.policy.slice(0, 12) || "–")],
    ["Height", `${Math.abs(state[2]).toFixed(0)} m`],
    ["Speed", `${Math.hypot(...state.subarray(3, 6)).toFixed(1)} m/s`],
    ["Thrust", report?.decision ? `${report.decision.command[3].toFixed(2)} × weight` : "–"],
    ["Holding", vehicle.holding ? `${vehicle.holding.team} ${vehicle.holding.id}` : "–"],
    ["Failsafes", `${report?.failsafes ?? "–"}`],
  ];
  fill(byId("detail-facts"), facts, ([name, fact]) => [element("dt", "", name), element("dd", "", fact)]);
  showSenses(world);
  showRates(world, timeline);
}
