// The chosen vehicle's rate commands against the rates that it flew: live for the last half minute,
// and in a replay for the whole episode, or two minutes of a longer flight.

import { COLOURS, blank, byId, write } from "./dom.js";
import { stroke } from "./shapes.js";
import { LIVE_CHART } from "./world.js";

const AXES = ["roll", "pitch", "yaw"];
const [LEFT, RIGHT, BOTTOM] = [34, 40, 14]; // px for the labels
const TICKS = [1, 2, 5, 10, 20, 30, 60, 120]; // s
const TICK_GAP = 44; // px, at least

/** A sample is the time, the rates flown then, and the rates commanded from then on, if any. */
export function showRates({ rates, truth, period, scenario, chosen, episode, span }, timeline) {
  const { pen, width, height } = blank(byId("rates"));
  const [first, last] = timeline ? [rates[0]?.[0], rates.at(-1)?.[0]] : [truth.time - LIVE_CHART, truth.time];
  const scale = (width - LEFT - RIGHT) / Math.max(last - first, period);
  const x = (time) => LEFT + (time - first) * scale;
  const pairs = rates.slice(1).map((next, index) => [rates[index], next]).filter(([[, , commanded]]) => commanded);
  const errors = AXES.map((axis, index) => {
    const squares = pairs.reduce((sum, [now, next]) => sum + (next[1][index] - now[2][index]) ** 2, 0);
    return `${axis} ${Math.sqrt(squares / pairs.length).toFixed(4)}`;
  });
  write(byId("tracking"), pairs.length ? `RMS error: ${errors.join(", ")}` : "No rate command");
  byId("rates").onclick = ({ offsetX }) => rates.length && timeline?.seek(first + (offsetX - LEFT) / scale);
  if (!rates.length) return;

  const scaled = pairs.length ? pairs.map(([, next]) => next) : rates;
  const band = (height - BOTTOM) / AXES.length;
  AXES.forEach((axis, index) => {
    const limit = scenario[chosen.team].limits[`${axis}_rate`];
    // The scale takes in any overshoot under command. Other flight, such as a landing, is clipped.
    const top = scaled.reduce((most, next) => Math.max(most, Math.abs(next[1][index])), 1.15 * limit);
    const middle = band * (index + 0.5);
    const y = (rate) => middle - Math.max(Math.min(rate / top, 1), -1) * band * 0.46;
    pen.fillStyle = `${COLOURS.line}80`;
    pen.fillRect(LEFT, y(limit), width - LEFT - RIGHT, y(-limit) - y(limit));
    pen.fillStyle = COLOURS.dim;
    pen.fillText(axis, 0, middle + 4);
    pen.fillText(`±${limit}`, width - RIGHT + 6, middle + 4);
    const held = pairs.map(([[time, , commanded]]) => [time, time + period].map((at) => [x(at), y(commanded[index])]));
    // A command is joined to the one before it, unless a decision is missing between them.
    const steps = held.map((step, at) => (step[0][0] - held[at - 1]?.[1][0] < scale * period * 0.5 ? [held[at - 1][1], ...step] : step));
    stroke(pen, COLOURS.caution, 1, 1, steps);
    stroke(pen, COLOURS.text, 1, 1, [rates.map(([time, flown]) => [x(time), y(flown[index])])]);
  });
  const zero = timeline ? (episode.start ?? span[0]) : last;
  const tick = TICKS.find((seconds) => seconds * scale >= TICK_GAP) ?? TICKS.at(-1);
  Object.assign(pen, { fillStyle: COLOURS.faint, textAlign: "center" });
  for (let at = Math.ceil((first - zero) / tick - 0.01) * tick; zero + at <= last + period / 2; at += tick) {
    pen.fillText(`${at} s`, x(zero + at), height - 2);
  }
  pen.textAlign = "start";
  if (timeline && truth.time <= last) pen.fillRect(x(truth.time), 0, 1, height - BOTTOM);
}
