// Every event so far, the newest first. In a replay, a click on one goes to it.

import { byId, element, minutes, write } from "./dom.js";

export class Feed {
  constructor(world, timeline) {
    Object.assign(this, { world, timeline, shown: [] });
  }

  /** Only the lines that differ are touched, however long the run. */
  show() {
    const { world, shown } = this;
    const [list, count] = [byId("feed"), world.eventsSoFar()];
    while (shown.length > count || shown.at(-1) !== world.events[shown.length - 1]) {
      shown.pop();
      list.firstChild.remove();
    }
    for (const event of world.events.slice(shown.length, count)) {
      shown.push(event);
      list.prepend(this.line(event));
    }
    write(byId("elapsed"), world.truth ? `${this.stamp(world.truth.time)} into the run` : "");
  }

  stamp(time) {
    return minutes(time - (this.world.span?.[0] ?? 0));
  }

  line({ time, kind, text, team }) {
    const line = element("li", kind);
    // One that went out untagged is marked as in the table: with its own team's sign, dimmed.
    const marked = kind === "out" ? { red: "blue", blue: "red" }[team] : team;
    line.append(element("time", "", this.stamp(time)), element("span", marked ? `mark ${marked}` : "", text));
    line.onclick = () => this.timeline?.stopAt(time);
    return line;
  }
}
