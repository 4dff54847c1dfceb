// Connects the page to its run, and to no other that comes to the same address.

import { byId, write } from "./dom.js";
import { keepFiles, keepRun, keptRun } from "./memory.js";
import { Page } from "./page.js";

const RECONNECT = 1000; // ms

const kept = keptRun();
let page = null;

const keep = () => page?.world.status && keepRun(page.world.summary());

function leave() {
  removeEventListener("pagehide", keep);
  keepRun(null);
  location.reload();
}

/** The words of a button that leads to what the address serves now, if that is something else. */
function offerOf({ header, span }) {
  const ours = page?.world.intro ?? kept?.intro;
  if (ours && ours.header.run !== header.run) return "Open the newer run";
  return ours && span && !ours.span ? "Watch the replay" : null;
}

function connect() {
  const socket = new WebSocket(`ws://${location.host}/feed`);
  let error, offer;
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.error) error = message.error;
    else if (!message.header) page.take(message);
    else if ((offer = offerOf(message))) socket.close();
    else (page ??= new Page(message)).connect(socket);
  };
  socket.onclose = () => {
    if (kept && !page) (page = new Page(kept.intro)).take(kept.scene);
    if (page) page.disconnect(error, offer);
    else write(byId("phase"), "No run is at this address");
    setTimeout(connect, RECONNECT);
  };
}

byId("offer").onclick = leave;
addEventListener("hashchange", leave); // another run's address differs only in its token
addEventListener("pagehide", keep);
addEventListener("load", keepFiles);
connect();
