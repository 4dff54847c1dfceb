// A replay's clock: play, pause, speed, steps and jumps.

import { COLOURS, blank, byId, element, minutes, titled, write } from "./dom.js";
import { outcome } from "./score.js";
import { INSTANT } from "./world.js";

const JUMP = 5; // s for an arrow key

export class Timeline {
  constructor(world, change) {
    Object.assign(this, { world, change, running: true });
    [this.start, this.end] = world.span;
    this.time = this.start;
    Object.assign(byId("seek"), { min: this.start, max: this.end });
    byId("seek").oninput = ({ target }) => this.seek(target.valueAsNumber);
    byId("episode").onchange = ({ target }) => this.goTo(Number(target.value));
    const moves = [
      [" ", "play", () => this.toggle()],
      [",", "step-back", () => this.step(-1)],
      [".", "step-on", () => this.step(1)],
      ["[", "previous-call", () => this.stopAt(this.calls.findLast((time) => time < this.time - INSTANT))],
      ["]", "next-call", () => this.stopAt(this.calls.find((time) => time > this.time + INSTANT))],
      ["ArrowLeft", null, () => this.seek(this.time - JUMP)],
      ["ArrowRight", null, () => this.seek(this.time + JUMP)],
    ];
    for (const [, id, move] of moves) if (id) byId(id).onclick = move;
    document.addEventListener("keydown", (event) => {
      const move = moves.find(([key]) => key === event.key)?.[2];
      const taken = event.target.matches(event.key === " " ? "select, button" : "select");
      if (!move || taken || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      move();
    });
    new ResizeObserver(() => this.drawMarks()).observe(byId("marks"));
  }

  /** Once the episodes and the events are known. A replay opens where play first begins. */
  open() {
    if (this.calls) return;
    const { episodes, events, task } = this.world;
    const { noun, kinds } = task.calls;
    this.calls = events.filter(({ kind }) => kinds.includes(kind)).map(({ time }) => time);
    for (const [way, key, text] of [["Previous", "[", `‹ ${titled(noun)}`], ["Next", "]", `${titled(noun)} ›`]]) {
      const words = { textContent: text, ariaLabel: `${way} ${noun}`, title: `${way} ${noun}: ${key}` };
      Object.assign(byId(`${way.toLowerCase()}-call`), words, { hidden: !this.calls.length });
    }
    const options = episodes.map((episode) =>
      Object.assign(element("option", "", `Episode ${episode.number}: ${outcome(episode)}`), { value: episode.number }),
    );
    byId("episode").replaceChildren(...options);
    byId("episode").hidden = !episodes.length;
    this.goTo(episodes[0]?.number);
    this.drawMarks();
  }

  seek(time) {
    this.time = Math.min(Math.max(time ?? this.time, this.start), this.end);
    this.sought = true;
    this.change();
  }

  stopAt(time) {
    this.running = false;
    this.seek(time);
  }

  goTo(number) {
    const episode = this.world.episodes.find((each) => each.number === number);
    this.seek(episode?.start ?? episode?.end);
  }

  step(count) {
    const { period } = this.world;
    this.stopAt((Math.floor(this.time / period + INSTANT) + count) * period);
  }

  toggle() {
    this.running = !this.running;
    this.seek(this.time === this.end ? this.start : this.time);
  }

  advance(seconds) {
    if (this.running && !this.sought) this.time = Math.min(this.time + seconds * byId("speed").value, this.end);
    if (this.running && this.time === this.end) this.stopAt(this.end);
    this.sought = false;
    const [elapsed, number] = [this.time - this.start + INSTANT, this.world.episode?.number];
    byId("seek").value = this.time;
    if (number !== this.number) byId("episode").value = this.number = number;
    write(byId("play"), this.running ? "Pause" : "Play");
    const tenths = Math.floor((elapsed % 1) * 10);
    write(byId("position"), `${minutes(elapsed)}.${tenths} / ${minutes(this.end - this.start)}`);
  }

  /** Red's tags and scores stand above the line and blue's below it. */
  drawMarks() {
    const { pen, width, height } = blank(byId("marks"));
    for (const { time, kind, team } of this.world.events) {
      const colour = { tag: COLOURS[team], score: COLOURS[team], play: COLOURS.text, alert: COLOURS.caution }[kind];
      if (!colour) continue;
      pen.fillStyle = colour;
      const x = ((time - this.start) / (this.end - this.start)) * (width - 2);
      pen.fillRect(x, team === "blue" ? height / 2 : 0, 2, team ? height / 2 : height);
    }
  }
}
