// Every episode of the run, and the totals of those that were finished.

import { byId, counted, element, row, titled } from "./dom.js";
import { outcome } from "./score.js";
import { inWords } from "./task.js";

export class Episodes {
  constructor(world, timeline) {
    Object.assign(this, { world, timeline, task: world.task, rows: new Map() });
    const heading = (text, className) => element("th", className, text);
    const figure = titled(inWords(this.task.figure));
    const sides = this.task.sides.flatMap((team) => [heading(titled(team), `mark ${team}`), heading("In play"), heading(figure)]);
    byId("episode-heads").replaceChildren(row([heading("Episode"), heading("Result"), ...sides]));
  }

  show() {
    const { episodes, episode } = this.world;
    if (episodes !== this.listed) this.list(episodes);
    const current = this.rows.get(episode.number);
    if (current === this.current) return;
    this.current?.classList.remove("chosen");
    current?.classList.add("chosen");
    this.current = current;
  }

  /** The newest is first, as in the feed. */
  list(episodes) {
    this.listed = episodes;
    this.rows = new Map(episodes.map((episode) => [episode.number, this.row(episode)]));
    byId("episodes").hidden = !episodes.length;
    byId("episode-rows").replaceChildren(...[...this.rows.values()].reverse());
    const finished = episodes.filter(({ state }) => state === "finished");
    byId("totals").replaceChildren(...(finished.length ? [this.totals(finished)] : []));
  }

  row(episode) {
    const { number, state, entries, score, winner } = episode;
    const sides = this.task.sides.flatMap((team) => {
      const { name } = entries[team];
      return [Object.assign(element("td", "policy", name), { title: name }), ...this.figures(score ? [score[team]] : [])];
    });
    const words = this.timeline && state === "playing" ? "Unfinished" : outcome(episode);
    const made = row([number, words, ...sides], winner ?? (state === "called off" ? "out" : ""));
    made.onclick = () => this.timeline?.goTo(number);
    return made;
  }

  totals(finished) {
    const { sides } = this.task;
    const cells = sides.flatMap((team) => {
      const wins = finished.filter(({ winner }) => winner === team).length;
      return [sides.length > 1 ? counted(wins, "win") : "", ...this.figures(finished.map(({ score }) => score[team]))];
    });
    return row(["Total", `${finished.length} finished`, ...cells]);
  }

  /** Of one team's scores together. */
  figures(scores) {
    if (!scores.length) return ["–", "–"];
    const { task } = this;
    const sum = (name) => task.total(name, scores.map((score) => score[name]));
    const figure = task.total(task.figure, scores.map(({ figures }) => figures[task.figure]));
    return [`${sum("survivors")}/${sum("size")}`, task.number(task.figure, figure)];
  }
}
