// The shell. "#/calls/ID?x=1" runs the default export of pages/calls.js as
// page(root, {path: ["ID"], query, signal, cluster}). signal aborts when the page is left.
import { get, takePass } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { failure, loading } from "./lib/ui.js";

const main = document.getElementById("page");
const links = [...document.querySelectorAll(".bar nav a")];
let leaving;

async function show() {
  takePass();
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const [, route, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  const [asked, ...path] = route.split("/");
  const link = links.find((a) => a.hash === `#/${asked}`) ?? links[0];
  for (const a of links) a.ariaCurrent = a === link ? "page" : null;
  document.title = `${link.textContent} · offstage`;

  const root = h("div.page", loading());
  fill(main, root);
  try {
    const cluster = await get("/cluster", { signal }); // each time, as its failure says more than an import's
    fill(document.getElementById("cluster"), h("b", cluster.namespace), cluster.address);
    const page = await import(`./pages/${link.hash.slice(2)}.js`);
    if (signal.aborted) return;
    await page.default(root, { path: path.map(decodeURIComponent), query: new URLSearchParams(search), signal, cluster });
  } catch (error) {
    if (!signal.aborted) fill(root, failure(error, () => location.reload()));
  }
}

addEventListener("hashchange", () => {
  show();
  main.focus({ preventScroll: true });
});
show();
