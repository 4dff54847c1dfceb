// What the page knows of the match. Positions are north, east and down, in metres.

export const PAST = 12; // s of trails and of the chart
const FEED_EVENTS = 200;
const STATE_SIZE = 12;
const FATES = ["", "tagged", "left arena", "taken out"];

export function floats(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Float32Array(bytes.buffer);
}

export class World {
  constructor({ header, span, events }) {
    Object.assign(this, { header, span, events, scenario: header.scenario });
    this.period = 1 / this.scenario.clock.decision_rate;
    // An object's numeric keys lose their order. The instances' is red first, then by id.
    this.vehicles = ["red", "blue"]
      .flatMap((team) => Object.entries(header.teams).filter((instance) => instance[1] === team))
      .map(([id, team], index) => ({ id: Number(id), team, index }));
    this.past = [];
    this.damage = [];
    this.eventCount = 0;
    this.chosen = null;
  }

  /** `afresh` says that the scene's past replaces the one known. */
  take(scene, afresh) {
    const { truth, status } = scene;
    // No flight leads from one episode of an evaluation to the next.
    afresh ||= this.header.source === "eval" && truth?.episode !== this.truth?.episode;
    Object.assign(this, { truth, status, report: scene.chosen, played: scene.played });
    if (!this.span) {
      this.events = [...this.events, ...scene.events].slice(-FEED_EVENTS);
      this.eventCount = scene.event_count;
    }
    if (!truth) return;
    const added = scene.past.map(([time, places, rates]) => ({ time, places: floats(places), rates }));
    this.past = [...(afresh ? [] : this.past), ...added].filter((p) => p.time > truth.time - PAST);
    // Until an episode begins, the referee's calls are those of the one before.
    this.begun = truth.episode >= (status?.episode ?? 0);
    this.playing = !truth.over;
    const states = floats(truth.states);
    for (const vehicle of this.vehicles) {
      const { index, id } = vehicle;
      const state = states.subarray(index * STATE_SIZE, (index + 1) * STATE_SIZE);
      const withdrawn = status?.withdrawn.includes(id);
      const out = (this.begun && FATES[truth.fates[index]]) || (withdrawn ? FATES[3] : "");
      const active = this.playing && !out;
      const hold = this.scenario[vehicle.team === "red" ? "blue" : "red"].tag.hold;
      Object.assign(vehicle, {
        state,
        out,
        active,
        withdrawn,
        yaw: state[8],
        held: active ? truth.held[index] / hold : 0, // share of a tag
        holding: active ? this.vehicles[truth.holding[index]] : undefined,
        missed: truth.missed[index],
        row: scene.rows[id],
      });
    }
  }

  /** Carries each vehicle on along its velocity, so that motion is smooth between steps. */
  advance(seconds) {
    this.time = this.truth.time + seconds;
    for (const vehicle of this.vehicles) {
      const { state } = vehicle;
      vehicle.place = [0, 1, 2].map((axis) => state[axis] + state[3 + axis] * seconds);
    }
  }

  /** The events up to the step shown, newest first. */
  recent(count) {
    const until = this.span && this.truth ? this.truth.time + 1e-6 : Infinity;
    return this.events.filter((event) => event.time <= until).slice(-count).reverse();
  }
}
