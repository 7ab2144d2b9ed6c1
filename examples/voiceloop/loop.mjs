// A voice loop with the audio left out, through the gateway. Each line of standard
// input stands for a transcript, and printing for speech. It needs Node 20 or later.
//
//   offstage dev booking.yaml --model PROVIDER/NAME
//   node loop.mjs [PLAYBOOK] [GATEWAY_URL]
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";

const [playbook = "booking", base = "http://127.0.0.1:8080/v1"] = process.argv.slice(2);
const call = `call-${randomUUID()}`;
const headers = { "Content-Type": "application/json", "X-Session-Id": call };
if (process.env.OFFSTAGE_API_KEY) headers.Authorization = `Bearer ${process.env.OFFSTAGE_API_KEY}`;

async function request(path, body, signal) {
  const response = await fetch(base + path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal });
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

// Yields the JSON of each server-sent event.
async function* events(response) {
  for await (const line of createInterface({ input: Readable.fromWeb(response.body) })) {
    if (!line.startsWith("data: {")) continue;
    const data = JSON.parse(line.slice("data: ".length));
    if (data.error?.message) throw new Error(data.error.message);
    yield data;
  }
}

const messages = [];
let speaking = null;

// Stops any speech, which never stops a tool, and answers the caller's words.
async function answer(heard) {
  speaking?.abort();
  const speech = (speaking = new AbortController());
  if (heard) messages.push({ role: "user", content: heard });
  const body = { model: playbook, messages: [...messages], stream: true };
  // The history must hold only what was played, so this grows as it is said.
  const said = { role: "assistant", content: "" };
  messages.push(said);
  process.stdout.write("\nagent: ");
  try {
    for await (const chunk of events(await request("/chat/completions", body, speech.signal))) {
      const text = chunk.choices[0]?.delta.content ?? "";
      said.content += text;
      process.stdout.write(text);
    }
  } catch (error) {
    if (!speech.signal.aborted) throw error;
  }
  if (speaking === speech) speaking = null;
}

// Waits until the agent is quiet and the session idle, and has the gateway say what
// is left, as after a slow tool: a request with no new words gets the result and
// the next question.
async function catchUp() {
  for (;;) {
    const last = reply;
    await last;
    const speech = await (await request(`/sessions/${call}/speech`)).json();
    if (reply !== last) continue;
    if (!speech.busy) {
      const gone = ["hangup", "idle"].includes(speech.outcome);
      if (!gone && speech.untold) await (reply = answer());
      return;
    }
    await sleep(200);
  }
}

// A chat endpoint cannot speak first, so the events tell when there may be news.
async function sayLateNews(after) {
  for await (const event of events(await request(`/sessions/${call}/events?after=${after}`))) {
    if (!event.spoke_from_version) await catchUp();
    if (event.type === "session_end") {
      console.log(`\nThe call ended: ${event.outcome}`);
      process.exit();
    }
  }
}

let reply = answer();
await reply;
const state = await (await request(`/sessions/${call}`)).json();
if (state.ended) process.exit();
const ended = sayLateNews(state.version);
for await (const line of createInterface({ input: process.stdin })) {
  if (line.trim()) reply = answer(line);
}
await catchUp();
await request(`/sessions/${call}/inputs`, { kind: "end" }).catch(() => {});
await ended;
