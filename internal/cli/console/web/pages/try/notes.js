// What the page knows of a call that its events do not hold. Each is drawn from plain data, so that it can be kept.
import { bubble } from "../../lib/conversation.js";
import { h } from "../../lib/dom.js";
import { duration } from "../../lib/ui.js";

export const notes = {
  said: ({ text }) => bubble("agent", text),
  // Words that decide an approval are no event.
  answered: ({ text }) => h("p.muted", "To the approval: ", h("q", text)),
  filler: ({ text }) => classed(bubble("agent", text, h("small", " while the turn runs")), "filler"),
  unworded: ({ goal }) => classed(bubble("agent", "A model would speak here.", goal && ` Its goal: ${goal}`, h("small.about", "Press a rule below to move the call on.")), "unworded"),
  warning: ({ text }) => h("p.notice.warn", text),
  timing,
};

function classed(element, name) {
  element.classList.add(name);
  return element;
}

// timing shows where a turn's time went. A model can speak on past the turn, so it has no part of the bar to itself.
function timing({ ms, tools, judged, reply }) {
  const inTools = tools.reduce((sum, use) => sum + use.ms, 0);
  const parts = [
    { name: judged ? "model and Temporal" : "Temporal and waits", ms: Math.max(0, ms - inTools), tone: "accent" },
    ...(tools.length ? [{ name: "tools", ms: inTools, tone: "warn" }] : []),
  ];
  return h("div.timing",
    h("span.meter", parts.map((part) => h("span", { class: part.tone, style: { "flex-grow": part.ms + 1 } }))),
    h("b", duration(ms)),
    parts.map((part) => h("span.part", { class: part.tone }, `${part.name} ${duration(part.ms)}`)),
    reply?.director_ms > 0 && h("span", `Director ${duration(reply.director_ms)}`),
    reply?.talker_ms > 0 && h("span", `Talker ${duration(reply.talker_ms)}`),
    reply?.text && h("span", `first words ${duration(reply.first_words_ms)}`));
}
