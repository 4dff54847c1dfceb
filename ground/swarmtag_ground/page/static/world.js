// What the page knows of the run. Positions are north, east and down, in metres.

import { TEAMS } from "./dom.js";
import { Task, inWords } from "./task.js";

export const LIVE_CHART = 30; // s
export const INSTANT = 1e-6; // s, within which two times are one
const TRAIL = 12; // s
const KEPT_EVENTS = 2000; // across a reload; the browser gives a tab a few megabytes
const DECISION_LIFE = 1; // s beyond its step, for which one is shown
const STILL = 0.05; // m/s
const STATE_SIZE = 12;
const MARKER_SIZE = 8;
const TAKEN_OUT = 3; // a play status

function floats(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Float32Array(bytes.buffer);
}

/** An array's rows. */
export function rowsOf(base64, size) {
  const all = floats(base64 ?? "");
  return Array.from({ length: all.length / size }, (_, index) => all.subarray(index * size, (index + 1) * size));
}

export class World {
  constructor(intro) {
    const { header, span } = intro;
    Object.assign(this, { intro, header, span, scenario: header.scenario, chosen: null });
    Object.assign(this, { trails: [], rates: [], markers: [], episodes: [], events: [], damage: [] });
    this.task = new Task(intro);
    this.period = 1 / this.scenario.clock.decision_rate;
    // An object's numeric keys lose their order. The instances' is red first, then by id.
    this.vehicles = TEAMS.flatMap((team) => Object.entries(header.teams).filter((pair) => pair[1] === team))
      .map(([id, team], index) => ({ id: Number(id), team, index }));
  }

  choose(vehicle) {
    if (vehicle !== this.chosen) Object.assign(this, { chosen: vehicle, report: null, rates: [] });
  }

  /** `afresh` says that the scene's trails replace the known ones. It is about `vehicleId`. */
  take(scene, afresh, vehicleId) {
    const { truth, status, busy } = scene;
    // No flight leads from one episode of an evaluation to the next.
    const cut = afresh || (this.header.source === "eval" && truth?.episode !== this.truth?.episode);
    Object.assign(this, { scene, truth, status, busy, episodes: scene.episodes ?? this.episodes });
    // A new connection brings every episode and all the events that its station has.
    if (scene.events.length) {
      const known = afresh ? this.events.filter(({ time }) => time < scene.events[0].time) : this.events;
      this.events = [...known, ...scene.events];
    }
    if (status) this.episode = this.findEpisode();
    if (!truth) return;
    const added = scene.trails.map(([time, places]) => ({ time, places: floats(places) }));
    this.trails = [...(cut ? [] : this.trails), ...added].filter(({ time }) => time > truth.time - TRAIL);
    this.takeVehicles(scene);
    this.takeMarkers(truth);
    if (this.chosen && vehicleId === this.chosen.id) this.takeChosen(scene);
  }

  /** An episode's score stands until the vehicles set off for the next. */
  findEpisode() {
    const { truth, status } = this;
    const next = (status.phase === "staging" || status.phase === "play") && !(status.episode <= truth?.episode);
    const known = !next && this.episodes.findLast(({ number }) => number === truth?.episode);
    if (!known) return { number: status.episode, entries: status.entries, state: "not begun" };
    const over = truth.over || (known.end !== null && known.end <= truth.time + INSTANT);
    return over ? { ...known, score: known.score ?? truth.score } : { ...known, state: "playing", score: truth.score };
  }

  takeChosen({ chosen, rates }) {
    const fresh = !this.chosen.out && this.truth.time - chosen?.time < this.period + DECISION_LIFE;
    this.report = chosen && { ...chosen, decision: fresh ? chosen.decision : null };
    if (!rates) return;
    const oldest = this.truth.time - LIVE_CHART;
    const known = this.span ? [] : this.rates.filter(([time]) => time > oldest && !(time >= rates[0]?.[0]));
    this.rates = [...known, ...rates];
  }

  takeVehicles({ truth, status, rows }) {
    const states = rowsOf(truth.states, STATE_SIZE);
    const phase = this.episode?.state;
    for (const vehicle of this.vehicles) {
      const { index, id } = vehicle;
      const withdrawn = status?.withdrawn.includes(id);
      // Until an episode begins, the referee's calls are those of the one before.
      const called = (phase !== "not begun" && truth.fates[index]) || (withdrawn ? TAKEN_OUT : 0);
      const out = called === TAKEN_OUT ? "taken out" : called ? inWords(this.task.statuses[called]) : "";
      const active = phase === "playing" && !out;
      const hold = this.scenario[vehicle.team === "red" ? "blue" : "red"].tag.hold;
      Object.assign(vehicle, {
        state: states[index],
        out,
        active,
        withdrawn,
        yaw: states[index][8],
        held: active ? truth.held[index] / hold : 0, // share of a tag
        holding: active ? this.vehicles[truth.holding[index]] : undefined,
        missed: truth.missed[index],
        row: rows[id],
      });
    }
  }

  /** Until an episode begins, the markers are those of the one before. */
  takeMarkers(truth) {
    const rows = this.episode?.state === "not begun" ? [] : rowsOf(truth.markers, MARKER_SIZE);
    this.markers = rows.map(([north, east, down, radius, kind, team, value, seen]) => (
      { place: [north, east, down], radius, kind, name: inWords(this.task.markers[kind] ?? ""), team: TEAMS[team], value, seen }
    ));
  }

  /** Carries each vehicle on along its velocity, so that motion is smooth. Says whether any moved. */
  advance(seconds) {
    const before = this.time;
    this.time = this.truth.time + seconds;
    for (const vehicle of this.vehicles) {
      const { state } = vehicle;
      vehicle.place = [0, 1, 2].map((axis) => state[axis] + state[3 + axis] * seconds);
    }
    return this.time !== before && this.vehicles.some(({ state }) => Math.hypot(...state.subarray(3, 6)) > STILL);
  }

  /** How many of the events have happened by the step shown. */
  eventsSoFar() {
    if (!this.span || !this.truth) return this.events.length;
    return this.events.findLastIndex(({ time }) => time <= this.truth.time + INSTANT) + 1;
  }

  /** All that a page needs in order to show this moment again. */
  summary() {
    const { intro, scene, episodes, events } = this;
    return { intro, scene: { ...scene, episodes, events: events.slice(-KEPT_EVENTS), rates: null } };
  }
}
