// The operator's buttons, and which vehicles confirmed the last of them.

import { byId, element, naming, onPress, span, write } from "./dom.js";
import { authority, findToken } from "./memory.js";

const NAMES = {
  check: "Pre-flight check",
  policy: "Policy",
  start: "Start",
  hold: "Hold all",
  resume: "Resume",
  land: "Land all",
  withdraw: "Take out",
  restore: "Put back",
  rematch: "Rematch",
  end: "End run",
  restart: "Restart",
};
const HOW_TO_OPERATE = "To operate, open the address that the terminal shows.";
const REFUSAL_LIFE = 5000; // ms
const REPEAT_GAP = 500; // ms within which the same press is the same wish

export class Controls {
  constructor(world, change) {
    Object.assign(this, { world, change, refusal: "", sent: Promise.resolve(), unanswered: 0 });
    this.buttons = document.querySelectorAll("[data-action]");
    this.pickers = document.querySelectorAll("select[data-team]");
    for (const button of this.buttons) {
      const { action } = button.dataset;
      const single = action === "withdraw" || action === "restore";
      onPress(button, () => this.press({ action, vehicle: single ? world.chosen.id : null }));
    }
    const names = [...new Set(world.header.offered.map((entry) => entry.name))];
    for (const picker of this.pickers) {
      const { team } = picker.dataset;
      picker.append(...names.map((name) => Object.assign(element("option", "", name), { value: name })));
      picker.onchange = () => this.give({ action: "policy", team, policy: picker.value });
    }
    onPress(byId("keep"), () => byId("question").close());
    if (!world.span) addEventListener("storage", () => this.access?.token || this.findToken());
  }

  async findToken() {
    this.awaited = 0; // a new station counts its receipts afresh
    this.access = await findToken();
    this.change();
  }

  may(action) {
    return this.answering && Boolean(this.access?.token) && this.world.status.actions.includes(action);
  }

  /** It asks first if an episode in play would be lost. */
  press(control) {
    const [wish, now] = [JSON.stringify(control), performance.now()];
    if (wish === this.pressed?.wish && now - this.pressed.at < REPEAT_GAP) return;
    const { number, state } = this.world.episode;
    const go = () => {
      this.pressed = { wish, at: performance.now() };
      byId("question").close();
      this.give(control);
    };
    if (state !== "playing" || !["end", "rematch"].includes(control.action)) return go();
    write(byId("question-words"), `${NAMES[control.action]} calls episode ${number} off, and it will not count.`);
    onPress(byId("call-off"), go);
    byId("question").showModal();
  }

  /** One at a time, so that the last wish stands. */
  give(control) {
    this.unanswered++;
    this.sent = this.sent.then(async () => {
      const request = { method: "POST", headers: authority(this.access.token), body: JSON.stringify(control) };
      const response = await fetch("control", request).catch(() => null);
      const answer = (await response?.text()) ?? "The station does not answer.";
      if (response?.ok) this.awaited = JSON.parse(answer).number;
      this.unanswered--;
      this.refuse(response?.ok ? "" : answer);
    });
  }

  refuse(refusal) {
    this.refusal = refusal;
    this.change();
    clearTimeout(this.fading);
    if (refusal) this.fading = setTimeout(() => this.refuse(""), REFUSAL_LIFE);
  }

  show(answering) {
    const { status, chosen, episode, task, span: replay } = this.world;
    this.answering = answering;
    for (const button of this.buttons) {
      const { action } = button.dataset;
      button.disabled = !this.may(action) || action === (chosen?.withdrawn ? "withdraw" : "restore");
      button.hidden = Boolean(replay) || !task.isGame;
    }
    // A picker keeps the operator's choice until the station has told of it.
    const settled = !this.unanswered && !((status.receipt?.number ?? 0) < this.awaited);
    for (const picker of this.pickers) {
      const { name, sha256 } = status.entries[picker.dataset.team] ?? {};
      picker.disabled = !this.may("policy");
      picker.parentElement.hidden = !sha256; // the user's own programs fly that team
      if (settled && picker.value !== name) picker.value = name;
    }
    if (episode.state !== "playing") byId("question").close();
    write(byId("receipt"), ...this.describe(status));
  }

  describe(status) {
    if (!this.answering) return ["The station does not answer, so controls are off.", "short"];
    if (this.refusal) return [this.refusal, "short"];
    if (this.access?.wrong) return [`Watching only: this address's token is not this run's. ${HOW_TO_OPERATE}`, "short"];
    if (!this.access?.token) return [this.access ? `Watching only. ${HOW_TO_OPERATE}` : "", ""];
    if (!status.receipt) return ["Choose a vehicle to see what it senses, or to take it out.", ""];
    const { control, confirmed, waiting } = status.receipt;
    const reasons = Map.groupBy(Object.keys(waiting).map(Number), (id) => waiting[id]);
    const total = confirmed.length + Object.keys(waiting).length;
    const who = confirmed.length ? ` (${span(confirmed)})` : "";
    const lines = [
      `${NAMES[control.action]}: ${confirmed.length} of ${total} confirmed${who}`,
      ...[...reasons].map(([why, ids]) => naming(ids, why)),
    ];
    return [lines.join(" · "), reasons.size ? "short" : "whole"];
  }
}
