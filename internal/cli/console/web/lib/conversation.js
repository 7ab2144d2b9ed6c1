// A session's events, read as a conversation.
import { fill, h } from "./dom.js";
import { badge, duration, icon, json } from "./ui.js";

// conversation shows events, and returns {element, add(event), append(node), time(uses), unshown(text)}.
export function conversation(events = []) {
  const element = h("div.conversation");
  // The agent's lines that no reply has yet been reported to hold, the calls that have no answer, and those that have no time.
  const lines = [];
  const asked = [];
  let untimed = [];
  // closing holds what the agent has said since the last tool or caller's words.
  let closing = [];

  const append = (node) => element.appendChild(node);
  // What happens between two things said shares one block.
  const step = (node) => (element.lastElementChild?.matches(".steps") ? element.lastElementChild : append(h("div.steps"))).appendChild(node);
  const note = (iconName, tone, ...content) => step(h("div.step", { class: tone }, icon(iconName), h("span", content)));

  // unshown gives what a reply adds to the lines that are on the page already.
  const unshown = (text) => lines.splice(0).reduce((rest, line) => rest.replace(line, ""), text).trim();

  const readers = {
    utterance({ role, text = "", spoke_from_version: spoken }) {
      if (role === "system") return note("chevron", null, "Note: ", text);
      if (role === "assistant" && !spoken) lines.push(text.trim());
      if (spoken) text = unshown(text);
      if (!text.trim()) return;
      const said = append(bubble(role === "user" ? "caller" : "agent", text.trim()));
      closing = role === "user" ? [] : [...closing, { said, spoken, text: text.trim() }];
    },
    slot_write(event) {
      const slot = h("span.chip", h("b", event.key), " ", show(event.value), event.status === "provisional" && h("i", " provisional"));
      const last = element.lastElementChild?.lastElementChild;
      if (last?.matches(".slots")) last.lastElementChild.append(slot);
      else note("check", "slots", slot);
    },
    advance(event) {
      const move = h("b", { title: event.rule }, event.to_checkpoint);
      const last = element.lastElementChild?.lastElementChild;
      if (last?.matches(".moves")) last.lastElementChild.append(" → ", move);
      else note("arrow", "moves", move);
    },
    tool_call(event) {
      asked.push({ call: event, row: step(toolRow(h("details.tool"), event)) });
    },
    tool_result(event) {
      const at = asked.findIndex(({ call }) => call.tool === event.tool);
      const [{ call, row }] = at < 0 ? [{ call: { tool: event.tool }, row: step(h("details.tool")) }] : asked.splice(at, 1);
      closing = [];
      untimed.push({ name: event.tool, row: toolRow(row, call, event) });
    },
    external({ kind, name, payload }) {
      if (kind === "silence") note("clock", null, "The caller is silent");
      else note("bolt", "accent", `${kind} `, h("b", name), payload != null && [" ", h("code", show(payload))]);
    },
    approval: ({ kind, tool, args }) =>
      note("alert", { waiting: "warn", deny: "bad" }[kind] ?? "ok", h("b", tool), ` ${decisions[kind] ?? kind} `, args && h("code", show(args))),
    background: ({ kind, name }) => note("clock", kind === "failed" && "bad", h("b", name), ` ${inBackground[kind] ?? kind}`),
    steering_note: ({ text }) => note("chevron", null, "For the model's next reply: ", text),
    degraded({ component, detail }) {
      if (component !== "reset") return note("alert", "warn", h("b", component), `: ${detail}`);
      note("clock", "accent", detail[0].toUpperCase() + detail.slice(1));
      if (!detail.startsWith("the caller had gone")) return;
      for (const { said, spoken, text } of closing.splice(0)) {
        const heard = spoken || detail.includes(JSON.stringify(text));
        said.classList.toggle("unheard", !heard);
        said.append(h("small.about", heard ? "What the caller heard, before the call was mended" : "Never said: the caller had gone"));
      }
    },
    session_end: ({ outcome }) => append(h("div.ending", "The call ended", outcome && badge(outcome))),
  };
  const add = (event) => readers[event.type]?.(event);
  events.forEach(add);

  // time shows how long the latest calls took, given a turn's tools.
  function time(uses) {
    for (const use of uses.toReversed()) {
      const at = untimed.findLastIndex(({ name }) => name === use.name);
      if (at >= 0 && !use.recorded) untimed.splice(at, 1)[0].row.querySelector(".took").textContent = duration(use.ms);
    }
    untimed = [];
  }
  return { element, add, append, time, unshown };
}

export const bubble = (who, ...content) =>
  h("div.bubble", { class: who }, h("span.unseen", who === "caller" ? "Caller: " : "Agent: "), h("span", { dir: "auto" }, content));

// show writes a JSON value on one line, and text without its quotes.
export const show = (value) => (typeof value === "string" ? value : JSON.stringify(value ?? null));

const decisions = { waiting: "waits for approval", allow_once: "was allowed", allow_for_session: "was allowed for this call", deny: "was denied" };
const inBackground = {
  started: "started in the background", ok: "succeeded in the background",
  failed: "failed in the background", stale: "ended in the background, too late to be of use",
};

function toolRow(row, call, result) {
  // An agent's call has the model's arguments, and a playbook's has its request.
  const { method, url, body } = call.agent ? { body: call.args } : call.args ?? {};
  const request = [url && `${method} ${url}`, body !== undefined && (typeof body === "string" ? body : JSON.stringify(body, null, 2))].filter(Boolean).join("\n");
  const tone = result && (result.ok ? "ok" : result.unknown ? "warn" : "bad");
  const status = result && [result.status, result.unknown ? "unknown" : !result.status && (result.ok ? "ok" : "failed")].filter(Boolean).join(" ");
  return fill(row,
    h("summary", icon("chevron"), h("b", call.tool),
      h("code.grow", url && `${method} ${url.replace(/^(\$\{[^}]*\}|https?:\/\/[^/]*)(?=\/)/, "")}`),
      result?.recorded && badge("not sent again"), h("small.took"), result ? badge(status, tone) : badge("no answer yet")),
    h("div.stack",
      request && h("div", h("h3", "Request"), json(request)),
      result?.sent?.idempotency_key && h("small", "Idempotency-Key: ", h("code", result.sent.idempotency_key)),
      result?.error && h("p.notice", { class: tone }, result.error),
      result?.data != null && h("div", h("h3", "Answer"), json(result.data))));
}
