// Turns places in the arena into pixels, from above or in perspective.

const DISTANCE = 3; // of the eye, in radii of what it frames
const CLOSEST = 85; // m: the least radius that following frames
const EASE = 1.2; // 1/s

export class Camera {
  constructor(arena) {
    this.arena = arena;
    this.bearing = null;
    this.elevation = 0.55;
    this.zoom = 1;
    Object.assign(this, this.whole());
  }

  whole() {
    const { radius, ceiling } = this.arena;
    return { centre: [0, 0, -ceiling * 0.3], radius: radius * 1.12 };
  }

  /** Eases towards the things, or the whole arena if none is given. Says whether it moved. */
  frame(things, seconds) {
    const goal = things.length ? around(things.map(({ place }) => place)) : this.whole();
    const gap = distance(goal.centre, this.centre) + Math.abs(goal.radius - this.radius);
    if (gap < 0.5) return false;
    const share = 1 - Math.exp(-EASE * seconds);
    this.centre = this.centre.map((at, axis) => at + (goal.centre[axis] - at) * share);
    this.radius += (goal.radius - this.radius) * share;
    return true;
  }

  turn(right, down) {
    this.bearing += right / 200;
    this.elevation = Math.min(Math.max(this.elevation + down / 250, 0.05), 1.5);
  }

  zoomBy(factor) {
    this.zoom = Math.min(Math.max(this.zoom * factor, 0.5), 8);
  }

  /** A function from north, east and down to x, y and depth. Both views share one bearing. */
  lens(width, height, flat, whole = false) {
    const { centre, radius } = whole ? this.whole() : this;
    const zoom = whole ? 1 : this.zoom;
    const [bearing, elevation] = [this.bearing, flat ? Math.PI / 2 : this.elevation];
    const [sinB, cosB] = [Math.sin(bearing), Math.cos(bearing)];
    const [sinE, cosE] = [Math.sin(elevation), Math.cos(elevation)];
    const scale = (zoom * Math.min(width, height * (flat ? 1 : 1.55 - 0.55 * sinE ** 3))) / 2 / radius;
    const eye = DISTANCE * Math.max(radius, this.arena.radius);
    return (north, east, down) => {
      const [n, e, up] = [north - centre[0], east - centre[1], centre[2] - down];
      const ahead = n * cosB + e * sinB;
      const depth = eye + ahead * cosE - up * sinE;
      const size = flat ? scale : (scale * eye) / Math.max(depth, 1);
      const right = e * cosB - n * sinB;
      return [width / 2 + right * size, height / 2 - (ahead * sinE + up * cosE) * size, depth];
    };
  }
}

function distance(a, b) {
  return Math.hypot(...a.map((at, axis) => at - b[axis]));
}

function around(places) {
  const middle = (values) => (Math.min(...values) + Math.max(...values)) / 2;
  const centre = [0, 1, 2].map((axis) => middle(places.map((place) => place[axis])));
  const reach = Math.max(...places.map((place) => distance(place, centre)));
  centre[2] *= 0.7; // so that the ground stays in view
  return { centre, radius: Math.max(reach + 35, CLOSEST) };
}
