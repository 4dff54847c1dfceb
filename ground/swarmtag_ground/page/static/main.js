// Asks the station for one scene at a time, and shows it.

import { Controls } from "./controls.js";
import { showDetail } from "./detail.js";
import { byId, write } from "./dom.js";
import { showAbout, showScore } from "./score.js";
import { Stage } from "./stage.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";
import { World } from "./world.js";

const FRAME_GAP = 30; // ms between drawings, at least
const TABLE_GAP = 250; // ms: figures that change faster cannot be read
const RECONNECT = 500; // ms

class Page {
  constructor(intro) {
    const world = (this.world = new World(intro));
    const choose = (vehicle) => {
      world.chosen = vehicle;
      Object.assign(this, { afresh: true, changed: true, tableAt: 0 });
    };
    this.stage = new Stage(world, choose);
    this.table = new Table(world, choose);
    this.controls = new Controls(world);
    this.timeline = world.span && new Timeline(world);
    byId("close").onclick = () => choose(null);
    document.addEventListener("keydown", ({ key }) => key === "Escape" && choose(null));
    new ResizeObserver(() => (this.changed = true)).observe(byId("rates"));
    showAbout(world);
    this.drawnAt = performance.now();
    this.tableAt = 0;
    requestAnimationFrame((now) => this.animate(now));
  }

  connect(socket) {
    Object.assign(this, { socket, asked: null, afresh: true });
    this.world.eventCount = 0;
    write(byId("connection"), ...(this.timeline ? ["Replay", ""] : ["● Live", "live"]));
    this.ask();
    if (this.timeline) this.learnDamage();
  }

  async learnDamage() {
    this.world.damage = await (await fetch("damage")).json();
    showScore(this.world);
  }

  disconnect(error) {
    const over = !this.timeline && this.world.status?.phase === "done";
    this.socket = null;
    write(byId("connection"), ...(over ? ["Over", ""] : [error ?? "Not connected", "lost"]));
    this.controls.show(false);
  }

  ask() {
    const { world, timeline } = this;
    if (!this.socket || this.asked) return;
    const shown = world.truth?.time ?? null;
    const ahead = timeline ? timeline.time - shown : Infinity;
    const served = timeline?.time === this.servedTime || (ahead >= 0 && ahead < world.period - 1e-6);
    if (timeline && served && !this.afresh) return;
    const since = this.afresh || ahead < 0 ? null : shown;
    this.asked = { vehicle: world.chosen?.id, since, events: world.eventCount, time: timeline?.time };
    this.afresh = false;
    this.socket.send(JSON.stringify(this.asked));
  }

  take(scene) {
    const { world, asked } = this;
    if (scene.truth?.time !== world.truth?.time) this.steppedAt = performance.now();
    world.take(scene, asked.since === null);
    Object.assign(this, { asked: null, servedTime: asked.time, changed: true, tableStale: true });
    this.ask();
    showScore(world);
    this.controls.show(true);
  }

  animate(now) {
    requestAnimationFrame((next) => this.animate(next));
    if (now - this.drawnAt < FRAME_GAP) return;
    const { world, timeline, changed } = this;
    const seconds = Math.min((now - this.drawnAt) / 1000, 0.5);
    Object.assign(this, { drawnAt: now, changed: false });
    timeline?.advance(seconds);
    this.ask();
    if (this.tableStale && now - this.tableAt >= TABLE_GAP) {
      Object.assign(this, { tableStale: false, tableAt: now });
      this.table.show();
    }
    if (!world.truth) return;
    const before = world.time;
    const ahead = timeline ? timeline.time - world.truth.time : (now - this.steppedAt) / 1000;
    world.advance(Math.min(Math.max(ahead, 0), world.period));
    if (changed) showDetail(world);
    this.stage.draw(seconds, changed || world.time !== before);
  }
}

function connect(page) {
  const socket = new WebSocket(`ws://${location.host}/feed`);
  let error;
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.error) error = message.error;
    else if (!message.header) page.take(message);
    else if (page && page.world.header.run !== message.header.run) location.reload();
    else (page ??= new Page(message)).connect(socket);
  };
  socket.onclose = () => {
    page?.disconnect(error);
    setTimeout(() => connect(page), RECONNECT);
  };
}

connect(null);
