// Small parts that every page uses. Their classes are in components.css.
import { h, svg } from "./dom.js";

const icons = {
  alert: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  arrow: "M5 12h14M13 6l6 6-6 6",
  bolt: "M13 3 5 14h6l-1 7 8-11h-6z",
  chart: "M4 20h16M7 16v-5M12 16V5M17 16V9",
  check: "m5 12.5 4.5 4.5L19 7.5",
  chevron: "m9 6 6 6-6 6",
  clock: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 2",
  close: "M6 6l12 12M18 6 6 18",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  external: "M14 4h6v6M20 4l-9 9M18 14v6H4V6h6",
  mic: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 18v3",
  phone: "M5 4h4l2 5-2.5 1.5a11 11 0 0 0 5 5L15 13l5 2v4l-1 1A15 15 0 0 1 4 5z",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M16 16l4.5 4.5",
  speaker: "M4 9.5v5h3.5L12 19V5L7.5 9.5zM15.5 9a4 4 0 0 1 0 6M18 6a8 8 0 0 1 0 12",
};

export const icon = (name) => svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: icons[name] }));

// tone is "ok", "bad", "warn", "accent" or none.
export const badge = (text, tone) => h("span.badge", { class: tone }, text);

export const loading = (text = "Loading") => h("div.state", { role: "status" }, h("span.spinner"), h("p", text));

export const empty = (iconName, title, ...more) => h("div.state", h("span.state-icon", icon(iconName)), h("h2", title), more);

export const failure = (error, retry) =>
  h("div.state.bad", { role: "alert" }, h("span.state-icon", icon("alert")), h("h2", "That did not work"), h("p", error.message),
    retry && h("button", { onclick: retry }, "Try again"));

export const json = (value) => h("pre.code", { tabindex: 0 }, typeof value === "string" ? value : JSON.stringify(value, null, 2));

export function toast(text, tone) {
  const [note, all] = [h("div.toast", { class: tone }, text), document.getElementById("toasts")];
  [...all.children].find((shown) => shown.textContent === text)?.remove();
  all.append(note);
  setTimeout(() => note.remove(), tone === "bad" ? 8000 : 4000);
}

// dialog shows a form. It closes when submit(FormData) has finished, and shows what that throws.
// With no action it only tells.
export function dialog({ title, body, action, tone = "primary", submit }) {
  const error = h("p.notice.bad", { role: "alert", hidden: true });
  const confirm = h("button", { class: tone }, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    if (confirm.ariaDisabled) return;
    confirm.ariaDisabled = "true";
    try {
      await submit(new FormData(event.target));
      box.close();
    } catch (thrown) {
      Object.assign(error, { hidden: false, textContent: thrown.message });
    }
    confirm.ariaDisabled = null;
  };
  const box = h("dialog", { "aria-label": title, onclose: () => box.remove() },
    h("form.stack", { onsubmit }, h("h2", title), body, error,
      h("div.row.end", h("button", { type: "button", onclick: () => box.close() }, action ? "Cancel" : "Close"), action && confirm)));
  document.getElementById("page").append(box);
  box.showModal();
  return box;
}

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small", hint));

export function duration(ms) {
  if (ms < 1) return "<1 ms";
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor((ms % 60_000) / 1000)} s`;
}

// temporalLink leads to a session in the Temporal UI.
export const temporalLink = (cluster, id) =>
  h("a.button.quiet", { href: cluster.workflows + encodeURIComponent(id), target: "_blank", rel: "noreferrer" }, "Temporal", icon("external"));
