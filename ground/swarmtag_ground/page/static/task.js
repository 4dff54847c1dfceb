// What the run's task declares, in words. A SITL swarm has no game, and so no sides.

import { TEAMS, titled } from "./dom.js";

const SURVIVAL = "survival";
const MEANT = ["share", "number"]; // kinds of figure whose total over episodes is a mean

export const inWords = (name) => name.replaceAll("_", " ");

export class Task {
  constructor({ header: { task, scenario, source }, statuses }) {
    Object.assign(this, { kinds: { ...task.figures, [SURVIVAL]: "share" }, markers: task.markers, statuses });
    this.isGame = source !== "sitl";
    this.sides = this.isGame ? TEAMS.filter((team) => scenario[team].size) : [];
    this.hasCones = this.isGame && task.outs.includes("tagged");
    this.decider = task.decided_by;
    this.bySurvival = this.decider === SURVIVAL;
    this.deciderName = this.bySurvival ? "in play" : inWords(this.decider);
    // The figure that stands beside the count in play.
    this.figure = this.bySurvival ? Object.keys(task.figures)[0] : this.decider;
    // A lone team's deciding figure is named under its big number, where no "leads" can stand.
    this.listed = Object.keys(task.figures).filter((name) => this.sides.length > 1 || name !== this.decider);
    this.calls = task.name === "tag" ? { noun: "tag", kinds: ["tag"] } : { noun: "call", kinds: ["tag", "out", "score"] };
  }

  /** Such as "3" or "62%". */
  number(figure, value = 0) {
    if (this.kinds[figure] === "share") return `${Math.round(100 * value)}%`;
    return `${Math.abs(value) < 100 ? Number(value.toPrecision(3)) : Math.round(value)}`;
  }

  /** Such as "1 tag", "3 tags" or "coverage 62%". */
  describe(figure, value = 0) {
    const [words, number] = [inWords(figure), this.number(figure, value)];
    if (MEANT.includes(this.kinds[figure])) return `${words} ${number}`;
    return `${number} ${value === 1 ? words.replace(/s$/, "") : words}`;
  }

  total(figure, values) {
    const sum = values.reduce((total, value) => total + value, 0);
    return MEANT.includes(this.kinds[figure]) ? sum / values.length : sum;
  }

  /** What a team has of the figure that decides. */
  standing({ survivors, size, standing }) {
    return this.bySurvival ? `${survivors} of ${size} in play` : this.describe(this.decider, standing);
  }

  nameOf({ team, id }) {
    return `${this.isGame ? titled(team) : "Vehicle"} ${id}`;
  }
}
