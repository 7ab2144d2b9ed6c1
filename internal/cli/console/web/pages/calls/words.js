// What Calls and Overview both say of calls.
import { h } from "../../lib/dom.js";

export const callLink = (id) => `#/calls/${encodeURIComponent(id)}`;

// address leads to a page with those of its parameters that have a value.
export function address(page, parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return `#/${page}${query && `?${query}`}`;
}

// left reports whether an outcome means that the caller went before the call's end.
export const left = (outcome) => outcome === "hangup" || outcome === "idle";

export const periods = [["1h", "Last hour"], ["24h", "Last 24 hours"], ["7d", "Last 7 days"], ["30d", "Last 30 days"], ["", "All time"]];

export const choice = (label, options, chosen, onchange) =>
  h("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

export const when = (time) =>
  h("time", { datetime: time, title: new Date(time).toLocaleString() },
    new Date(time).toLocaleString([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" }));

export const card = (title, ...content) => h("section.card", h("header", h("h2", title)), content);

// latestOf wraps a request, so that an answer is dropped once a later one has been asked for or the page is left.
export function latestOf(signal) {
  let asking;
  return async (ask, onfailure) => {
    asking?.abort();
    const own = AbortSignal.any([signal, (asking = new AbortController()).signal]);
    try {
      await ask(own);
    } catch (error) {
      if (!own.aborted) onfailure(error);
    }
  };
}
