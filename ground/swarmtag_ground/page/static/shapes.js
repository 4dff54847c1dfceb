// What the canvases draw with. Points are in pixels.

import { COLOURS } from "./dom.js";

/** Angles all the way round. */
export const circle = (count) => Array.from({ length: count }, (_, i) => (i / count) * 2 * Math.PI);

export function trace(pen, points, closed = false) {
  points.forEach(([x, y], index) => (index ? pen.lineTo(x, y) : pen.moveTo(x, y)));
  if (closed) pen.closePath();
}

export function stroke(pen, colour, alpha, width, lines, closed = false) {
  Object.assign(pen, { strokeStyle: colour, globalAlpha: alpha, lineWidth: width });
  pen.beginPath();
  for (const points of lines) trace(pen, points, closed);
  pen.stroke();
}

export function ring(pen, [x, y], radius, colour, width, share = 1) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.beginPath();
  pen.arc(x, y, radius, -Math.PI / 2, (2 * share - 0.5) * Math.PI);
  pen.stroke();
}

/** Red is a dart and blue a disc with a nose. One that is out is hollow. */
export function drawGlyph(pen, team, [x, y], angle, size, hollow = false) {
  const at = (turn, reach) => [
    x + Math.cos(angle + turn) * size * reach,
    y + Math.sin(angle + turn) * size * reach,
  ];
  pen.beginPath();
  if (team === "red") {
    trace(pen, [at(0, 1.45), at(2.4, 1.3), at(Math.PI, 0.45), at(-2.4, 1.3)]);
  } else {
    pen.arc(x, y, size * 0.85, angle + 0.5, angle - 0.5);
    pen.lineTo(...at(0, 1.45));
  }
  pen.closePath();
  pen.lineWidth = hollow ? 1.2 : 2;
  pen.strokeStyle = hollow ? COLOURS[team] : COLOURS.ground;
  pen.stroke();
  pen.fillStyle = COLOURS[team];
  if (!hollow) pen.fill();
}

/** A marker is a diamond, which is full while its value is above 0. */
export function drawDiamond(pen, team, [x, y], size, full) {
  const colour = COLOURS[team ?? "good"];
  stroke(pen, colour, pen.globalAlpha, 1.5, [[[x - size, y], [x, y - size], [x + size, y], [x, y + size]]], true);
  pen.fillStyle = colour;
  if (full) pen.fill();
}

/** The convex hull of points on the screen, by Andrew's monotone chain. */
export function outline(points) {
  const turn = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
  const half = (sorted) => {
    const chain = [];
    for (const point of sorted) {
      while (chain.length > 1 && turn(chain.at(-2), chain.at(-1), point) <= 0) chain.pop();
      chain.push(point);
    }
    return chain.slice(0, -1);
  };
  points.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  return [...half(points), ...half(points.reverse())];
}
