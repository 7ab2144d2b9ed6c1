// Lays a directed graph out in rows, from the top down.

export const NODE = { width: 128, height: 44 };
const GAP = { across: 14, down: 26 };
const LANE = 2;
const SWEEPS = 8;

// layout places ids, of which the first is the root, with at most columns to a row. It gives each
// its centre, and each edge the points that it passes: one for every row, from its top to its bottom.
export function layout(ids, edges, columns) {
  const rowOf = chooseRows(ids, edges, columns);
  const rows = [];
  const place = (row, width) => {
    const spot = { row, width, above: [], below: [] };
    (rows[row] ??= []).push(spot);
    return spot;
  };
  const spots = new Map([...rowOf].map(([id, row]) => [id, place(row, NODE.width)]));
  const routes = edges.filter((edge) => edge.from !== edge.to).map((edge) => {
    const back = rowOf.get(edge.from) > rowOf.get(edge.to);
    const [top, bottom] = (back ? [edge.to, edge.from] : [edge.from, edge.to]).map((id) => spots.get(id));
    const points = [top];
    for (let row = top.row + 1; row <= bottom.row; row++) {
      const next = row === bottom.row ? bottom : place(row, LANE);
      points.at(-1).below.push(next);
      next.above.push(points.at(-1));
      points.push(next);
    }
    return { edge, back, points };
  });

  for (const row of rows) spread(row, "above");
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const row of rows.toReversed()) spread(row, "below");
    for (const row of rows) spread(row, "above");
  }
  const all = rows.flat();
  const left = all.reduce((least, spot) => Math.min(least, spot.x - spot.width / 2), Infinity);
  for (const spot of all) Object.assign(spot, { x: spot.x - left, y: spot.row * (NODE.height + GAP.down) + NODE.height / 2 });
  const width = all.reduce((most, spot) => Math.max(most, spot.x + spot.width / 2), 0);
  return { spots, routes, width, height: rows.length * (NODE.height + GAP.down) - GAP.down };
}

// chooseRows puts each node in the first row with room below all that lead to it, but for those that close a loop.
function chooseRows(ids, edges, columns) {
  const onward = Map.groupBy(edges, (edge) => edge.from);
  const seen = new Set();
  const order = [];
  const visit = (id) => {
    if (seen.has(id)) return;
    seen.add(id);
    for (const edge of onward.get(id) ?? []) visit(edge.to);
    order.push(id);
  };
  ids.forEach(visit);

  const inward = Map.groupBy(edges, (edge) => edge.to);
  const rowOf = new Map();
  const filled = [];
  for (const id of order.toReversed()) {
    let row = Math.max(0, ...(inward.get(id) ?? []).map((edge) => (rowOf.get(edge.from) ?? -1) + 1));
    while (filled[row] >= columns) row++;
    filled[row] = (filled[row] ?? 0) + 1;
    rowOf.set(id, row);
  }
  return rowOf;
}

// spread moves a row's spots as near to their neighbours on one side as they can be without touching.
function spread(row, side) {
  for (const spot of row) spot.want = spot[side].length ? spot[side].reduce((sum, near) => sum + near.x, 0) / spot[side].length : spot.x ?? 0;
  row.sort((a, b) => a.want - b.want);
  const blocks = [];
  let offset = 0;
  for (const spot of row) {
    spot.offset = offset + spot.width / 2;
    offset += spot.width + GAP.across;
    let block = { spots: [spot], shift: spot.want - spot.offset };
    while (blocks.at(-1)?.shift >= block.shift) {
      const spots = [...blocks.pop().spots, ...block.spots];
      block = { spots, shift: spots.reduce((sum, each) => sum + each.want - each.offset, 0) / spots.length };
    }
    blocks.push(block);
  }
  for (const { spots, shift } of blocks) for (const spot of spots) spot.x = spot.offset + shift;
}
