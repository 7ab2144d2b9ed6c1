// What the caller can do next: words, what they meant, and a decision on an agent's call.
import { show } from "../../lib/conversation.js";
import { fill, h } from "../../lib/dom.js";
import { dialog, field, icon, json, toast } from "../../lib/ui.js";
import { parseObject, slotField, valuesOf } from "./forms.js";
import { microphone } from "./voice.js";

// composer calls send(input), which resolves to whether it was taken. noModel says why no model can judge words, if none can.
export function composer(book, { noModel, send, signal, onlisten }) {
  let state, drawnFor, busy;
  const here = () => book.checkpoints[state.checkpoint] ?? {};
  const words = h("input.grow", { "aria-label": "The caller's words", autocomplete: "off", dir: "auto" });
  const [choices, approval] = [h("div.stack", { tabindex: -1 }), h("div.stack.approval", { hidden: true })];
  const meaning = h("details.meaning", { open: !!noModel },
    h("summary", noModel ? "There is no model, so say what the caller means" : "Say what the caller means, in place of the model"), choices);
  const heard = (text, final) => {
    words.value = text;
    if (final && !noModel) say();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    say();
  };
  const form = h("form.stack", { onsubmit }, meaning,
    h("div.row.words", words, microphone({ signal, heard, onstart: onlisten }), h("button.primary", "Send")));

  // say sends the words, with a verdict if there is a choice or a slot. gist stands in for words that were not typed.
  async function say(choice, gist) {
    if (busy) return;
    let slots;
    try {
      slots = valuesOf(here().slots ?? [], new FormData(form));
    } catch (error) {
      return toast(error.message, "bad");
    }
    const given = Object.entries(slots).map(([name, value]) => `${name} ${show(value)}`).join(", ");
    const typed = words.value.trim();
    const text = typed || given || (gist && `(${gist})`);
    if (!text) return words.focus();
    const judged = !state.agents && (choice || given || noModel);
    words.value = "";
    if (await send({ kind: "utterance", text, verdict: judged ? { slots, ...choice } : undefined })) return;
    words.value ||= typed;
  }

  const choose = (spec, label, choice) => h(spec, { type: "button", onclick: () => say(choice, label) }, h("span", label));

  function callTool({ id, args = [] }) {
    dialog({
      title: `Call ${id}`, action: "Call", body: args.map((arg) => slotField(arg)),
      submit: (data) => void say({ call: { tool: id, args: valuesOf(args, data) } }, `asks for ${id}`),
    });
  }

  function drawChoices() {
    const { slots = [], rules = [], tools = [] } = here();
    fill(choices,
      slots.length > 0 && h("div.fields", slots.map((slot) => slotField(slot, state.slots[slot.name] && show(state.slots[slot.name].value)))),
      h("div.row",
        rules.map(({ when, to }) => {
          const button = choose("button.rule", when || to, { advance: to });
          button.append(icon("arrow"));
          return button;
        }),
        tools.map((tool) => h("button", { type: "button", onclick: () => callTool(tool) }, `Call ${tool.id}`)),
        book.interrupts?.map(({ id, when }) => choose("button.interrupt", when || id, { interrupt: id }))));
  }

  function drawApproval() {
    const asked = state.approval;
    const decide = (spec, label, text) => h(spec, { onclick: () => busy || send({ kind: "approval", name: asked.id, text }) }, label);
    approval.hidden = !asked;
    fill(approval, asked && [
      h("p", h("b", asked.agent), " asks to call ", h("b", asked.tool), ". ", asked.description), json(asked.arguments),
      h("div.row", decide("button.primary", "Allow once", "allow_once"), decide("button", "Allow for this call", "allow_for_session"), decide("button.danger", "Deny", "deny")),
    ]);
  }

  const element = h("div.stack.composer", approval, form);
  // The focus stops short of a button, or one Enter too many would agree to something.
  function focus() {
    const next = meaning.open && !meaning.hidden ? choices.querySelector("input, select") ?? choices : words;
    next.focus({ preventScroll: true });
  }

  // update keeps what is being typed, unless the call has moved or its slots have changed.
  function update(now) {
    state = now;
    const key = JSON.stringify([state.checkpoint, state.slots, state.approval?.id]);
    if (key === drawnFor) return;
    const focused = !drawnFor || choices.contains(document.activeElement) || approval.contains(document.activeElement);
    drawnFor = key;
    meaning.hidden = !!state.agents;
    words.placeholder = noModel && !state.agents ? "The caller's words, if you like" : "Say something";
    drawChoices();
    drawApproval();
    if (focused) focus();
  }

  const setBusy = (now) => (element.ariaBusy = busy = now);
  return { element, update, setBusy, offerChoices: () => (meaning.open = true) };
}

export function webhookDialog(names, send) {
  dialog({
    title: "Send a webhook", action: "Send",
    body: [
      field("Name", h("input", { name: "name", required: true, list: "webhooks", value: names[0] }),
        names.length ? `The playbook handles ${names.join(", ")}.` : "The playbook has no handler for any."),
      h("datalist", { id: "webhooks" }, names.map((name) => h("option", name))),
      field("Payload, as JSON", h("textarea.mono", { name: "payload", rows: 5, placeholder: "{}" })),
    ],
    submit: (data) => void send({ kind: "webhook", name: data.get("name"), payload: parseObject(data.get("payload"), "The payload") }),
  });
}
