// h("button.primary", {onclick, disabled: true}, "Send") makes an element. A child that is
// not a node becomes text, never markup. Lists are flattened; null, undefined and false are left out.
export const h = (spec, ...rest) => make("http://www.w3.org/1999/xhtml", spec, rest);

// svg is h for SVG.
export const svg = (spec, ...rest) => make("http://www.w3.org/2000/svg", spec, rest);

function make(namespace, spec, children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElementNS(namespace, tag || "div");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (absent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const [key, set] of Object.entries(value)) element.style.setProperty(key, set);
    else element.setAttribute(name, value === true ? "" : value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, children);
}

const absent = (value) => value == null || value === false;

// fill replaces an element's children, as h takes them.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => !absent(child)));
  return element;
}

// styles loads a sheet. At the top of a module: await styles(import.meta.resolve("./calls.css")).
export const styles = (href) =>
  new Promise((onload, reject) =>
    document.head.append(h("link", { rel: "stylesheet", href, onload, onerror: () => reject(new Error(`Cannot load ${href}`)) })));
