// The chosen vehicle's contacts, as its agent reported them.

import { drawGlyph } from "./arena.js";
import { COLOURS, blank, byId, counted, element, fill, row, titled, write } from "./dom.js";
import { floats } from "./world.js";

const CONTACT_SIZE = 8;

export function showSenses(world) {
  const contacts = listContacts(world);
  const caption = world.report?.decision ? counted(contacts.length, "contact") : "Senses only in play";
  write(byId("senses-caption"), caption);
  drawContacts(world, contacts);
  const rows = contacts.map(({ team, id, range, bearing, up, speed }) => [
    team,
    `${titled(team)} ${id ?? ""}`,
    ...[range, (bearing * 180) / Math.PI, up].map(Math.round),
    speed.toFixed(1),
  ]);
  fill(byId("contacts"), rows, ([team, name, ...figures]) => row([element("td", `mark ${team}`, name), ...figures]));
}

/** A contact carries no id, so each is named after the vehicle that was nearest to it. */
function listContacts({ report, chosen, vehicles, truth }) {
  const [sensed, own] = [floats(report?.decision?.contacts ?? ""), floats(report?.own ?? "")];
  const unnamed = new Set(vehicles.filter((vehicle) => vehicle !== chosen));
  return Array.from({ length: sensed.length / CONTACT_SIZE }, (_, index) => {
    const contact = sensed.subarray(index * CONTACT_SIZE);
    const [heading, opponent] = contact.subarray(6);
    const team = (chosen.team === "red") === !opponent ? "red" : "blue";
    const age = truth.time - report.time;
    const gap = ({ state }) => Math.hypot(...[0, 1, 2].map((axis) => state[axis] - state[3 + axis] * age - contact[axis]));
    const [nearest] = [...unnamed].filter((vehicle) => vehicle.team === team).sort((a, b) => gap(a) - gap(b));
    unnamed.delete(nearest);
    const [north, east, down] = [0, 1, 2].map((axis) => contact[axis] - own[axis]);
    const turn = Math.atan2(east, north) - own[8];
    return {
      team,
      id: nearest?.id,
      range: Math.hypot(north, east, down),
      across: Math.hypot(north, east),
      bearing: Math.atan2(Math.sin(turn), Math.cos(turn)),
      up: -down,
      speed: Math.hypot(...contact.subarray(3, 6)),
      heading: heading - own[8],
    };
  });
}

/** From above with its nose up. The scale is the root of the range. */
function drawContacts({ scenario, chosen: { team } }, contacts) {
  const { pen, width, height } = blank(byId("senses"));
  const { senses, tag } = scenario[team];
  const centre = [width / 2, height / 2];
  const reach = (metres) => Math.max(Math.min(width, height) / 2 - 4, 0) * Math.sqrt(metres / senses.range);
  Object.assign(pen, { strokeStyle: COLOURS.line, lineWidth: 1, textAlign: "center" });
  for (const metres of [senses.range / 4, senses.range]) {
    pen.beginPath();
    pen.arc(...centre, reach(metres), 0, 2 * Math.PI);
    pen.stroke();
    pen.fillStyle = COLOURS.faint;
    pen.fillText(`${metres} m`, centre[0], centre[1] + reach(metres) - 5);
  }
  pen.beginPath();
  pen.moveTo(...centre);
  pen.arc(...centre, reach(tag.range), -Math.PI / 2 - tag.half_angle, -Math.PI / 2 + tag.half_angle);
  pen.fillStyle = `${COLOURS[team]}38`;
  pen.fill();
  drawGlyph(pen, team, centre, -Math.PI / 2, 5, true);
  for (const { team: its, across, bearing, heading } of contacts) {
    const at = [centre[0] + reach(across) * Math.sin(bearing), centre[1] - reach(across) * Math.cos(bearing)];
    drawGlyph(pen, its, at, heading - Math.PI / 2, 4.5);
  }
}
