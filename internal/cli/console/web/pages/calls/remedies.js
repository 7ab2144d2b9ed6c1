// What is wrong with a failed call, and the ways to finish it. The kinds are calls.NextKind's.
import { get, post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { dialog, field, icon } from "../../lib/ui.js";
import { callLink } from "./words.js";

const advice = {
  unknown: (tool) => [`Did ${tool} go through?`, "Its request may have been acted on. Look for it in the backend, then record what you find."],
  succeeded: (tool) => [`${tool} went through after all`, "Its answer came too late for the call. Record that, with the answer that the backend shows."],
  answered: (tool) => [`${tool} went through after all`, "Its answer came too late for the call. A reset goes on with that answer, and does not send it again."],
  never_sent: (tool) => [`${tool} was never sent`, "A reset sends it."],
  never_started: () => ["The call never started", "Reset it once a worker can run its playbook."],
  undone: (tool) => [`${tool} was undone`, "Once the cause is mended, a reset can send it anew and finish the call. If you have dealt with it by hand, dismiss it."],
  sent: (tool) => [`${tool} failed`, "It is run_once and was sent, so a reset sends it again only if you say so."],
  by_hand: () => ["No reset can finish this call", "Sort it out with the caller, then dismiss it."],
  retry: () => ["The caller was let down", "Mend the cause, then reset the call. What succeeded is not sent again. If the rest needs a caller who has gone, ring them back and dismiss it instead."],
};

const example = (paths = []) => Object.fromEntries(paths.map((path) => path.split(".")).map(([name, ...rest]) => [name, rest.length ? example([rest.join(".")]) : "…"]));

// remedies shows a call's failures. outcome is that of the last remedy, and ondone is given that of the next.
export function remedies(call, outcome, ondone) {
  const { info, state, next } = call;
  const [title, text] = advice[next.kind](next.tool);
  const inDoubt = next.kind === "unknown" || next.kind === "succeeded";
  const sent = inDoubt && call.events.findLast((event) => event.tool === next.tool && event.unknown)?.sent;

  function ask(remedy, form, read) {
    let done;
    const submit = async (given) => {
      done = await post(`/calls/${encodeURIComponent(info.id)}/${remedy}`, { run_id: info.run_id, version: state.version, reason: given.get("reason"), ...read?.(given) });
    };
    dialog({ ...form, submit }).addEventListener("close", () => ondone(done));
  }
  const reason = (placeholder, required = true) =>
    field("Reason", h("input", { name: "reason", required, placeholder, autocomplete: "off", maxlength: 500 }), "It is kept with the call, with your user name.");
  const option = (attributes, label, hint) => h("label.option", h("input", attributes), h("span", h("b", label), h("small", hint)));

  function resolve() {
    const data = field("The backend's answer, as JSON", h("textarea.mono", { name: "data", rows: 3, placeholder: JSON.stringify(example(next.needs)), spellcheck: "false" }),
      next.needs ? `It must have ${next.needs.join(", ")}, which other tools send on.` : "Lines and rules may read it. Give {} if none does.");
    const choose = ({ target }) => (data.hidden = !next.needs_data || target.value !== "yes");
    data.hidden = true;
    ask("resolve", {
      title: `Resolve ${next.tool}`, action: "Resolve",
      body: [
        h("fieldset.stack", { "aria-label": "What the backend shows", onchange: choose },
          option({ type: "radio", name: "went", value: "yes", required: true }, "It went through", "The call goes on as if the backend had said so."),
          next.kind === "unknown" && option({ type: "radio", name: "went", value: "no", required: true }, "It did not go through", `${next.tool} is sent again, unless it is too late.`)),
        data, reason("Found in the ledger"),
      ],
    }, (given) => ({ went_through: given.get("went") === "yes", data: data.hidden ? "" : given.get("data") }));
  }

  const failed = [...new Set(state.failures.map((failure) => failure.tool).filter(Boolean))];
  const resends = next.kind === "sent" || next.kind === "undone";
  const reset = () => ask("reset", {
    title: "Reset the call", action: "Reset",
    body: [
      h("p.muted", `This tries ${(!resends && failed.join(", ")) || "what failed"} again, and then makes the steps that follow.`),
      next.kind !== "never_started" && h("p.notice.warn", "That includes any payment that the caller agreed to and that was never sent. A caller who has gone is not told."),
      resends && option({ type: "checkbox", name: "resend" }, `Send ${next.tool} again`,
        next.kind === "sent" ? "Only if the backend did not act on it, and the caller still wants it." : "Only if the caller still wants it."),
      next.kind !== "never_started" && !state.agents &&
        option({ type: "checkbox", name: "from_start" }, "From the start", "Use the playbook that workers have now, if that needed mending."),
      reason("The backend is up again", resends),
    ],
  }, (given) => ({ resend: given.has("resend"), from_start: given.has("from_start") }));

  const dismiss = () => ask("dismiss", {
    title: "Dismiss the call", action: "Dismiss",
    body: [
      h("p.muted", "This takes a call that was dealt with by hand off the failed list. Nothing is sent again."),
      inDoubt && h("p.notice.warn", `${next.tool} may have gone through. Dismiss it only if someone has checked.`),
      reason("Rang the caller back"),
    ],
  });

  return h("section.card.remedy.bad", { tabindex: -1, "aria-label": title },
    h("span.state-icon", icon("alert")),
    h("div.stack.grow",
      h("div", h("h2", title), h("p.muted", outcome?.cause && h("b", "It is still failed. "), text)),
      h("ul.failures", state.failures.map((failure) => h("li", failure.message))),
      sent && h("dl.pairs",
        sent.at && [h("dt", "Sent"), h("dd", new Date(sent.at).toLocaleString())],
        sent.idempotency_key && [h("dt", "Idempotency-Key"), h("dd", h("code", sent.idempotency_key))]),
      h("div.row",
        inDoubt && h("button.primary", { onclick: resolve }, "Resolve"),
        !inDoubt && next.kind !== "by_hand" && h("button.primary", { onclick: reset }, "Reset"),
        h("button", { class: next.kind === "by_hand" && "primary", onclick: dismiss }, "Dismiss"))));
}

// cleared says that a call is off the failed list, and leads to the next.
export function cleared(id, { outcome }, signal) {
  const onward = h("span");
  get("/calls", { query: { view: "failed", limit: 2 }, signal }).then(({ calls }) => {
    const next = calls.find((call) => call.id !== id);
    fill(onward, next ? h("a.button.primary", { href: callLink(next.id) }, "Next failed call", icon("arrow")) : h("span.muted", "That was the last one."));
  }, () => fill(onward, h("a.button", { href: "#/calls?view=failed" }, "Failed calls")));
  return h("section.card.remedy.cleared.ok", { tabindex: -1, "aria-label": "The call is off the failed list" },
    h("span.state-icon", icon("check")),
    h("div.grow", h("h2", "The call is off the failed list"),
      h("p.muted", outcome ? ["It ended as ", h("b", outcome), ". A caller who had gone has not been told."] : "It goes on.")),
    onward);
}
