// The chosen vehicle's contacts, markers and pillars, as its agent reported them.

import { COLOURS, blank, byId, counted, element, fill, row, titled, write } from "./dom.js";
import { circle, drawDiamond, drawGlyph, ring, stroke } from "./shapes.js";
import { rowsOf } from "./world.js";

const [OWN_SIZE, CONTACT_SIZE, MARKER_SIZE, PILLAR_SIZE] = [14, 8, 8, 4];

export function showSenses(world) {
  const [own] = rowsOf(world.report?.own, OWN_SIZE);
  const contacts = listContacts(world, own);
  const caption = world.report?.decision ? counted(contacts.length, "contact") : "Senses only in play";
  write(byId("senses-caption"), caption);
  drawSenses(world, own, contacts);
  const rows = contacts.map(({ team, id, range, bearing, up, speed }) => [
    team,
    `${titled(team)} ${id ?? ""}`,
    ...[range, (bearing * 180) / Math.PI, up].map(Math.round),
    speed.toFixed(1),
  ]);
  fill(byId("contacts"), rows, ([team, name, ...figures]) => row([element("td", `mark ${team}`, name), ...figures]));
}

/** Where a place is from the vehicle, whose own estimate is `own`. */
function seenFrom(own, [north, east, down]) {
  const [ahead, aside, up] = [north - own[0], east - own[1], own[2] - down];
  const turn = Math.atan2(aside, ahead) - own[8];
  const bearing = Math.atan2(Math.sin(turn), Math.cos(turn));
  return { range: Math.hypot(ahead, aside, up), across: Math.hypot(ahead, aside), bearing, up };
}

/** A contact carries no id, so each is named after the vehicle that was nearest to it. */
function listContacts({ report, chosen, vehicles, truth, scenario }, own) {
  const unnamed = new Set(vehicles.filter((vehicle) => vehicle !== chosen));
  return rowsOf(report?.decision?.contacts, CONTACT_SIZE).map((contact) => {
    const [heading, opponent] = contact.subarray(6);
    const team = (chosen.team === "red") === !opponent ? "red" : "blue";
    const age = truth.time - report.time + (scenario[chosen.team].senses.delay ?? 0);
    const gap = ({ state }) => Math.hypot(...[0, 1, 2].map((axis) => state[axis] - state[3 + axis] * age - contact[axis]));
    const [nearest] = [...unnamed].filter((vehicle) => vehicle.team === team).sort((a, b) => gap(a) - gap(b));
    unnamed.delete(nearest);
    const speed = Math.hypot(...contact.subarray(3, 6));
    return { team, id: nearest?.id, speed, heading: heading - own[8], ...seenFrom(own, contact) };
  });
}

/** From above with its nose up. The scale is the root of the range. */
function drawSenses({ scenario, task, report, chosen: { team } }, own, contacts) {
  const { pen, width, height } = blank(byId("senses"));
  const { senses, tag } = scenario[team];
  const centre = [width / 2, height / 2];
  const reach = (metres) => Math.max(Math.min(width, height) / 2 - 4, 0) * Math.sqrt(metres / senses.range);
  const spot = ({ across, bearing }) => [centre[0] + reach(across) * Math.sin(bearing), centre[1] - reach(across) * Math.cos(bearing)];
  const sector = (metres, half, colour) => {
    pen.beginPath();
    pen.moveTo(...centre);
    pen.arc(...centre, reach(metres), -Math.PI / 2 - half, -Math.PI / 2 + half);
    pen.fillStyle = colour;
    pen.fill();
  };
  sector(senses.range, (senses.field_of_view ?? 2 * Math.PI) / 2, `${COLOURS.line}70`);
  if (task.hasCones) sector(tag.range, tag.half_angle, `${COLOURS[team]}38`);
  Object.assign(pen, { fillStyle: COLOURS.faint, textAlign: "center" });
  for (const metres of [senses.range / 4, senses.range]) {
    ring(pen, centre, reach(metres), COLOURS.line, 1);
    pen.fillText(`${metres} m`, centre[0], centre[1] + reach(metres) - 5);
  }
  const present = (name, size) => rowsOf(report?.decision?.[name], size).filter((row) => row.at(-1));
  for (const [north, east, radius] of present("pillars", PILLAR_SIZE)) {
    const rim = circle(16).map((angle) => [north + radius * Math.cos(angle), east + radius * Math.sin(angle), 0]);
    stroke(pen, COLOURS.dim, 1, 1, [rim.map((place) => spot(seenFrom(own, place)))], true);
  }
  for (const marker of present("markers", MARKER_SIZE)) {
    const { across, bearing } = seenFrom(own, marker);
    const [, , , , , side, value] = marker;
    const owner = side ? (side > 0 === (team === "red") ? "red" : "blue") : null;
    drawDiamond(pen, owner, spot({ across: Math.min(across, senses.range), bearing }), 4, value > 0);
  }
  drawGlyph(pen, team, centre, -Math.PI / 2, 5, true);
  for (const contact of contacts) drawGlyph(pen, contact.team, spot(contact), contact.heading - Math.PI / 2, 4.5);
}
