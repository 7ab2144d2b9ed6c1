// Fields for slots and tools' arguments, and the values that they hold.
import { h } from "../../lib/dom.js";
import { field } from "../../lib/ui.js";

const examples = { date: "a day", time: "a time", int: "a number", float: "a number", array: "[ ]", object: "{ }" };

// slotField leaves checking to the session, which says why a value does not fit.
export function slotField(slot, held) {
  const values = slot.type === "bool" ? ["true", "false"] : slot.values;
  const shared = { name: slot.name, title: slot.description };
  return field(slot.name, values
    ? h("select", shared, h("option", { value: "" }, held && `(${held})`), values.map((value) => h("option", value)))
    : h("input", { ...shared, autocomplete: "off", placeholder: held ?? examples[slot.type] }));
}

// valuesOf gives the slots that have been filled in.
export function valuesOf(slots, data) {
  const filled = slots.map((slot) => [slot, data.get(slot.name)?.trim()]).filter(([, text]) => text);
  return Object.fromEntries(filled.map(([slot, text]) => [slot.name, /array|object|bool/.test(slot.type) ? parse(text, slot.name) : text]));
}

export function parseObject(text, noun) {
  const value = parse(text.trim() || "{}", noun);
  if (value?.constructor !== Object) throw new Error(`${noun} must be a JSON object.`);
  return value;
}

// A number is sent as it was typed, so that a long id keeps its digits.
function parse(text, noun) {
  try {
    return JSON.parse(text, (_, value, { source } = {}) => (typeof value === "number" && source ? JSON.rawJSON(source) : value));
  } catch (error) {
    throw new Error(`${noun} must be JSON: ${error.message}`);
  }
}
