// The two views of the arena, and the pointer's work on them.

import { drawArena } from "./arena.js";
import { Camera } from "./camera.js";
import { COLOURS, blank, byId } from "./dom.js";

const REACH = 24; // px within which a click picks a vehicle

export class Stage {
  constructor(world, choose, wake) {
    Object.assign(this, { world, wake });
    this.camera = new Camera(world.scenario.arena);
    this.flat = false;
    this.following = true;
    this.drawn = [];
    const view = (choices) => {
      this.camera.zoom = 1;
      this.set(choices);
    };
    byId("view-3d").onclick = () => view({ flat: false });
    byId("view-top").onclick = () => view({ flat: true });
    byId("inset").onclick = () => view({ flat: !this.flat });
    byId("follow").onclick = () => view({ following: !this.following });
    new ResizeObserver(() => this.set({})).observe(byId("arena"));
    this.watchPointer(byId("arena"), choose);
  }

  set(choices) {
    Object.assign(this, choices, { stale: true });
    this.wake();
    const pressed = { "view-3d": !this.flat, "view-top": this.flat, follow: this.following };
    for (const [id, on] of Object.entries(pressed)) byId(id).ariaPressed = on;
  }

  /** `changed` is of the scene, and `moving` of the vehicles alone. Says whether the camera moved. */
  draw(seconds, changed, moving) {
    const { world, camera } = this;
    const flying = world.vehicles.filter((vehicle) => vehicle.active || !world.task.isGame);
    const followed = this.following && flying.length ? [...flying, ...world.markers] : [];
    const first = camera.bearing === null;
    // From the side, so that red starts on the left and blue on the right, as in the score. Else north is up.
    const [red, blue] = [world.vehicles[0].place, world.vehicles.at(-1).place];
    camera.bearing ??= world.task.sides.length < 2 ? 0 : Math.atan2(blue[1] - red[1], blue[0] - red[0]) - Math.PI / 2;
    const moved = camera.frame(followed, first ? Infinity : seconds);
    const stale = changed || this.stale;
    this.stale = false;
    if (stale || moved || moving) this.drawn = this.paint(byId("arena"), this.flat, false);
    if (stale) this.paint(byId("inset"), !this.flat, true);
    return moved;
  }

  paint(canvas, flat, small) {
    const { pen, width, height } = blank(canvas, COLOURS.ground);
    return drawArena(pen, this.camera.lens(width, height, flat, small), this.world, { flat, small });
  }

  watchPointer(canvas, choose) {
    const fingers = new Map();
    let dragged = 0;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      fingers.set(event.pointerId, [event.offsetX, event.offsetY]);
      dragged = 0;
    };
    canvas.onpointermove = ({ pointerId, offsetX: x, offsetY: y }) => {
      const last = fingers.get(pointerId);
      if (!last) return;
      const other = [...fingers.values()].find((finger) => finger !== last);
      const from = ([a, b]) => Math.hypot(a - other[0], b - other[1]) || 1;
      if (other) this.camera.zoomBy(from([x, y]) / from(last));
      else this.camera.turn(x - last[0], this.flat ? 0 : y - last[1]);
      fingers.set(pointerId, [x, y]);
      dragged += Math.hypot(x - last[0], y - last[1]);
      this.set({});
    };
    canvas.onpointerup = canvas.onpointercancel = ({ pointerId }) => fingers.delete(pointerId);
    canvas.onclick = ({ offsetX: x, offsetY: y }) => {
      const gap = ({ at }) => Math.hypot(at[0] - x, at[1] - y);
      const near = this.drawn.filter((item) => gap(item) < REACH).sort((a, b) => gap(a) - gap(b));
      if (dragged < 5) choose(near[0]?.vehicle ?? null);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.camera.zoomBy(Math.exp(-event.deltaY / 600));
      this.set({});
    };
  }
}
