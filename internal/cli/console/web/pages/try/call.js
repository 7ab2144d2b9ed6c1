// One call that is being tried. The session's events are the record, and a turn's stream adds speech and timing.
import { get, stream } from "../../lib/api.js";
import { bubble, conversation, show } from "../../lib/conversation.js";
import { fill, h } from "../../lib/dom.js";
import { graph } from "../../lib/graph.js";
import { badge, failure, loading, toast } from "../../lib/ui.js";
import { composer, webhookDialog } from "./composer.js";
import { notes } from "./notes.js";
import { kept, repeat } from "./plumbing.js";
import { speaker } from "./voice.js";

// openCall fills stage with the call, until signal aborts. onlost is for a session that no longer exists.
export async function openCall(stage, call, options) {
  const { signal, onlost } = options;
  fill(stage, h("section.card.talk", loading("Connecting")), h("section.card.map"));
  try {
    await run(stage, call, await get(`/try/${call.id}/playbook`, { signal }), options);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 404) return onlost();
    fill(stage, h("section.card.talk", failure(error, () => openCall(stage, call, options))), h("section.card.map"));
  }
}

async function run(stage, call, book, { file, signal }) {
  const talk = conversation();
  const voice = speaker(signal);
  const input = composer(book, { noModel: file?.no_model, send, signal, onlisten: voice.stop });
  // now is the latest progress, and version that of the last event shown. agentSpoke counts the agent's utterances.
  let now, version = 0, agentSpoke = 0, owedBefore, replying = false, turns = 0, drawn;
  const earlier = [...call.notes];

  const [status, map, slots, ending] = [h("span"), h("div.body.scroll", { tabindex: 0 }), h("div.scroll"), h("div.composer", { hidden: true })];
  const [draft, trouble] = [h("div.conversation", { "aria-hidden": "true" }), h("p.notice.bad.trouble", { role: "alert", hidden: true })];
  const log = h("div.scroll.log", { role: "log", "aria-label": "The conversation", tabindex: 0 }, talk.element, draft);
  const hangUp = h("button.quiet.danger", { onclick: () => send({ kind: "end" }) }, "Hang up");
  const silence = h("button.quiet", { onclick: () => send({ kind: "silence" }) }, "Silence");
  const webhook = h("button.quiet", { onclick: () => webhookDialog(book.webhooks ?? [], send) }, "Webhook");

  // following keeps the end in view, unless the reader has scrolled away from it.
  let height = 0;
  function following(change) {
    const atEnd = log.scrollHeight - log.scrollTop - height < 60;
    change?.();
    height = log.clientHeight;
    if (atEnd) log.scrollTop = log.scrollHeight;
  }
  new ResizeObserver(() => following()).observe(log);

  function draw(note) {
    if (note.tools) talk.time(note.tools);
    talk.append(notes[note.kind](note));
  }

  function note(kind, data) {
    if (signal.aborted) return;
    call.notes.push({ kind, after: version, ...data });
    kept.set("call", call);
    following(() => draw(call.notes.at(-1)));
  }

  let looking = Promise.resolve();
  const refresh = () => (looking = looking.catch(() => {}).then(async () => {
    now = await get(`/try/${call.id}`, { query: { after: version }, signal });
    following(() => {
      trouble.hidden = true;
      for (const event of now.events) {
        talk.add(event);
        version = event.version;
        while (earlier[0]?.after <= version) draw(earlier.shift());
        if (event.type === "degraded" && event.component === "director") input.offerChoices();
        if (event.role !== "assistant") continue;
        agentSpoke++;
        fill(draft);
      }
      showState();
    });
  }));

  function showState() {
    const { state, action } = now;
    const failed = now.status === "Failed" || state.failures?.length > 0;
    fill(status, state.ended ? badge(failed ? "failed" : "ended", failed && "bad") : state.approval ? badge("waits for approval", "warn") : state.busy ? badge("working", "accent") : badge("live", "ok"));
    const hadFocus = input.element.contains(document.activeElement);
    input.update(state);
    hangUp.hidden = silence.hidden = input.element.hidden = state.ended;
    webhook.hidden = state.agents || now.status !== "Running";
    ending.hidden = !state.ended;
    if (state.ended && hadFocus) log.focus({ preventScroll: true });

    const key = JSON.stringify([state.path, state.slots, state.ended, failed]);
    if (key === drawn) return;
    drawn = key;
    fill(ending, failed
      ? h("p.notice.bad", state.failures?.[0]?.message, h("a", { href: `#/calls/${call.id}` }, "Clear it in Calls"))
      : h("p.muted", action?.kind === "transfer" ? `The caller was transferred to ${action.to || "a person"}.` : "The call is over."));
    fill(map, graph(book.graph, { path: state.path, current: state.checkpoint }));
    const current = map.querySelector(".current")?.getBoundingClientRect();
    const frame = map.getBoundingClientRect();
    if (current) map.scrollBy(current.x + current.width / 2 - frame.x - frame.width / 2, current.y - frame.y - frame.height / 2);
    fill(slots, slotTable(state, book.checkpoints[state.checkpoint]?.slots ?? []));
  }

  // send plays one input, or with none says what is owed. It resolves to whether that worked.
  async function send(sent) {
    const speaks = !sent || sent.kind === "utterance";
    const spokeBefore = agentSpoke;
    let reply, words = "";
    const setReplying = (on) => speaks && !reply && input.setBusy((replying = on));
    setReplying(true);
    if (sent) {
      owedBefore = null;
      log.scrollTop = log.scrollHeight;
    }
    if (sent?.kind === "utterance" || sent?.kind === "end") voice.stop();
    if (sent?.kind === "utterance" && now.state.approval) note("answered", { text: sent.text });
    turns++;
    try {
      for await (const line of stream(`/try/${call.id}/turn`, { input: sent }, { signal })) {
        if (line.error) throw new Error(line.error);
        if (line.kind) voice.say(line.text ?? "", line.kind !== "words");
        if (line.kind === "words") following(() => fill(draft, bubble("agent", (words += line.text ?? "").trim())));
        if (line.kind === "words" || line.kind === "line") continue;
        await refresh();
        if (line.kind && line.text?.trim()) note("filler", { text: line.text.trim() });
        if (line.reply) {
          replied(line.reply, agentSpoke > spokeBefore);
          setReplying(false);
          reply = line.reply;
        }
        if (line.turn) finished(line.turn, sent, reply);
      }
      return true;
    } catch (error) {
      if (!signal.aborted && (trouble.hidden || trouble.textContent !== error.message)) toast(error.message, "bad");
      return false;
    } finally {
      turns--;
      setReplying(false);
      speakIfOwed();
    }
  }

  function replied(reply, recorded) {
    voice.say("", true);
    fill(draft);
    const text = reply.text && !recorded && talk.unshown(reply.text);
    if (text) note("said", { text });
    if (reply.degraded) note("warning", { text: `The Talker failed: ${reply.degraded}` });
    const again = call.notes.findLast(({ kind }) => kind === "unworded")?.after === version;
    if (reply.unworded && !again) note("unworded", { goal: book.checkpoints[now.state.checkpoint]?.goal });
    if (reply.unworded || reply.degraded || now.state.approval) owedBefore = now.owed;
  }

  function finished(turn, sent, reply) {
    for (const text of turn.ignored ?? []) note("warning", { text });
    const judged = now.state.agents || (sent.kind === "utterance" && !sent.verdict);
    if (sent.kind !== "end") note("timing", { ms: turn.ms, tools: turn.tools ?? [], judged, reply });
  }

  // A webhook's line, a late result or an agent's question is said unasked, once.
  function speakIfOwed() {
    if (signal.aborted || replying || !now.owed || now.owed === owedBefore || now.state.outcome === "hangup") return;
    owedBefore = now.owed;
    send();
  }

  fill(stage,
    h("section.card.talk", h("header", h("h2", "Call"), status, h("span.grow"), voice.button, silence, webhook, hangUp), log, trouble, input.element, ending),
    h("div.side", h("section.card.map", h("header", h("h2", "Graph")), map), h("section.card.held", h("header", h("h2", "Slots")), slots)));
  await refresh();
  if (call.opening) {
    const { tools, ignored = [] } = call.opening;
    delete call.opening;
    kept.set("call", call);
    talk.time(tools ?? []);
    if (now.state.agents && file?.no_model) note("warning", { text: `An agent file cannot be tried without a model. Give one with --model, or mend this: ${file.no_model}` });
    for (const text of ignored) note("warning", { text });
    send();
  }
  repeat(signal, () => (turns ? 200 : 700), async () => {
    try {
      await refresh();
      speakIfOwed();
      return now.status !== "Running";
    } catch (error) {
      Object.assign(trouble, { hidden: false, textContent: error.message });
      fill(status, badge("out of reach", "warn"));
    }
  });
}

function slotTable(state, wanted) {
  const names = [...new Set([...Object.keys(state.slots), ...wanted.map((slot) => slot.name)])];
  if (!names.length) return h("p.muted.none", "None has a value yet.");
  return h("table", h("tbody", names.map((name) => {
    const slot = state.slots[name];
    return h("tr", h("th", { scope: "row" }, name), h("td", slot && show(slot.value)),
      h("td.number", slot ? badge(slot.status, slot.status === "confirmed" ? "ok" : "warn") : badge("empty")));
  })));
}
