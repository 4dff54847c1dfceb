// Draws the arena and its vehicles through a camera's lens.

import { COLOURS } from "./dom.js";
import { drawBounds, drawMarkers, drawPillars } from "./scenery.js";
import { circle, drawGlyph, outline, ring, stroke } from "./shapes.js";

const CROWD = 60; // vehicles, beyond which most go without labels and idle cones
const TRAIL_BANDS = 4;
const BURST = 2; // s for which a tag is marked
const CORNERS = [[1, -0.85], [-1, -0.85], [1, 0.85], [-1, 0.85]];
const RIM = circle(32);

export function drawArena(pen, lens, world, { flat, small }) {
  const crowded = world.vehicles.length > CROWD;
  drawBounds(pen, lens, world, flat, small);
  drawPillars(pen, lens, world.scenario);
  drawMarkers(pen, lens, world.markers, small);
  const drawn = world.vehicles.map((vehicle) => ({ vehicle, at: lens(...vehicle.place) }));
  drawn.sort((a, b) => b.at[2] - a.at[2]);
  if (!small) {
    if (!flat) drawStems(pen, lens, drawn);
    drawTrails(pen, lens, world);
    for (const { vehicle } of world.task.hasCones ? drawn : []) {
      const wanted = !crowded || vehicle.holding || vehicle === world.chosen;
      if (vehicle.active && wanted) drawCone(pen, lens, vehicle, world.scenario[vehicle.team].tag);
    }
    drawBursts(pen, lens, world);
  }
  const size = small ? 3 : crowded ? 4.5 : 7;
  for (const { vehicle, at } of drawn) {
    const [north, east, down] = vehicle.place;
    const nose = lens(north + Math.cos(vehicle.yaw), east + Math.sin(vehicle.yaw), down);
    pen.globalAlpha = vehicle.out ? 0.45 : 1;
    drawGlyph(pen, vehicle.team, at, Math.atan2(nose[1] - at[1], nose[0] - at[0]), size, vehicle.out);
    if (vehicle === world.chosen) ring(pen, at, size * 2 + 4, COLOURS.text, 1.5);
    if (small) continue;
    if (vehicle.held) ring(pen, at, size * 2, COLOURS.caution, 3, Math.min(vehicle.held, 1));
  }
  pen.globalAlpha = 1;
  const named = ({ vehicle }) => vehicle === world.chosen || !(crowded || vehicle.out);
  if (!small) drawLabels(pen, drawn.filter(named), size, world.chosen);
  return drawn;
}

/** Each id takes the first corner around its vehicle that is clear of the others. */
function drawLabels(pen, drawn, size, chosen) {
  const taken = drawn.map(({ at }) => at);
  const isClear = ([x, y]) => taken.every((at) => Math.abs(at[0] - x) > 14 || Math.abs(at[1] - y) > 11);
  Object.assign(pen, { fillStyle: COLOURS.text, textAlign: "center" });
  for (const { vehicle, at } of [...drawn].sort((a, b) => a.vehicle.id - b.vehicle.id)) {
    const gap = vehicle === chosen || vehicle.held ? size * 2 + 6 : size + 8;
    const corners = CORNERS.map(([x, y]) => [at[0] + x * gap, at[1] + y * gap]);
    const place = corners.find(isClear) ?? corners[0];
    taken.push(place);
    pen.fillText(vehicle.id, place[0], place[1] + 4);
  }
  pen.textAlign = "start";
}

function drawStems(pen, lens, drawn) {
  for (const team of ["red", "blue"]) {
    const stems = drawn
      .filter(({ vehicle }) => vehicle.team === team && !vehicle.out)
      .map(({ vehicle, at }) => [at, lens(vehicle.place[0], vehicle.place[1], 0)]);
    stroke(pen, COLOURS[team], 0.16, 1, stems);
    stroke(pen, COLOURS[team], 0.4, 2, stems.map(([, [x, y]]) => [[x - 2.5, y], [x + 2.5, y]]));
  }
}

/** A trail fades in a few bands, so that a whole team takes a few strokes. */
function drawTrails(pen, lens, { trails: past, vehicles }) {
  const stride = Math.ceil((past.length * vehicles.length) / 4000);
  const kept = past.filter((_, index) => (past.length - 1 - index) % stride === 0);
  const band = Math.ceil((kept.length + 1) / TRAIL_BANDS);
  for (const team of ["red", "blue"]) {
    const trails = vehicles
      .filter((vehicle) => vehicle.team === team && !vehicle.out)
      .map(({ index, place }) => [
        ...kept.map(({ places }) => lens(places[3 * index], places[3 * index + 1], places[3 * index + 2])),
        lens(...place),
      ]);
    for (let k = 0; k < TRAIL_BANDS; k++) {
      const parts = trails.map((trail) => trail.slice(k * band, (k + 1) * band + 1));
      stroke(pen, COLOURS[team], 0.12 + 0.19 * k, 1.6, parts);
    }
  }
}

function drawCone(pen, lens, vehicle, { range, half_angle: half }) {
  const [north, east, down] = vehicle.place;
  const [cos, sin] = [Math.cos(vehicle.yaw), Math.sin(vehicle.yaw)];
  const apex = lens(north, east, down);
  // The cone ends in a cap of a sphere, which these hoops outline.
  const cap = [1, 0.75, 0.5, 0.25].flatMap((share) =>
    RIM.map((turn) => {
      const [ahead, across] = [range * Math.cos(half * share), range * Math.sin(half * share)];
      const right = across * Math.cos(turn);
      const height = across * Math.sin(turn);
      return lens(north + ahead * cos - right * sin, east + ahead * sin + right * cos, down - height);
    }),
  );
  const colour = COLOURS[vehicle.team];
  const reach = Math.max(...cap.map(([x, y]) => Math.hypot(x - apex[0], y - apex[1])));
  const glow = pen.createRadialGradient(apex[0], apex[1], 0, apex[0], apex[1], reach);
  glow.addColorStop(0, colour);
  glow.addColorStop(1, `${colour}28`);
  stroke(pen, colour, vehicle.holding ? 0.6 : 0.1, 1, [outline([apex, ...cap])], true);
  Object.assign(pen, { fillStyle: glow, globalAlpha: vehicle.holding ? 0.45 : 0.15 });
  pen.fill();
  if (vehicle.holding) stroke(pen, COLOURS.caution, 0.95, 1.5, [[apex, lens(...vehicle.holding.place)]]);
}

function drawBursts(pen, lens, world) {
  for (let i = world.eventsSoFar() - 1; i >= 0; i--) {
    const { time, kind, team, vehicles } = world.events[i];
    const age = Math.max(world.time - time, 0) / BURST;
    if (age > 1) break;
    if (kind !== "tag") continue;
    const tagged = world.vehicles.find((vehicle) => vehicle.id === vehicles[0]);
    pen.globalAlpha = 0.9 * (1 - age);
    ring(pen, lens(...tagged.place), 12 + 26 * age, COLOURS[team], 2);
  }
}
