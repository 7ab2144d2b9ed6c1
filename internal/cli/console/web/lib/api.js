// The console's routes. A failure is an Error with the server's message, and its status.

// takePass moves the pass of a printed link out of the address bar.
export function takePass() {
  const [, pass] = location.hash.match(/^#pass=(\w+)$/) ?? [];
  if (!pass) return;
  localStorage.setItem("pass", pass);
  history.replaceState(null, "", "/");
}

async function request(path, options) {
  let response;
  try {
    const headers = { "Content-Type": "application/json", "X-Console-Pass": localStorage.getItem("pass") ?? "" };
    response = await fetch(`/console/api${path}`, { ...options, headers });
  } catch (error) {
    throw options.signal?.aborted ? error : new Error("The console's server does not answer. Is offstage still running?");
  }
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw Object.assign(new Error(body.error ?? `The server answered ${response.status}.`), { status: response.status });
}

// An integer too large for a number, such as a backend's id, keeps its digits.
const exact = (_, value, { source } = {}) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && source ? JSON.rawJSON(source) : value;

const read = async (response) => JSON.parse(await response.text(), exact);

export const get = async (path, { query, signal } = {}) =>
  read(await request(query ? `${path}?${new URLSearchParams(query)}` : path, { signal }));

export const post = async (path, body = {}, { signal } = {}) =>
  read(await request(path, { method: "POST", body: JSON.stringify(body), signal }));

// stream is post for a route that answers with one JSON value to a line.
export async function* stream(path, body, { signal } = {}) {
  const response = await request(path, { method: "POST", body: JSON.stringify(body), signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) yield JSON.parse(line, exact);
  }
}
