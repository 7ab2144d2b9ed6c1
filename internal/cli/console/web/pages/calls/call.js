// One call, read as a conversation.
import { get } from "../../lib/api.js";
import { conversation, show } from "../../lib/conversation.js";
import { fill, h } from "../../lib/dom.js";
import { graph } from "../../lib/graph.js";
import { empty, failure, icon, loading, temporalLink } from "../../lib/ui.js";
import { saveScenario } from "../try/save.js";
import { outcomeBadges } from "./list.js";
import { cleared, remedies } from "./remedies.js";
import { card, latestOf, when } from "./words.js";

const FOLLOW_MS = 2000;

export function showCall(root, id, { signal, cluster }) {
  const [badges, actions, body] = [h("div.row"), h("div.row", temporalLink(cluster, id)), h("div.stack.call", h("section.card", loading("Reading the call")))];
  const [latest, latestHistory] = [latestOf(signal), latestOf(signal)];
  let shown, following;
  document.title = `${id} · offstage`;
  fill(root,
    h("div.row.heading", h("a.up", { href: "#/calls" }, "Calls"), icon("chevron"), h("h1", id), badges, h("span.grow"), actions), body);
  return load();

  // load reads the call, and again for as long as it is open. outcome is that of a remedy.
  function load(outcome) {
    clearTimeout(following);
    return latest(async (signal) => {
      const call = await get(`/calls/${encodeURIComponent(id)}`, { signal });
      const version = [call.info.run_id, call.info.status, call.state.version].join();
      if (outcome || (version !== shown && !document.querySelector("dialog"))) {
        shown = version;
        draw(call, outcome);
      }
      if (call.info.status === "Running" || version !== shown) following = setTimeout(load, FOLLOW_MS);
    }, (error) => {
      shown = null;
      fill(body, h("section.card", error.status === 404
        ? empty("search", "There is no such call", h("p", "It may be in another namespace, or retention may have removed it."), h("a.button", { href: "#/calls" }, "All calls"))
        : failure(error, () => load())));
    });
  }

  function draw(call, outcome) {
    const { info, state } = call;
    const talk = conversation(call.events);
    const path = h("div.body", loading());
    // A mended call keeps its notice when it is drawn again.
    const notice = call.next ? remedies(call, outcome, load) : outcome ? cleared(id, outcome, signal) : body.querySelector(".cleared");
    const [opened, focused] = [[...body.querySelectorAll("details")].map((row) => row.open), body.contains(document.activeElement) && document.activeElement];
    fill(badges, outcomeBadges(info.status, state.outcome, call.next));
    fill(actions, temporalLink(cluster, id), state.path.length > 0 && h("button", { onclick: () => saveScenario(id) }, icon("download"), "Save as scenario"));
    fill(body, notice,
      h("div.columns",
        card("Conversation", call.events.length ? h("div.body", talk.element) : empty("phone", "Nothing was said", h("p", "The call has not begun."))),
        h("div.stack", card("About", facts(info, state)), Object.keys(state.slots).length > 0 && card("Slots", slots(state)), state.path.length > 0 && card("Path", path))));
    body.querySelectorAll("details").forEach((row, i) => (row.open = !outcome && opened[i]));
    if (outcome) notice.focus();
    else if (focused?.isConnected) focused.focus();
    if (!state.path.length) return;
    latestHistory(async (signal) => {
      const past = await get(`/calls/${encodeURIComponent(id)}/history`, { signal });
      talk.time(past.tools);
      fill(path, graph(past.graph, { path: state.path, current: state.checkpoint, columns: 3 }));
    }, (error) => fill(path, h("div.stack", h("p", state.path.join(" → ")), h("small", `The graph cannot be drawn: ${error.message}`))));
  }
}

const pairs = (rows) => h("dl.pairs", rows.filter(([, value]) => value).map(([name, value]) => [h("dt", name), h("dd", value)]));

const facts = (info, state) => pairs([
  ["Playbook", [state.playbook, " ", h("code.muted", info.version)]],
  ["Caller", state.caller],
  ["Started", when(info.started)],
  ["Checkpoint", state.checkpoint],
  ["Waits for", state.approval && `approval of ${state.approval.tool}`],
]);

const slots = (state) => pairs(Object.entries(state.slots).map(([name, slot]) =>
  [name, [h("span", { dir: "auto" }, show(slot.value)), slot.status === "provisional" && h("small", " provisional")]]));
