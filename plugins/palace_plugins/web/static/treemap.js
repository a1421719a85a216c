// A squarified treemap (Bruls, Huizing and van Wijk), leaning wide because labels are.

import { sum } from "./dom.js";

/**
 * A rectangle for each weight, largest first, that together fill `width` by `height`.
 * Each gets the area `least`, so that its label fits, and shares the rest by its weight.
 */
export function treemap(weights, width, height, least, wide) {
  const floor = Math.min(least, (width * height) / weights.length);
  const share = (width * height - floor * weights.length) / sum(weights);
  const areas = weights.map((weight) => (floor + weight * share) / wide);
  const free = { x: 0, y: 0, w: width / wide, h: height };
  const boxes = [];
  while (areas.length) {
    const side = Math.min(free.w, free.h);
    let count = 1;
    while (count < areas.length && worst(areas.slice(0, count + 1), side) <= worst(areas.slice(0, count), side))
      count++;
    boxes.push(...strip(areas.splice(0, count), free));
  }
  return boxes.map(({ x, y, w, h }) => {
    const [left, top] = [Math.round(x * wide), Math.round(y)];
    return { left, top, width: Math.round((x + w) * wide) - left, height: Math.round(y + h) - top };
  });
}

function worst(areas, side) {
  const depth = sum(areas) / side;
  return Math.max(areas[0] / depth ** 2, depth ** 2 / areas.at(-1));
}

/** Lays areas along the shorter side of `free`, and takes them out of it. */
function strip(areas, free) {
  const [along, length, across, depth] = free.w < free.h ? ["x", "w", "y", "h"] : ["y", "h", "x", "w"];
  const thickness = sum(areas) / free[length];
  let at = free[along];
  const boxes = areas.map((area) => {
    const box = { [along]: at, [length]: area / thickness, [across]: free[across], [depth]: thickness };
    at += box[length];
    return box;
  });
  free[across] += thickness;
  free[depth] -= thickness;
  return boxes;
}
