// kept holds what this tab needs to carry a call through a reload, or a visit to another page.
export const kept = {
  get: (name) => JSON.parse(sessionStorage.getItem(name)),
  set: (name, value) => sessionStorage.setItem(name, JSON.stringify(value)),
};

// repeat runs work after each wait() milliseconds, until signal aborts or work returns true.
export async function repeat(signal, wait, work) {
  do await new Promise((done) => setTimeout(done, wait()));
  while (!signal.aborted && (await work()) !== true);
}
