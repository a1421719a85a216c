// What several views show alike.

import { HALLS, h, marked, number, time } from "./dom.js";
import { changed, go, href } from "./server.js";

const EXCERPT = 320;

export const blank = (title, ...body) => h("section.blank", null, h("h1", null, title), body);

export function firstSteps() {
  const step = (words, command) => h("li", null, words, h("code", null, command));
  return {
    title: "Empty",
    body: blank(
      "Your palace is empty",
      h("p", null, "Run one of these in a terminal, then reload this page."),
      h(
        "ul.steps",
        null,
        step("Mine a project's code and documents", "palace mine ~/code/my-project"),
        step("Mine an export from Slack, ChatGPT or Claude", "palace mine --mode convos export.zip"),
        step("Or write a first note", 'palace add "We chose Postgres for billing."'),
      ),
    ),
  };
}

export function heading(title, summary, { above, actions } = {}) {
  return h(
    "header.heading",
    null,
    h("div", null, above && h("p.above", null, above), h("h1", null, title), h("p.quiet", null, summary)),
    actions && h("div.actions", null, actions),
  );
}

export const button = (label, onclick, attributes) => h("button", { type: "button", onclick, ...attributes }, label);
export const hallTag = (hall) => h("span.tag", { "data-hall": hall }, hall);
export const wingLink = (wing) => h("a", { href: href("map", { wing }) }, wing);
export const roomLink = (wing, room, label = room) => h("a", { href: href("room", { wing, room }) }, label);
export const joined = (items) => items.filter(Boolean).map((item, at) => [at > 0 && " · ", h("bdi", null, item)]);
export const names = (shelves, key) => [...new Set(shelves.map((shelf) => shelf[key]))].sort(Intl.Collator().compare);

/** [hall, drawers] pairs: the five halls in their order, then any that a plugin named. */
export function halls(shelves) {
  const counts = new Map(HALLS.map((hall) => [hall, 0]));
  for (const { hall, drawers } of shelves) counts.set(hall, (counts.get(hall) ?? 0) + drawers);
  return [...counts].filter(([, drawers]) => drawers);
}

export function hallBar(shelves) {
  const part = ([hall, drawers]) => h("i", { "data-hall": hall, style: { flexGrow: drawers } });
  return h("span.bar", { "aria-hidden": "true" }, halls(shelves).map(part));
}

/** A link that turns one parameter on, or off if it is on. */
export function toggle(name, value, chosen, ...label) {
  const on = value === chosen;
  const address = changed({ [name]: on ? null : value });
  return h("a.toggle", { id: `${name}-${value}`, href: address, "aria-current": on && "true" }, label);
}

/** The key to the colours, which also filters by them. */
export function hallKey(shelves, chosen) {
  const key = ([hall, drawers]) => toggle("hall", hall, chosen, hallTag(hall), h("small", null, number(drawers)));
  return h("nav.toggles", { "aria-label": "Halls" }, halls(shelves).map(key));
}

/** A menu that sets one parameter, and clears those in `resets`. */
export function menu(name, chosen, choices, resets = {}) {
  const onchange = (event) => go(changed({ ...resets, [name]: event.target.value }));
  const option = (value) => h("option", { value, selected: value === chosen }, value);
  return h(
    "select",
    { id: name, "aria-label": name, onchange },
    h("option", { value: "" }, `All ${name}s`),
    [...new Set(chosen ? [...choices, chosen] : choices)].map(option),
  );
}

export function pager(page, more, where) {
  const link = (to, label) => h("a.button", { href: changed({ page: to }) }, label);
  if (page === 1 && !more) return null;
  const parts = [page > 1 && link(page - 1, "Previous"), h("span.quiet", null, where), more && link(page + 1, "Next")];
  return h("nav.pager", { "aria-label": "Pages" }, parts);
}

export function position({ page, line_start: first, line_end: last }) {
  if (page) return `page ${page}`;
  return first && (last > first ? `lines ${first}–${last}` : `line ${first}`);
}

/** A few lines of a drawer, from just before its first highlight. */
function excerpt({ text, highlights = [] }) {
  const points = Array.from(text.trimEnd());
  const first = highlights[0]?.[0] ?? 0;
  const early = first < EXCERPT / 2 && points.slice(0, first).filter((c) => c === "\n").length < 3;
  const lineStart = points.lastIndexOf("\n", first) + 1;
  const from = early ? points.findIndex((c) => c !== "\n") : Math.max(lineStart, first - 80);
  const shown = marked(points.slice(from, from + EXCERPT).join(""), highlights, from);
  const tight = shown.map((node) => (typeof node === "string" ? node.replace(/\n\s*\n/g, "\n") : node));
  return [!early && "… ", tight, from + EXCERPT < points.length && " …"];
}

const remarks = ({ weak, older, newer, superseded_by }) => [
  superseded_by && h("em", null, "superseded"),
  weak && h("em", null, "weak match"),
  older?.length && h("em", null, "has an older one"),
  newer && h("em", null, "may be outdated"),
];

/** Only a web address is followed, since a source may put anything in `url`. */
export function original(drawer) {
  const opens = { href: drawer?.url, target: "_blank", rel: "noreferrer noopener" };
  return /^https?:\/\//i.test(drawer?.url ?? "") && h("a.original", opens, "Open the original");
}

/** A drawer in a list. It opens in its document, with the same words highlighted. */
export function card(drawer, q, id) {
  const marks = drawer.highlights
    ?.slice(0, 200)
    .map((span) => span.join("-"))
    .join("_");
  const title = drawer.line_start ? drawer.source : drawer.title || drawer.source;
  const also = drawer.also_in?.length && `also in ${drawer.also_in.slice(0, 3).join(", ")}`;
  const [place, who] = [`${drawer.wing} / ${drawer.room}`, drawer.speakers?.slice(0, 3).join(", ")];
  return h(
    drawer.highlights ? `a.card.hit${drawer.weak ? ".weak" : ""}` : "a.card",
    { id, href: href("document", { id: drawer.id, q, marks }) },
    title !== "note" &&
      h(
        "span.source",
        null,
        h("strong", null, title),
        h("span.quiet", null, joined([drawer.heading, position(drawer)])),
      ),
    h(drawer.line_start ? "span.excerpt.typed" : "span.excerpt", null, excerpt(drawer)),
    h("span.quiet", null, joined([hallTag(drawer.hall), place, who, time(drawer.date), also, ...remarks(drawer)])),
  );
}
