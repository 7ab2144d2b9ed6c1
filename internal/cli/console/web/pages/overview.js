// Overview: what came of calls, by playbook version.
import { get } from "../lib/api.js";
import { fill, h, styles } from "../lib/dom.js";
import { graph } from "../lib/graph.js";
import { duration, empty, failure, loading } from "../lib/ui.js";
import { address, card, choice, latestOf, left, periods, when } from "./calls/words.js";

await Promise.all(["./calls.css", "./overview.css"].map((sheet) => styles(import.meta.resolve(sheet))));

const number = (n) => n.toLocaleString();
const percent = (part, whole) => (part / Math.max(whole, 1)).toLocaleString([], { style: "percent", maximumSignificantDigits: part < whole / 10 ? 2 : 3 });
const keyOf = (v) => `${v.playbook}@${v.version}`;
const nameOf = (v) => `${v.playbook || "unknown playbook"} · ${v.version || "unknown version"}`;
const ended = (v) => v.calls - v.open;
const lost = (v) => Object.entries(v.outcomes).reduce((sum, [outcome, n]) => sum + (left(outcome) ? n : 0), 0);

export default function overview(root, { query, signal }) {
  const chosen = { since: query.get("since") ?? "", of: query.get("of") ?? "" };
  const [versions, body] = [h("span.versions"), h("div.stack.overview", h("section.card", loading("Summing up the calls")))];
  const [latest, latestGraph] = [latestOf(signal), latestOf(signal)];
  let report;
  fill(root,
    h("div.row.heading", h("h1", "Overview"), h("span.grow"), versions,
      choice("Period", periods, chosen.since, (since) => (choose({ since }), load())), h("button", { onclick: load }, "Refresh")),
    body);
  return load();

  function choose(changes) {
    history.replaceState(null, "", address("overview", Object.assign(chosen, changes)));
  }

  function load() {
    body.ariaBusy = "true";
    return latest(async (signal) => {
      report = await get("/report", { query: { since: chosen.since }, signal });
      const options = report.versions.map((v) => [keyOf(v), nameOf(v)]);
      fill(versions, options.length > 0 && choice("Playbook version", options, keyOf(current()), showVersion));
      draw();
    }, (error) => (fill(body, h("section.card", failure(error, load))).ariaBusy = null));
  }

  // current is the version that was chosen, or else the one with the latest call.
  function current() {
    return report.versions.find((v) => keyOf(v) === chosen.of) ?? report.versions.reduce((a, b) => (new Date(b.last) > new Date(a.last) ? b : a));
  }

  function showVersion(key) {
    choose({ of: key });
    Object.assign(versions.firstChild, { value: key }).focus();
    draw();
  }

  function draw() {
    body.ariaBusy = null;
    if (!report.calls) {
      fill(body, h("section.card", empty("chart", chosen.since ? "No calls in this period" : "No calls yet",
        h("p", "Once there are calls, this shows how they ended, where callers left, and how each tool did."),
        !chosen.since && h("a.button.primary", { href: "#/try" }, "Try a playbook"))));
      return;
    }
    const v = current();
    const calls = (filters) => address("calls", { playbook: v.playbook, version: v.version, since: chosen.since, ...filters });
    const drawing = h("div.body", loading());
    fill(body,
      h("div.tiles",
        tile("Calls", v.calls, ["since ", when(v.first)], calls()),
        tile("Open", v.open, "not yet ended", calls({ view: "open" })),
        tile("Callers who left", lost(v), `${percent(lost(v), ended(v))} of ended calls`),
        tile("Failed", v.failed, "waiting for someone", calls({ view: "failed" }), v.failed > 0 && "bad")),
      report.failed > v.failed && h("p.notice.bad", `Failed calls of other playbooks or versions are waiting: ${number(report.failed - v.failed)}. `,
        h("a", { href: address("calls", { view: "failed", since: chosen.since }) }, "See all failed calls")),
      v.untallied > 0 && h("p.notice", `${number(v.untallied)} of these calls kept no figures for checkpoints and tools, and count only among the outcomes.`),
      h("div.columns.halves",
        h("div.stack", card("Outcomes", outcomes(v, calls)), card("Where callers left", dropOuts(v, calls)), card("Tools", tools(v))),
        h("section.card", h("header", h("h2.grow", "Checkpoints"), h("small", "Calls that reached each, and callers who left there")), drawing)),
      report.versions.length > 1 && card("Versions", versionTable(v)));
    latestGraph(async (signal) => {
      const past = await get(`/calls/${encodeURIComponent(v.latest)}/history`, { signal });
      fill(drawing, graph(past.graph, { counts: Object.fromEntries(v.checkpoints.map((c) => [c.checkpoint, c])), columns: innerWidth < 640 ? 3 : 4 }));
    }, (error) => fill(drawing, empty("chart", "The graph cannot be drawn", h("p", error.message))));
  }

  function versionTable(shown) {
    return h("div.scroll", h("table",
      h("thead", h("tr", h("th", "Playbook"), h("th.wide", "First call"), h("th.wide", "Most common outcome"), ["Calls", "Left", "Failed"].map((name) => h("th.number", name)))),
      h("tbody", report.versions.map((v) => {
        const [outcome, n] = byCount(v.outcomes)[0] ?? [];
        return h("tr", { "aria-current": v === shown && "true" },
          h("td", h("button.link", { onclick: () => showVersion(keyOf(v)) }, nameOf(v))),
          h("td.wide.muted", when(v.first)), h("td.wide", outcome && [outcome, " ", h("span.muted", percent(n, ended(v)))]),
          h("td.number", number(v.calls)), h("td.number", percent(lost(v), ended(v))), h("td.number", number(v.failed)));
      }))));
  }
}

const tile = (name, n, about, href, tone) =>
  h(href ? "a.card.tile" : "div.card.tile", { href, class: tone }, h("h3", name), h("b", number(n)), h("small", about));

const byCount = (counts) => Object.entries(counts).toSorted(([, a], [, b]) => b - a);

const none = (text) => h("p.body.muted", text);

const bar = (name, href, part, whole, tone, figure = number(part)) =>
  h("li", { class: tone }, h(href ? "a" : "span", { href }, name), h("span.track", h("span", { style: { width: `${(100 * part) / Math.max(whole, part)}%` } })),
    h("span.number", figure), h("span.number.muted", percent(part, whole)));

// These are the report's own words for a call that has no outcome, which no search finds.
const unnamed = ["none", "terminated", "canceled", "timedout"];

const outcomes = (v, calls) => (ended(v)
  ? h("ul.bars", byCount(v.outcomes).map(([outcome, n]) => bar(outcome, !unnamed.includes(outcome) && calls({ outcome }), n, ended(v), left(outcome) ? "warn" : "accent")))
  : none("No call has ended yet."));

function dropOuts(v, calls) {
  const places = v.checkpoints.filter((c) => c.dropped > 0);
  if (!places.length) return none(lost(v) ? "These calls did not record where." : "No caller hung up or went idle before the end.");
  return h("ul.bars", places.map((c) => bar(c.checkpoint, calls({ left: c.checkpoint }), c.dropped, c.reached, "bad", `${number(c.dropped)} of ${number(c.reached)}`)));
}

function tools(v) {
  if (!v.tools.length) return none("No call that has ended or failed used a tool.");
  const rate = (n, tool, tone) => h("td.number", n ? h("span.badge", { class: tone }, number(n), h("span.wide", `· ${percent(n, tool.attempts)}`)) : h("span.muted", "0"));
  const time = (ms, tool) => (tool.timed ? duration(ms) : "");
  return h("div.scroll", { tabindex: 0, role: "region", "aria-label": "Tools" }, h("table.tools",
    h("thead", h("tr", h("th", "Tool"), h("th.number", "Attempts"), ["Failed", "Unknown"].map((name) => h("th.number", name)), h("th.number.wide", "Median"), h("th.number", "p95"))),
    h("tbody", v.tools.map((tool) => h("tr",
      h("td", tool.tool), h("td.number", number(tool.attempts)), rate(tool.failed, tool, "bad"), rate(tool.unknown, tool, "warn"),
      h("td.number.wide", time(tool.p50_ms, tool)), h("td.number", time(tool.p95_ms, tool)))))));
}
