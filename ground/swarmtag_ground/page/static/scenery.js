// Draws all of the arena but its vehicles: the ground and the bounds, pillars, and the task's markers.

import { COLOURS } from "./dom.js";
import { circle, drawDiamond, outline, stroke } from "./shapes.js";

const [RING, RIM] = [circle(72), circle(24)];
const NAMED = 8; // markers, beyond which they go without names

const hoopAround = (lens, [north, east, down], radius) =>
  RIM.map((angle) => lens(north + radius * Math.cos(angle), east + radius * Math.sin(angle), down));

export function drawBounds(pen, lens, { scenario, task }, flat, small) {
  const { radius, floor, ceiling } = scenario.arena;
  const at = (angle, reach, height) => lens(reach * Math.cos(angle), reach * Math.sin(angle), -height);
  const hoop = (reach, height) => RING.map((angle) => at(angle, reach, height));
  stroke(pen, COLOURS.dim, 0.5, 1, [hoop(radius, 0)], true);
  Object.assign(pen, { fillStyle: "#1b2a40", globalAlpha: 0.45 });
  pen.fill();
  const reaches = [1, 2, 3].map((quarter) => (radius * quarter) / 4);
  stroke(pen, COLOURS.dim, 0.14, 1, reaches.map((reach) => hoop(reach, 0)), true);
  const spokes = circle(small ? 4 : 12).map((angle) => [at(angle, 0, 0), at(angle, radius, 0)]);
  stroke(pen, COLOURS.dim, 0.1, 1, spokes);
  if (!flat && task.isGame) {
    stroke(pen, COLOURS.dim, 0.2, 1, [hoop(radius, floor), hoop(radius, ceiling)], true);
    const posts = circle(24).map((angle) => [at(angle, radius, floor), at(angle, radius, ceiling)]);
    stroke(pen, COLOURS.dim, 0.08, 1, posts);
  }
  Object.assign(pen, { fillStyle: COLOURS.faint, globalAlpha: 1 });
  const [x, y] = at(0, radius * (small ? 0.88 : 1.06), 0);
  pen.fillText("N", x - 4, y + 4);
  for (const reach of small ? [] : [radius / 2, radius]) {
    const [x, y] = at(0, reach, 0);
    pen.fillText(`${reach} m`, x + 6, y + 13);
  }
}

export function drawPillars(pen, lens, { pillars = [], arena }) {
  for (const { north, east, radius } of pillars) {
    const [foot, top] = [0, -arena.ceiling].map((down) => hoopAround(lens, [north, east, down], radius));
    stroke(pen, COLOURS.dim, 0.25, 1, [outline([...foot, ...top])], true);
    pen.fillStyle = COLOURS.dim;
    pen.fill();
    stroke(pen, COLOURS.dim, 0.5, 1, [foot, top], true);
  }
}

/** One that no vehicle can sense is faint. Each kind has its own line for names, as a flag may lie on its base. */
export function drawMarkers(pen, lens, markers, small) {
  for (const { place, radius, kind, name, team, value, seen } of markers) {
    const [at, colour, alpha] = [lens(...place), COLOURS[team ?? "good"], seen ? 1 : 0.4];
    if (!small) {
      stroke(pen, colour, 0.16 * alpha, 1, [[at, lens(place[0], place[1], 0)]]);
      stroke(pen, colour, 0.5 * alpha, 1, [hoopAround(lens, place, radius)], true);
    }
    pen.globalAlpha = alpha;
    drawDiamond(pen, team, at, small ? 2.5 : 6, value > 0);
    if (!small && markers.length <= NAMED) pen.fillText(name, at[0] + 9, at[1] + 14 + 11 * kind);
  }
}
