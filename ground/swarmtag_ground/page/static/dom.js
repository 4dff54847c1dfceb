// Text reaches the page through these alone, so that a name or a message is never read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/** Touches the node only on a change, which spares the browser a new layout. */
export function write(node, text, className = node.className) {
  if (node.textContent !== text) node.textContent = text;
  if (node.className !== className) node.className = className;
}

/** Makes a list's children anew, unless they would be made from the same items. */
export function fill(list, items, make) {
  const key = JSON.stringify(items);
  if (list.madeFrom !== key) list.replaceChildren(...items.flatMap(make));
  list.madeFrom = key;
}

const style = getComputedStyle(document.documentElement);
const FONT = `11px ${style.fontFamily}`;
export const COLOURS = Object.fromEntries(
  ["red", "blue", "text", "dim", "faint", "line", "ground", "caution", "good"].map((name) => [
    name,
    style.getPropertyValue(`--${name}`).trim(),
  ]),
);

export const TEAMS = ["red", "blue"];
export const titled = (word) => word[0].toUpperCase() + word.slice(1);
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function row(cells, className = "") {
  const made = element("tr", className);
  made.append(...cells.map((cell) => (cell instanceof Node ? cell : element("td", "", cell))));
  return made;
}

/** The second click of a double click is no second wish. */
export function onPress(button, act) {
  button.onclick = ({ detail }) => detail > 1 || act();
  return button;
}

/** A blank canvas's pen, which draws in CSS pixels. Given a `backdrop`, the canvas is opaque, and
 * the browser need not blend it with the page. */
export function blank(canvas, backdrop) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const pixels = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) {
    [canvas.width, canvas.height] = pixels;
  }
  const pen = canvas.getContext("2d", { alpha: !backdrop });
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  Object.assign(pen, { fillStyle: backdrop, globalAlpha: 1 });
  if (backdrop) pen.fillRect(0, 0, width + 1, height + 1);
  else pen.clearRect(0, 0, width, height);
  pen.font = FONT;
  pen.lineJoin = "bevel";
  return { pen, width, height };
}

export function minutes(seconds) {
  const whole = Math.floor(seconds + 1e-6);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

/** Sorted ids in short, as in "1-4, 7, 8". */
export function span(ids) {
  const runs = [];
  for (const id of ids) {
    if (runs.at(-1)?.at(-1) === id - 1) runs.at(-1).push(id);
    else runs.push([id]);
  }
  return runs.map((run) => (run.length > 2 ? `${run[0]}-${run.at(-1)}` : run.join(", "))).join(", ");
}

export function naming(ids, cause) {
  return ids.length ? `Vehicle${ids.length > 1 ? "s" : ""} ${span(ids)}: ${cause}` : cause;
}
