// One iteration's dataflow graph, with a row for each cycle in which an op starts.

const NODE = { breadth: 66, depth: 30, space: 8, gap: 30 };
const GRAPH_MARGIN = 58;

function edgeShape(kernel, [source, target, distance, kind, isLimiting], { d, end: [x, y] }) {
  const verb = kind === "data" ? "takes the value of" : "takes no value, but must not overtake";
  const earlier = distance ? `, ${count(distance, "iteration")} earlier` : "";
  return svg("g", { class: classes("edge", kind, isLimiting && "limiting") },
    tip(`${valueName(kernel, target)} ${verb} ${valueName(kernel, source)}${earlier}`),
    svg("path", { d }),
    kind === "data" ? arrowHead(x, y, 0, 1) : svg("circle", { cx: x, cy: y - 3.5, r: 3 }),
    distance > 0 && svg("text", { class: "tiny", x: x + 5, y: y - 8 }, `+${distance}`));
}

function nodeShape(kernel, n, centre, isLimiting) {
  const op = kernel.ops[n];
  const size = op.name.length > 7 || op.buffer ? "small" : "";
  return svg("g", {
    class: classes("op", op.family, isLimiting && "limiting"),
    transform: `translate(${centre.join(" ")})`, ...stop(n, () => selectOp(n)),
  },
  tip(describe(kernel, n)),
  box(NODE.breadth, NODE.depth, 6),
  svg("text", { class: `centred ${size}`, y: op.buffer ? -6 : 0 }, shorten(op.name, 10)),
  op.buffer && svg("text", { class: "centred small strong", y: 6 }, shorten(op.buffer, 9)),
  stallsOf(kernel, n) > 0 && stallMark(NODE.breadth / 2 - 2, 2 - NODE.depth / 2));
}

function graphNote(kernel, marked) {
  if (marked && kernel.recMii === kernel.ii) return "The recurrence that sets the II is in red.";
  if (marked) return `The longest recurrence is in red. It would allow II ${kernel.recMii}.`;
  if (kernel.scarce.length) return "The ops that compete for a scarce unit are in red.";
  if (kernel.recMii === kernel.ii && kernel.ii > 1 && !DATA.tasks.length) {
    return "The recurrence that sets the II goes through memory order, which a bundle does not "
      + "hold. The report from neura-compiler marks it.";
  }
  return kernel.recMii === kernel.ii && kernel.ii > 1 ? "" : "No recurrence sets the II.";
}

/** Makes the pictures wider and the cards beside them narrower, so that none is covered. */
function wideButton() {
  const detail = document.getElementById("detail");
  const toggle = ({ target }) =>
    target.setAttribute("aria-pressed", detail.classList.toggle("wide"));
  return button("Wide", toggle, { id: "wide", "aria-pressed": detail.classList.contains("wide") });
}

function graphCard(kernel) {
  const byTime = [...groupBy(range(kernel.ops.length), (n) => kernel.ops[n].time)]
    .sort(([a], [b]) => a - b);
  const links = kernel.edges.map(([source, target, , kind]) =>
    ({ source, target, bundle: `${kind} ${source}` }));
  const { extent: [width, height], centreOf, paths } = layOut(
    byTime.map(([, row]) => row), links, NODE, (across, along) => [GRAPH_MARGIN + across, along]);
  const recurrence = kernel.edges.filter((edge) => edge[4]).map(([source]) => source);
  const marked = new Set([...recurrence, ...kernel.scarce]);
  const edges = kernel.edges.map((edge, n) => edgeShape(kernel, edge, paths[n]));
  const nodes = kernel.ops.map((_, n) => nodeShape(kernel, n, centreOf(n), marked.has(n)));
  const bands = byTime.map(([time, [first]]) => {
    const y = centreOf(first)[1];
    return svg("g", { class: "band" },
      svg("rect", { y: y - NODE.depth / 2 - 5, width: width + 12, height: NODE.depth + 10, rx: 6 }),
      svg("text", { class: "muted", x: 6, y }, `cycle ${time}`));
  });
  const wires = svg("g");
  const drawing = svg("svg", { role: "group", "aria-label": "Dataflow graph" },
    bands, wires, nodes);
  const { pane, controls } = zoomable(drawing, width + 12, height, { least: 0.75, most: 1 });
  navigable(pane)();
  const hasOrder = kernel.edges.some(([, , , kind]) => kind === "order");
  const node = card("graph", "Dataflow graph", [wideButton(), controls],
    html("p", {}, graphNote(kernel, recurrence.length)), pane,
    readout(drawing, "A row is a cycle of one iteration, and is shaded if it falls in the current "
      + "slot. An edge with +n reaches n iterations ahead."),
    legend([
      ...FAMILIES, ["stroke", "Value"], hasOrder && ["stroke order", "Memory order only"],
      ...SELECTION_MARKS,
    ]));

  function refresh(change) {
    const users = consumers();
    nodes.forEach((each, n) => {
      each.classList.toggle("chosen", view.ops.has(n));
      each.classList.toggle("consumer", users.has(n));
    });
    bands.forEach((each, n) =>
      each.classList.toggle("now", byTime[n][0] % kernel.ii === view.slot));
    kernel.edges.forEach(([source, target, , kind], n) => {
      edges[n].classList.toggle("chosen", kind === "data" && view.ops.has(source));
      edges[n].classList.toggle("near", view.ops.has(source) || view.ops.has(target));
    });
    // Edges share their lanes, so those that are marked are drawn last.
    const rank = (edge) => edge.matches(".limiting") + 2 * edge.matches(".near");
    refill(wires, edges.toSorted((a, b) => rank(a) - rank(b)));
    if (change.kernel) pane.scrollLeft = 0;
    const first = [...view.ops][0] ?? (change.kernel && (recurrence[0] ?? byTime[0]?.[1][0]));
    if (change.ops && first !== undefined) reveal(pane, nodes[first]);
  }

  return { node, refresh };
}
