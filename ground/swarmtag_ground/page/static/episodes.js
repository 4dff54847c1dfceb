// Every episode of the run, and the totals of those that were finished.

import { TEAMS, byId, counted, element, row } from "./dom.js";
import { outcome } from "./score.js";

export class Episodes {
  constructor(world, timeline) {
    Object.assign(this, { world, timeline, rows: new Map() });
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
    byId("totals").replaceChildren(...(finished.length ? [totals(finished)] : []));
  }

  row(episode) {
    const { number, state, entries, score, winner } = episode;
    const sides = TEAMS.flatMap((team) => {
      const { name } = entries[team];
      return [Object.assign(element("td", "", name), { title: name }), ...figures(score?.[team])];
    });
    const words = this.timeline && state === "playing" ? "Unfinished" : outcome(episode);
    const made = row([number, words, ...sides], winner ?? "out");
    made.onclick = () => this.timeline?.goTo(number);
    return made;
  }
}

function figures(side) {
  return side ? [`${side.survivors}/${side.size}`, side.figures.tags] : ["–", "–"];
}

function totals(finished) {
  const won = (team) => finished.filter(({ winner }) => winner === team).length;
  const sides = TEAMS.flatMap((team) => {
    const sum = (name) => finished.reduce((total, { score }) => total + score[team][name], 0);
    const tags = finished.reduce((total, { score }) => total + score[team].figures.tags, 0);
    const side = { survivors: sum("survivors"), size: sum("size"), figures: { tags } };
    return [counted(won(team), "win"), ...figures(side)];
  });
  return row(["Total", `${finished.length} finished`, ...sides]);
}
