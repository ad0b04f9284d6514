// One iteration's dataflow graph, with a row for each cycle in which an op starts.

const NODE = { width: 64, height: 24, across: 74, down: 48, left: 52, top: 34, right: 56 };

/** Places in order, at least 1 apart and as near as can be to those wanted, which are sorted. */
function spread(wanted) {
  const runs = [];
  wanted.forEach((x, n) => {
    const run = { total: x - n, size: 1 };
    while (runs.length && runs.at(-1).total / runs.at(-1).size > run.total / run.size) {
      const before = runs.pop();
      run.total += before.total;
      run.size += before.size;
    }
    runs.push(run);
  });
  return runs.flatMap((run) => Array(run.size).fill(run.total / run.size)).map((x, n) => x + n);
}

/** Each op's column. Sweeps up and down the rows pull ops towards their neighbours. */
function graphColumns(kernel, rows) {
  const neighbours = kernel.ops.map(() => []);
  const fanOut = groupBy(kernel.edges, ([source]) => source);
  for (const [source, target, , kind] of kernel.edges) {
    if (kernel.ops[source].time === kernel.ops[target].time) continue;
    // A value that many ops use, such as an index, should not pull them into one heap.
    const weight = (kind === "data" ? 1 : 0.1) / fanOut.get(source).length ** 2;
    neighbours[source].push([target, weight]);
    neighbours[target].push([source, weight]);
  }
  const width = Math.max(largest(rows.map((row) => row.length)), 1) + 1;
  const columns = kernel.ops.map((_, n) => (width * n) / kernel.ops.length);
  const pull = (n) => (neighbours[n].length
    ? sum(neighbours[n].map(([m, w]) => columns[m] * w)) / sum(neighbours[n].map(([, w]) => w))
    : columns[n]);
  for (const sweep of range(12)) {
    for (const row of sweep % 2 ? rows : [...rows].reverse()) {
      const wanted = row.map((n) => [n, pull(n)]).sort((a, b) => a[1] - b[1]);
      spread(wanted.map(([, x]) => x)).forEach((x, k) => {
        columns[wanted[k][0]] = Math.min(Math.max(x, k), width - row.length + k);
      });
    }
  }
  const first = Math.min(...columns);
  return columns.map((column) => column - first);
}

function edgeShape([, , distance, kind, limiting], [x1, y1], [x2, y2]) {
  const attributes = { class: `edge ${kind}${limiting ? " limiting" : ""}` };
  const label = (x, y) => distance > 0 && svg("text", { class: "small", x, y }, `+${distance}`);
  if (y2 > y1 && !distance) {
    const [top, bottom] = [y1 + NODE.height / 2, y2 - NODE.height / 2];
    const middle = (top + bottom) / 2;
    // An edge that passes rows straight down would hide behind their ops.
    const bow = y2 - y1 > NODE.down && Math.abs(x2 - x1) < NODE.width / 2 ? -NODE.across * 0.75 : 0;
    const [near, far] = bow ? [top + 16, bottom - 16] : [middle, middle];
    const d = `M${x1} ${top}C${x1 + bow} ${near} ${x2 + bow} ${far} ${x2} ${bottom - 3}`;
    return svg("g", attributes, svg("path", { d }), arrowHead(x2, bottom, -bow / 2, 16));
  }
  const [a, b] = [x1 + NODE.width / 2, x2 + NODE.width / 2];
  const out = Math.max(a, b) + Math.min(26 + Math.abs(y2 - y1) / 8, 44);
  const d = `M${a} ${y1 + 5}C${out} ${y1 + 16} ${out} ${y2 - 16} ${b + 3} ${y2 - 6}`;
  return svg("g", attributes, svg("path", { d }), arrowHead(b, y2 - 5, b - out, 11),
    label((a + b + 6 * out) / 8 + 4, (y1 + y2) / 2));
}

function graphNote(kernel, marked) {
  if (marked && kernel.recMii === kernel.ii) return "The recurrence that sets the II is in red.";
  if (marked) return `The longest recurrence is in red. It would allow II ${kernel.recMii}.`;
  if (kernel.scarce.length) return "The ops that compete for a scarce unit are in red.";
  if (kernel.recMii === kernel.ii && kernel.ii > 1) {
    return "The recurrence that sets the II goes through memory order, which a bundle does not "
      + "hold. The report from neura-compiler marks it.";
  }
  return "No recurrence sets the II.";
}

function graphCard(kernel) {
  const byTime = [...groupBy(range(kernel.ops.length), (n) => kernel.ops[n].time)]
    .sort(([a], [b]) => a - b);
  const columns = graphColumns(kernel, byTime.map(([, row]) => row));
  const rowOf = new Map(byTime.map(([time], row) => [time, NODE.top + row * NODE.down]));
  const spots = kernel.ops.map((op, n) =>
    [NODE.left + NODE.across * (columns[n] + 0.75), rowOf.get(op.time)]);
  const width = largest(spots.map(([x]) => x)) + NODE.width / 2 + NODE.right;
  const recurrence = kernel.edges.filter((edge) => edge[4]).map(([source]) => source);
  const marked = new Set([...recurrence, ...kernel.scarce]);
  const edges = [...kernel.edges].sort((a, b) => a[4] - b[4])
    .map((edge) => [edge, edgeShape(edge, spots[edge[0]], spots[edge[1]])]);
  const nodes = kernel.ops.map((op, n) =>
    svg("g", {
      class: `op ${op.family}${marked.has(n) ? " limiting" : ""}`, "data-op": n,
      transform: `translate(${spots[n].join(" ")})`, onclick: () => selectOp(n),
    },
    tip(describe(op)),
    svg("rect", {
      x: -NODE.width / 2, y: -NODE.height / 2, width: NODE.width, height: NODE.height, rx: 6,
    }),
    svg("text", { class: `centred${op.name.length > 7 ? " small" : ""}` }, shorten(op.name, 10))));
  const bands = [...rowOf].map(([time, y]) =>
    svg("g", { class: "band" },
      svg("rect", { y: y - NODE.down / 2 + 4, width, height: NODE.down - 8, rx: 6 }),
      svg("text", { class: "muted", x: 8, y }, `t = ${time}`)));
  const drawing = svg("svg", {}, bands, edges.map(([, shape]) => shape), nodes);
  const height = NODE.top + byTime.length * NODE.down - 14;
  const { pane, controls } = zoomable(drawing, width, height, { least: 0.5, most: 1.1 });
  const widen = button("Wide", () =>
    widen.setAttribute("aria-pressed", node.classList.toggle("wide")));
  const node = card("graph", "Dataflow graph", [widen, controls],
    html("p", {}, graphNote(kernel, recurrence.length)), pane, legend(FAMILIES),
    note("A row is a cycle of one iteration; those in the current slot are shaded. ",
      "+n reaches n iterations ahead, and a dashed edge only orders memory."));

  function refresh(change) {
    nodes.forEach((each, n) => each.classList.toggle("chosen", view.ops.has(n)));
    bands.forEach((each, n) => each.classList.toggle("now", byTime[n][0] % kernel.ii === view.slot));
    for (const [[source, target], shape] of edges) {
      shape.classList.toggle("chosen", view.ops.has(source) || view.ops.has(target));
    }
    if (change.kernel) pane.scrollLeft = (pane.scrollWidth - pane.clientWidth) / 2;
    const first = [...view.ops][0] ?? (change.kernel && recurrence[0]);
    if (change.ops && first !== undefined) reveal(pane, nodes[first]);
  }

  return { node, refresh };
}
