// What was mined and when, and what was left out, and why.

import { counted, h, number, sum, time } from "./dom.js";
import { firstSteps, heading, joined } from "./pieces.js";

const COUNTS = ["added", "updated", "unchanged", "removed", "skipped", "failed"];

export async function sourcesView(_, { shelves, ask }) {
  const { sources, failures } = await ask("sources");
  if (!sources.length && !shelves.length && !failures.length) return firstSteps();
  const summary = sources.length
    ? ["How each last went. ", h("code", null, "palace sync"), " mines them all again."]
    : ["Nothing has been mined yet. Start with ", h("code", null, "palace mine DIR"), "."];
  const body = h(
    "div.column",
    null,
    heading("Sources", summary),
    failures.length > 0 &&
      h(
        "section.origin",
        null,
        h("h2", null, "Failures in the background"),
        failures.map((line) => h("p.fault", null, line)),
      ),
    sources.sort((a, b) => b.mined_at.localeCompare(a.mined_at)).map(origin),
  );
  return { title: "Sources", body };
}

function origin({ location, mode, wing, mined_at, report }) {
  const count = (name) =>
    h("div", { "data-count": report[name] ? name : "none" }, h("dt", null, name), h("dd", null, number(report[name])));
  const reason = (label, why, items) =>
    h(
      "details",
      null,
      h("summary", null, h("strong", null, label), " ", why),
      h(
        "ul",
        null,
        items.map(({ path, count }) => h("li", null, h("code", null, path), count > 1 && ` (${number(count)})`)),
      ),
    );
  const total = (items) => sum(items.map((item) => item.count ?? 1));
  const byReason = (items, verb) =>
    [...Map.groupBy(items, (item) => item.reason)]
      .sort((a, b) => total(b[1]) - total(a[1]))
      .map(([why, its]) => reason(`${number(total(its))} ${verb}:`, why, its));
  const removed = report.removals.map(({ path, now }) => ({
    path,
    reason: now ? "it moved to another name or source" : "it left the source",
  }));
  const unlisted = report.skipped - total(report.skips);
  return h(
    "section.origin",
    null,
    h("h2", null, location.split(/[\\/]/).findLast(Boolean) ?? location),
    h("p.quiet", null, joined([location, mode, wing && `wing ${wing}`, ["last mined ", time(mined_at, "moment")]])),
    h("dl", null, COUNTS.map(count)),
    [report.nothing_to_mine, ...report.warnings].map((warning) => warning && h("p.fault", null, warning)),
    byReason(report.failures, "failed"),
    byReason(removed, "removed"),
    byReason(report.skips, "skipped"),
    unlisted > 0 && h("p.quiet", null, `${number(unlisted)} more were skipped, and are not listed.`),
    Object.entries(report.left_out).map(([why, n]) =>
      h("p.remark", null, h("strong", null, `${number(n)} left out of documents:`), " ", why),
    ),
    report.secrets > 0 && h("p.remark", null, h("strong", null, `${counted(report.secrets, "secret")} masked`)),
  );
}
