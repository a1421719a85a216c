// Elements and wording. Stored text reaches the page only through `h`, as text nodes.

export const HALLS = ["facts", "events", "discoveries", "preferences", "advice"];

/** h("a.card", {href, onclick}, ...children). Null and false are left out, as attributes or children. */
export function h(spec, attributes, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = ["svg", "path", "circle"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

/** `text` with its highlights. They count code points, from `start` before the text begins. */
export function marked(text, highlights = [], start = 0) {
  if (!highlights.length) return [text];
  const points = Array.from(text);
  const nodes = [];
  let at = 0;
  for (const span of highlights) {
    const [from, to] = span.map((offset) => Math.min(Math.max(offset - start, at), points.length));
    if (from >= to) continue;
    nodes.push(points.slice(at, from).join(""), h("mark", null, points.slice(from, to).join("")));
    at = to;
  }
  return [...nodes, points.slice(at).join("")];
}

export const number = (n) => n.toLocaleString("en");
export const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const FORMATS = {
  month: { year: "numeric", month: "long" },
  day: { year: "numeric", month: "short", day: "numeric" },
  clock: { hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
};
FORMATS.moment = { ...FORMATS.day, ...FORMATS.clock };

/** In the reader's time zone, but for a bare date: stored as midnight UTC, it must not slip a day. */
export function when(iso, format = "day") {
  const bare = iso.endsWith("T00:00:00Z") && !FORMATS[format].hour;
  return new Date(iso).toLocaleString(undefined, { ...FORMATS[format], timeZone: bare ? "UTC" : undefined });
}

export const time = (iso, format) => iso && h("time", { datetime: iso, title: iso }, when(iso, format));
