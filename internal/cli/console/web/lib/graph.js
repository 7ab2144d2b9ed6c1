// A playbook's checkpoints and the ways between them, from the JSON of graphOf in graph.go.
import { h, svg } from "./dom.js";
import { layout, NODE } from "./layout.js";

const MARGIN = 8;
const CAPTION = 58;

// graph draws data. Every option may be left out.
//   path, current  the checkpoints that one call entered, and where it is
//   counts         {ID: {reached, dropped}}: the calls that entered a checkpoint, and those that were lost there
//   columns        the most checkpoints to a row
//   onselect(id)   makes each checkpoint a button
export function graph(data, { path = [], current, counts, columns = innerWidth < 640 ? 3 : 4, onselect } = {}) {
  const short = shortener(data.nodes);
  const moves = new Set(path.slice(1).map((to, i) => `${path[i]} ${to}`));
  const reachable = reachableFrom(data.initial, data.edges);
  const nodes = new Map(data.nodes.map((node) => [node.id, node]));
  const sections = [[...reachable], [...nodes.keys()].filter((id) => !reachable.has(id))].filter((ids) => ids.length)
    .map((ids) => layout(ids, data.edges.filter((edge) => ids.includes(edge.from) && ids.includes(edge.to)), columns));

  const width = Math.max(NODE.width * 2, ...sections.map((section) => section.width)) + 2 * MARGIN;
  let bottom = MARGIN;
  const drawn = sections.map((section, i) => {
    const top = bottom + (i ? CAPTION : 0);
    bottom = top + section.height;
    const taken = (route) => moves.has(`${route.edge.from} ${route.edge.to}`);
    return [
      i > 0 && svg("text.caption", { x: width / 2, y: top - 14 }, "Reached by an interrupt or an event"),
      svg("g", { transform: `translate(${(width - section.width) / 2} ${top})` },
        section.routes.toSorted((a, b) => taken(a) - taken(b)).map((route) => drawEdge(route, taken(route))),
        [...section.spots].map(([id, spot]) => drawNode(nodes.get(id), spot, section))),
    ];
  });

  function drawNode(node, spot, section) {
    const count = counts && (counts[node.id] ?? { reached: 0 });
    const leaves = data.edges.filter((edge) => edge.from === node.id && !section.spots.has(edge.to)).map((edge) => `→ ${short(edge.to)}`);
    const anytime = data.edges.find((edge) => !edge.from && edge.to === node.id);
    const about = node.terminal ? `ends: ${node.outcome ?? "call"}` : leaves.join(" ") || node.tools?.join(", ") || node.goal;
    const note = count ? [count.reached.toLocaleString(), count.dropped > 0 && svg("tspan.lost", ` · ${count.dropped.toLocaleString()} left`)] : clip(about, node.terminal ? 18 : 21);
    const classes = { end: node.terminal, taken: path.includes(node.id), current: node.id === current, unused: count?.reached === 0 };
    const select = onselect && {
      tabindex: 0, role: "button", onclick: () => onselect(node.id), onkeydown: (event) => event.key === "Enter" && onselect(node.id),
    };
    const [x, y] = [-NODE.width / 2, -NODE.height / 2];
    return svg("g.node", {
      transform: `translate(${spot.x} ${spot.y})`, "data-id": node.id, "aria-current": classes.current && "step", ...select,
      class: Object.keys(classes).filter((name) => classes[name]).join(" "),
    },
      svg("title", [node.id, node.goal, node.tools && `Tools: ${node.tools.join(", ")}`, anytime && `From anywhere: ${anytime.when.join("; ")}`].filter(Boolean).join("\n")),
      svg("rect.box", { x, y, ...NODE, rx: node.terminal ? NODE.height / 2 : 8 }),
      count?.dropped > 0 && svg("rect.share", { x: x + 8, y: -y - 4, height: 3, rx: 1.5, width: Math.max(3, (NODE.width - 16) * Math.min(1, count.dropped / count.reached)) }),
      svg("text.name", { y: note ? -3 : 4 }, clip(short(node.id), 16)),
      note && svg("text.about", { y: 12 }, note));
  }

  const label = current ? `The playbook's checkpoints. The call is at ${current}.` : "The playbook's checkpoints";
  return h("div.graph", svg("svg", {
    viewBox: `0 0 ${width} ${bottom + MARGIN}`, role: "group", "aria-label": label,
    style: { "max-width": `${width}px`, "min-width": `${width * 0.7}px` },
  }, drawn));
}

function drawEdge({ edge, back, points }, taken) {
  const half = NODE.height / 2;
  // An end moves towards where the edge goes, and a way back keeps clear of the way there.
  const port = (spot, toward) => spot.x + Math.max(-36, Math.min(36, (toward.x - spot.x) / 5)) + (back ? 10 : 0);
  const xs = points.map((spot, i) => (i === 0 ? port(spot, points[1]) : i === points.length - 1 ? port(spot, points.at(-2)) : spot.x));
  let d = `M${xs[0]} ${points[0].y + half}`;
  for (let i = 1; i < points.length; i++) {
    const [from, to] = [points[i - 1].y + half + (back && i === 1 ? 5 : 0), points[i].y - half - (!back && i === points.length - 1 ? 5 : 0)];
    d += `V${from}C${xs[i - 1]} ${(from + to) / 2} ${xs[i]} ${(from + to) / 2} ${xs[i]} ${to}`;
  }
  const head = back ? `M${xs[0]} ${points[0].y + half}l-3.5 6h7z` : `M${xs.at(-1)} ${points.at(-1).y - half}l-3.5 -6h7z`;
  return svg("g.edge", { class: `${taken ? "taken" : ""} ${back ? "back" : ""}` },
    svg("title", edge.when.join("\n")), svg("path.line", { d }), svg("path.head", { d: head }));
}

function reachableFrom(root, edges) {
  const found = new Set([root]);
  const onward = Map.groupBy(edges, (edge) => edge.from);
  for (const id of found) for (const edge of onward.get(id) ?? []) found.add(edge.to);
  return found;
}

// shortener names a node by the end of its id, unless another ends alike.
export function shortener(nodes) {
  const end = (id) => id.split(/[./]/).at(-1);
  const alike = Map.groupBy(nodes, (node) => end(node.id));
  return (id) => (alike.get(end(id))?.length === 1 ? end(id) : id);
}

const clip = (text = "", most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);
