// Asks the station for one scene at a time, and shows it. It draws only when something changes.

import { showAlerts } from "./alerts.js";
import { Controls } from "./controls.js";
import { showDetail } from "./detail.js";
import { byId, write } from "./dom.js";
import { Episodes } from "./episodes.js";
import { Feed } from "./feed.js";
import { showAbout, showScore } from "./score.js";
import { Stage } from "./stage.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";
import { World } from "./world.js";

const FRAME_GAP = { live: 60, replay: 25 }; // ms between drawings, at least
const SILENCE = 3000; // ms, after which a match no longer counts as live

export class Page {
  constructor(intro) {
    const world = (this.world = new World(intro));
    const change = () => {
      this.changed = true;
      this.wake();
    };
    const choose = (vehicle) => {
      world.choose(vehicle);
      change();
    };
    this.change = change;
    this.timeline = world.span && new Timeline(world, change);
    this.stage = new Stage(world, choose, () => this.wake());
    this.table = new Table(world, choose);
    this.controls = new Controls(world, change);
    this.lists = [new Episodes(world, this.timeline), new Feed(world, this.timeline)];
    byId("enlarge").onclick = ({ target }) => (target.ariaPressed = byId("detail").classList.toggle("enlarged"));
    byId("close").onclick = () => choose(null);
    document.addEventListener("keydown", ({ key }) => key === "Escape" && choose(null));
    document.body.classList.toggle("replay", Boolean(world.span));
    new ResizeObserver(change).observe(byId("rates"));
    showAbout(world);
    this.drawnAt = performance.now();
  }

  connect(socket) {
    Object.assign(this, { socket, asked: null, afresh: true, gone: false });
    this.ask();
    if (this.timeline) this.learnDamage();
    else if (this.world.task.isGame) this.controls.findToken();
  }

  async learnDamage() {
    this.world.damage = await (await fetch("damage")).json();
    this.change();
  }

  disconnect(error, offer) {
    const changed = !this.gone || offer !== this.offer;
    Object.assign(this, { socket: null, gone: true, offer, error: error ?? (this.gone ? this.error : null) });
    if (this.timeline) this.timeline.running = false;
    if (changed) this.change();
  }

  ask() {
    const { world, timeline, servedAsk } = this;
    if (!this.socket || this.asked) return;
    const shown = world.truth?.time ?? null;
    const ahead = timeline ? timeline.time - shown : Infinity;
    const served = timeline?.time === servedAsk?.time || (ahead >= 0 && ahead < world.period - 1e-6);
    if (timeline && served && servedAsk?.vehicle === world.chosen?.id && !this.afresh) return;
    const since = this.afresh || ahead < 0 ? null : shown;
    this.asked = { vehicle: world.chosen?.id, since, time: timeline?.time, hidden: document.hidden };
    this.afresh = false;
    this.socket.send(JSON.stringify(this.asked));
  }

  take(scene) {
    const { world, asked } = this;
    if (scene.truth?.time !== world.truth?.time) this.steppedAt = performance.now();
    world.take(scene, asked?.since == null, asked?.vehicle);
    if (this.timeline && scene.episodes) this.timeline.open();
    Object.assign(this, { asked: null, servedAsk: asked, silent: false });
    this.ask();
    this.change();
    clearTimeout(this.watchdog);
    if (!this.timeline) this.watchdog = setTimeout(() => this.change((this.silent = true)), SILENCE);
  }

  /** Its words and its class. Only a station that answers, with a clock that runs, is live. */
  connection() {
    const { status, truth } = this.world;
    if (!this.timeline && status?.phase === "done") return ["Over", "over"];
    if (this.gone) return [this.error ?? "Not connected", "lost"];
    if (this.timeline) return ["Replay", "replay"];
    if (this.silent) return ["No word from the station", "lost"];
    if (!truth) return ["Starting", "waiting"];
    return performance.now() - this.steppedAt > SILENCE ? ["Stalled", "waiting"] : ["● Live", "live"];
  }

  wake() {
    if (this.woken) return;
    this.woken = true;
    const wait = this.drawnAt + FRAME_GAP[this.timeline ? "replay" : "live"] - performance.now();
    setTimeout(() => requestAnimationFrame((now) => this.draw(now)), wait);
  }

  draw(now) {
    const { world, timeline, changed } = this;
    const seconds = Math.min(Math.max(now - this.drawnAt, 0) / 1000, 0.5);
    Object.assign(this, { drawnAt: now, changed: false, woken: false });
    timeline?.advance(seconds);
    this.ask();
    if (changed && world.status) this.showPanels();
    if (!world.truth) return;
    // While the match needs the processor, a step gets one drawing and no more.
    const smooth = this.socket && !world.busy;
    const ahead = timeline ? timeline.time - world.truth.time : smooth ? (now - this.steppedAt) / 1000 : 0;
    const moving = world.advance(Math.min(Math.max(ahead, 0), world.period));
    if (changed) showDetail(world, timeline);
    const turning = this.stage.draw(seconds, changed, moving);
    if (timeline?.running || (smooth && (moving || turning))) this.wake();
  }

  showPanels() {
    const { world, timeline } = this;
    const [words, state] = this.connection();
    const answering = state === "live" || state === "waiting";
    const ended = state === "over" || this.gone;
    write(byId("connection"), words, state);
    byId("controls").hidden = ended || Boolean(timeline) || !world.task.isGame;
    byId("timeline").hidden = ended || !timeline;
    byId("ending").hidden = !ended;
    write(byId("ending-words"), `${state === "over" ? "The run is over" : "The station has gone"}. To watch it again:`);
    write(byId("command"), world.intro.command);
    write(byId("offer"), this.offer ?? "");
    byId("offer").hidden = !this.offer;
    showScore(world);
    this.controls.show(answering);
    showAlerts(world, this.controls);
    this.table.show(timeline ? timeline.running : state === "live" && (world.episode.state === "playing" || !world.task.isGame));
    for (const list of this.lists) list.show();
  }
}
