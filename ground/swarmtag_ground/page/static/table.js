// A row for each vehicle.

import { byId, element, write } from "./dom.js";

const FIGURES_GAP = 1000; // ms: figures that change faster cannot be read, and cost a layout
const OLD = 0.5; // s of link age
const LOSSY = 0.1;
const NONE = "–";

export class Table {
  constructor(world, choose) {
    this.world = world;
    this.rows = world.vehicles.map((vehicle) => {
      const row = element("tr");
      row.append(element("td", `mark ${vehicle.team}`, vehicle.id));
      row.append(...Array.from({ length: 7 }, () => element("td")));
      row.dataset.vehicle = vehicle.id;
      row.tabIndex = 0;
      row.onclick = () => choose(vehicle === world.chosen ? null : vehicle);
      row.onkeydown = ({ key }) => key === "Enter" && row.click();
      return row;
    });
    byId("rows").replaceChildren(...this.rows);
    byId("rows").parentElement.classList.toggle("unlinked", world.header.source === "eval");
  }

  /** While `running`, the figures are renewed only now and then. */
  show(running) {
    const { vehicles, status, chosen } = this.world;
    const withFigures = !running || !(performance.now() - this.figuresAt < FIGURES_GAP);
    if (withFigures) this.figuresAt = performance.now();
    const alerted = new Set(status?.alerts.flatMap((alert) => alert.vehicles));
    const confirmed = new Set(status?.receipt?.confirmed);
    for (const vehicle of vehicles) {
      const { id, team, out, missed } = vehicle;
      const [phase, mode, age, loss, model, inference] = vehicle.row ?? [];
      const unmanned = status?.unmanned[id]; // the mode, as the operator link hears it
      const silent = unmanned !== undefined;
      const answer = confirmed.has(id) ? "confirmed" : status?.receipt?.waiting[id] ? "waiting" : "";
      const cells = [
        [silent ? "no agent" : out || phase || NONE, alerted.has(id), answer],
        [(silent ? unmanned : mode) || NONE],
        [fixed(age, 1000, 0), age > OLD],
        [fixed(loss, 100, 0), loss > LOSSY],
        [model?.slice(0, 6) || NONE],
        [fixed(silent ? null : inference, 1000, 2)],
        [fixed(missed, 1, 0), missed > 0],
      ];
      const row = this.rows[vehicle.index];
      cells.slice(0, withFigures ? undefined : 2).forEach(([text, warn, more = ""], column) => {
        write(row.cells[column + 1], text, warn ? `warn ${more}` : more);
      });
      const classes = `${team}${out ? " out" : ""}${vehicle === chosen ? " chosen" : ""}`;
      if (row.className !== classes) row.className = classes;
    }
  }
}

function fixed(value, scale, digits) {
  return value == null ? NONE : (value * scale).toFixed(digits);
}
