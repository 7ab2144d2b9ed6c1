// The list of calls. Its filters are in the page's address.
import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { badge, empty, failure, icon, loading } from "../../lib/ui.js";
import { address, callLink, choice, latestOf, left, periods, when } from "./words.js";

const PAGE = 50;
const MOST = 1000;
const views = [["", "All"], ["open", "Open"], ["failed", "Failed"]];
const narrowing = { playbook: "Playbook", version: "Version", outcome: "Outcome", left: "Left at" };

export function showList(root, { query, signal }) {
  const filters = Object.fromEntries(query);
  const [results, failedCount, chips] = [h("section.card.calls"), h("span.count", { hidden: true }), h("div.row")];
  const latest = latestOf(signal);
  let limit = PAGE;
  let typing;

  const tabs = views.map(([view, name]) =>
    h("button", { type: "button", value: view, onclick: () => change({ view }) }, name, view === "failed" && failedCount));
  const search = h("input", {
    type: "search", value: filters.search, placeholder: "A call's id, or a caller's number", "aria-label": "Search", autocomplete: "off", maxlength: 200,
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(() => signal.aborted || change({ search: search.value }), 250);
    },
  });
  const period = choice("Period", periods, filters.since ?? "", (since) => change({ since }));
  fill(root,
    h("div.row.heading", h("h1", "Calls"), h("div.tabs", { role: "group", "aria-label": "Which calls" }, tabs), h("span.grow"),
      h("label.search", icon("search"), search), period, h("button", { onclick: load }, "Refresh")),
    chips, results);
  load();

  function change(changes) {
    Object.assign(filters, changes);
    history.replaceState(null, "", address("calls", filters));
    limit = PAGE;
    load();
  }

  function load() {
    for (const tab of tabs) tab.ariaPressed = String(tab.value === (filters.view ?? ""));
    const narrowed = Object.keys(narrowing).filter((name) => filters[name]);
    chips.hidden = !narrowed.length;
    fill(chips, narrowed.map((name) =>
      h("button.filter", { "aria-label": `Remove the filter ${narrowing[name]} ${filters[name]}`, onclick: () => (change({ [name]: "" }), search.focus()) },
        h("span.muted", narrowing[name]), filters[name], icon("close"))));
    if (!results.querySelector("table")) fill(results, loading("Looking for calls"));
    results.ariaBusy = "true";
    return latest(async (signal) => {
      const found = await get("/calls", { query: { ...filters, limit }, signal });
      fill(results, found.calls.length ? table(found) : nothing(narrowed.length || filters.search || filters.since)).ariaBusy = null;
      const failed = await get("/calls", { query: { view: "failed", limit: 99 }, signal });
      Object.assign(failedCount, { hidden: !failed.calls.length, textContent: `${failed.calls.length}${failed.more ? "+" : ""}` });
    }, (error) => (fill(results, failure(error, load)).ariaBusy = null));
  }

  async function more() {
    const shown = limit;
    limit = Math.min(MOST, limit * 3);
    await load();
    results.querySelectorAll("tbody a")[shown]?.focus();
  }

  const table = (found) => [
    h("table",
      h("thead", h("tr", h("th", "Call"), h("th.wide", "Playbook"), h("th", "Outcome"), h("th.wide", "At"), h("th.number", "Started"))),
      h("tbody", found.calls.toSorted((a, b) => new Date(b.started) - new Date(a.started)).map(row))),
    found.more && h("footer", limit < MOST ? h("button", { onclick: more }, "Show more") : h("small", "There are more. Search, or choose a shorter period.")),
  ];

  function nothing(filtered) {
    const clear = () => {
      search.value = period.value = "";
      change({ search: "", since: "", ...Object.fromEntries(Object.keys(narrowing).map((name) => [name, ""])) });
      search.focus();
    };
    if (filtered) return empty("search", "No call matches", h("p", "A search takes the start of an id, or a whole number with its country code."), h("button", { onclick: clear }, "Clear the filters"));
    if (filters.view === "failed") return h("div.ok", empty("check", "No failed calls", h("p", "A call that lets its caller down waits here until someone finishes it.")));
    if (filters.view === "open") return empty("phone", "No call is open", h("p", "A call is here until it ends."));
    return empty("phone", "No calls yet", h("p", "Every call in this namespace shows here."), h("a.button.primary", { href: "#/try" }, "Try a playbook"));
  }
}

const row = (call) =>
  h("tr",
    h("td.id", h("a.mono", { href: callLink(call.id) }, call.id)),
    h("td.wide", call.playbook, " ", h("code.muted", call.version)),
    h("td", h("div.row", outcomeBadges(call.status, call.outcome, call.status === "Failed" || call.failed_tool, call.failed_tool))),
    h("td.wide.muted", call.checkpoint),
    h("td.number.muted", when(call.started)));

export const outcomeBadges = (status, outcome, failed, tool) => [
  outcome ? badge(outcome, left(outcome) ? "warn" : null) : status === "Running" ? badge("open", "accent") : status !== "Failed" && badge(status.toLowerCase()),
  failed && h("span.badge.bad", "failed", tool && h("span.wide", `at ${tool}`)),
];
