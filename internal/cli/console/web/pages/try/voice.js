// The browser's own speech. Each button is absent where the browser lacks that half of it.
import { h } from "../../lib/dom.js";
import { icon, toast } from "../../lib/ui.js";
import { kept } from "./plumbing.js";

// speaker reads replies aloud while its button is pressed. say takes a reply's pieces, and whole ends a sentence.
export function speaker(signal) {
  const synthesis = window.speechSynthesis;
  let pending = "";
  const stop = () => {
    pending = "";
    synthesis?.cancel();
  };
  const onclick = () => {
    kept.set("aloud", !kept.get("aloud"));
    button.ariaPressed = kept.get("aloud");
    stop();
  };
  const button = synthesis && h("button.quiet", { "aria-pressed": String(!!kept.get("aloud")), onclick }, icon("speaker"), h("span.wide", "Read aloud"));
  signal.addEventListener("abort", stop);
  function say(text, whole) {
    if (!synthesis || !kept.get("aloud")) return;
    pending += text;
    if (!whole && !/[.!?।。]\s*$/.test(pending)) return;
    if (pending.trim()) synthesis.speak(new SpeechSynthesisUtterance(pending));
    pending = "";
  }
  return { button, say, stop };
}

const problems = {
  "not-allowed": "The browser may not use the microphone.",
  "audio-capture": "No microphone was found.",
  "no-speech": "Nothing was heard.",
  network: "The browser could not reach its speech service.",
};

// microphone listens for one utterance at each press, and tells heard(text, final) as it goes.
export function microphone({ signal, onstart, heard }) {
  const Recognition = window.SpeechRecognition ?? window.webkitSpeechRecognition;
  if (!Recognition) return null;
  let listening;
  const onclick = () => {
    if (listening) return listening.stop();
    listening = Object.assign(new Recognition(), {
      interimResults: true,
      onresult: ({ results }) => heard([...results].map((result) => result[0].transcript).join(""), results[results.length - 1].isFinal),
      onerror: ({ error }) => error !== "aborted" && toast(problems[error] ?? `Speech failed: ${error}`, "bad"),
      onend: () => ([listening, button.ariaPressed] = [null, "false"]),
    });
    button.ariaPressed = "true";
    onstart();
    listening.start();
  };
  const button = h("button", { type: "button", "aria-label": "Speak", title: "Speak", "aria-pressed": "false", onclick }, icon("mic"));
  signal.addEventListener("abort", () => listening?.abort());
  return button;
}
