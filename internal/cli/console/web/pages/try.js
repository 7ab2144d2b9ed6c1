// The Try page: the choice of a playbook, its file's mistakes, and the call that is being tried.
import { get, post } from "../lib/api.js";
import { fill, h, styles } from "../lib/dom.js";
import { graph } from "../lib/graph.js";
import { badge, empty, field, icon, temporalLink, toast } from "../lib/ui.js";
import { openCall } from "./try/call.js";
import { parseObject } from "./try/forms.js";
import { kept, repeat } from "./try/plumbing.js";
import { saveScenario } from "./try/save.js";

await styles(import.meta.resolve("./try.css"));

export default async function tryPage(root, { signal, cluster }) {
  let files = await get("/files", { signal });
  let name = kept.get("call")?.playbook ?? kept.get("playbook") ?? "";
  if (files.length && !files.some((file) => file.name === name)) {
    name = files[0].name;
    kept.set("call", null);
  }
  const file = () => files.find((each) => each.name === name);
  const [heading, notices, stage] = [h("div.row"), h("div.stack.notices"), h("div.stage")];
  let leaving;
  root.classList.add("try");
  fill(root, heading, notices, stage);

  function show() {
    leaving?.abort();
    leaving = new AbortController();
    const call = kept.get("call");
    fill(heading,
      files.length > 1 && !call ? chooser() : h("h1", (call || file() ? name : "Try a playbook")),
      h("span.grow.mono.muted.where", call?.id ?? (file()?.built_in ? "built-in example" : file()?.path)),
      call && [
        h("a.button.quiet", { href: `#/calls/${encodeURIComponent(call.id)}` }, "In Calls"),
        temporalLink(cluster, call.id),
        h("button", { onclick: () => saveScenario(call.id, file()) }, icon("download"), "Save as scenario"),
        h("button", { onclick: () => leave(call) }, icon("phone"), "New call"),
      ]);
    showNotices();
    if (call) openCall(stage, call, { file: file(), signal: AbortSignal.any([signal, leaving.signal]), onlost: forget });
    else fill(stage, h("section.card.talk", starter()), preview());
  }

  function forget() {
    kept.set("call", null);
    show();
    stage.querySelector("button.primary").focus();
  }

  function leave(call) {
    post(`/try/${call.id}/turn`, { input: { kind: "end" } }).catch(() => {}); // it may well have ended
    forget();
  }

  function chooser() {
    const onchange = (event) => {
      kept.set("playbook", (name = event.target.value));
      show();
      heading.querySelector("select").focus();
    };
    return h("select.title", { "aria-label": "Playbook", onchange }, files.map((each) => h("option", { selected: each.name === name }, each.name)));
  }

  function starter() {
    const error = h("p.notice.bad", { role: "alert", hidden: true });
    const last = kept.get("session") ?? {};
    const button = h("button.primary", icon("phone"), "Start a call");
    const onsubmit = async (event) => {
      event.preventDefault();
      const { playbook = name, caller, language, slots } = Object.fromEntries(new FormData(event.target));
      button.disabled = true;
      try {
        const { id, turn } = await post("/try", { playbook, slots: parseObject(slots, "The slots"), session: { caller, language } }, { signal });
        kept.set("playbook", (name = playbook));
        kept.set("session", { caller, language });
        kept.set("call", { id, playbook, version: file()?.version, opening: turn, notes: [] });
        show();
      } catch (thrown) {
        Object.assign(error, { hidden: false, textContent: thrown.message });
        button.disabled = false;
      }
    };
    return empty("phone", "Play the caller",
      h("p", file()?.hint ?? "This is a real call: its tools reach the backends that the playbook names."),
      h("form.stack.starter", { onsubmit },
        !files.length && field("Playbook", h("input", { name: "playbook", required: true, value: name }), `One that the workers of task queue ${cluster.task_queue} have.`),
        button, error,
        h("details", { open: !!(last.caller || last.language) }, h("summary", "Start with a number, a language or slots"), h("div.stack",
          field("Caller's number", h("input", { name: "caller", type: "tel", value: last.caller, placeholder: "+15555550123" })),
          field("Language", h("input", { name: "language", value: last.language, placeholder: "en-US" })),
          field("Slots, as JSON", h("textarea.mono", { name: "slots", rows: 2, placeholder: "{}" }))))));
  }

  const preview = () =>
    h("section.card.map", h("header", h("h2", "Graph")),
      file() ? h("div.body.scroll", { tabindex: 0 }, graph(file().graph)) : empty("chart", "No graph yet", h("p", "It comes from the call, once that has started.")));

  function showNotices() {
    const call = kept.get("call");
    fill(notices, file() && mistakes(file()),
      call && file() && call.version !== file().version && h("p.notice.accent", "The file has changed. This call keeps the version that it began with; a new call gets the new one."));
  }

  show();
  if (!files.length) return;
  repeat(signal, () => 1000, async () => {
    const before = file();
    files = await get("/files", { signal }).catch(() => files); // a call, or its start, says what is wrong
    if (JSON.stringify(before) === JSON.stringify(file())) return;
    if (!file()) return location.reload();
    showNotices();
    if (before.version === file().version) return;
    toast(`Reloaded ${name}`);
    if (!kept.get("call")) stage.lastElementChild.replaceWith(preview());
  });
}

function mistakes({ path, mistakes = [] }) {
  const broken = mistakes.some((each) => each.severity === "error");
  return mistakes.length > 0 && h("details.card.mistakes", { open: broken, role: broken && "alert" },
    h("summary", badge(broken ? "Not reloaded" : "Warnings", broken ? "bad" : "warn"), " ",
      broken ? `${path} has mistakes, so new calls get its last good version.` : `${path} runs, but may not do what you meant.`),
    h("ul.scroll", mistakes.map(({ line, column, message, source }) =>
      h("li", h("code.muted", line > 0 && `line ${line}:${column}`), h("div.grow", h("p", message), source && marked(source, column))))));
}

// marked is a line of the file, with the word at column picked out.
function marked(source, column) {
  const letters = [...source];
  const [, word, rest] = letters.slice(column - 1).join("").match(/^([^\s,:}\]]*)(.*)$/s);
  return h("pre.code", letters.slice(0, column - 1).join("").trimStart(), h("mark", word), rest);
}
