// The array in one slot of the II, or in all of them at once.

const TILE = { size: 64, pitch: 96, margin: 34 };
const MOST_TILES = 36;
const MOST_REGISTERS = 3;

function stepSlot(by) {
  const ii = view.kernel.ii;
  update({ slot: view.slot === null ? (by > 0 ? 0 : ii - 1) : (view.slot + by + ii) % ii });
}

const stalledOps = (kernel) => range(kernel.ops.length).filter((n) => stallsOf(kernel, n));
const isNow = (slot) => view.slot === null || slot === view.slot;

/** The tiles to draw. Of a large array, only the part that the kernel uses, unless `whole`. */
function arrayPart(fabric, kernel, whole) {
  if (whole || fabric.tiles.length <= MOST_TILES || !kernel.ops.length) {
    return { xs: range(fabric.columns), ys: range(fabric.rows) };
  }
  const used = [...kernel.ops.map((op) => op.tile), ...kernel.hops.map((hop) => hop.slice(4))];
  const [xs, ys] = [0, 1].map((axis) => {
    const own = used.map((tile) => tile[axis]);
    return range(largest(own) + 1).slice(Math.min(...own));
  });
  return { xs, ys };
}

/** The corners of a link to a neighbour. It keeps to its right, beside the link that comes back. */
function straightLink([x1, y1], [x2, y2]) {
  const [u, v] = [Math.sign(x2 - x1), Math.sign(y2 - y1)];
  const [edge, side] = [TILE.size / 2 + 1, u && v ? 4 : 8];
  return [
    [x1 + u * edge - v * side, y1 + v * edge + u * side],
    [x2 - u * edge - v * side, y2 - v * edge + u * side],
  ];
}

/** The corners of a link to a tile further off. It follows the gutters between the tiles. */
function gutterLink([x1, y1], [x2, y2]) {
  const [u, v] = [Math.sign(x2 - x1), Math.sign(y2 - y1)];
  const [edge, gutter, port] = [TILE.size / 2 + 1, TILE.pitch / 2 - 4, TILE.size / 3];
  if (!u) {
    const [a, b] = [y1 + v * port, y2 - v * port];
    return [[x1 - v * edge, a], [x1 - v * gutter, a], [x1 - v * gutter, b], [x1 - v * edge, b]];
  }
  const [a, way] = [x1 + u * port, v || u];
  const start = [[a, y1 + way * edge], [a, y1 + way * gutter]];
  if (!v) return [...start, [x2 - u * port, y1 + way * gutter], [x2 - u * port, y1 + way * edge]];
  const [turn, b] = [x2 - u * gutter, y2 - v * port];
  return [...start, [turn, y1 + way * gutter], [turn, b], [x2 - u * edge, b]];
}

function arrayGeometry({ xs, ys }) {
  const middle = TILE.margin + TILE.size / 2;
  const centre = (x, y) =>
    [middle + (x - xs[0]) * TILE.pitch, middle + (ys.at(-1) - y) * TILE.pitch];

  function link([x1, y1, x2, y2], attributes, ...children) {
    const isNeighbour = Math.max(Math.abs(x2 - x1), Math.abs(y2 - y1)) === 1;
    const corners = (isNeighbour ? straightLink : gutterLink)(centre(x1, y1), centre(x2, y2));
    const [[ax, ay], [bx, by]] = corners.slice(-2);
    const beforeHead = [bx - 5 * Math.sign(bx - ax), by - 5 * Math.sign(by - ay)];
    const d = `M${[...corners.slice(0, -1), beforeHead].join("L")}`;
    return svg("g", attributes, children,
      svg("path", { d }), arrowHead(bx, by, bx - ax, by - ay, 8),
      attributes.onclick && svg("path", { class: "target", d }));
  }

  const tile = ([x, y], attributes, ...children) =>
    svg("g", { transform: `translate(${centre(x, y).join(" ")})`, ...attributes },
      box(TILE.size, TILE.size, 9), children);

  return { centre, link, tile };
}

/** The registers that a tile writes in this slot. Only the selected values' are marked. */
function registerText(writes) {
  const isChosen = ([, op]) => view.ops.has(op);
  const shown = writes.toSorted((a, b) => isChosen(b) - isChosen(a))
    .slice(0, writes.length > MOST_REGISTERS ? MOST_REGISTERS - 1 : MOST_REGISTERS);
  const more = writes.length - shown.length;
  return svg("text", { class: "centred tiny", y: 22 },
    shown.map((write) =>
      [svg("tspan", { class: classes("hold", isChosen(write) && "chosen") }, `$${write[4]}`), " "]),
    more > 0 && svg("tspan", { class: "hold" }, `+${more}`));
}

const stallMark = (x, y) => svg("circle", { class: "stall", cx: x, cy: y, r: 4.5 });

/** An op's line, in the room that a tile has. One of another file has the start of its name. */
function originText({ at, type }) {
  if (!at?.line) return type;
  const isOwn = isMain(at) || !DATA.sources.length;
  return isOwn ? `line ${at.line}` : `${shorten(at.file, 8)}:${at.line}`;
}

/** A tile with what it does in this slot: at most one op, or in all slots, its `ops`. */
function tileShape(geometry, kernel, [x, y, units], { ops, writes, users }) {
  const written = writes.map(([, op, , , register]) =>
    `$${register} from ${valueName(kernel, op)}`);
  const registers = written.length ? `; it writes ${listed(written)}` : "";
  if (!ops.length) {
    return geometry.tile([x, y], { class: "tile empty", ...stop(`${x},${y}`, clearSelection) },
      tip(`Tile (${x}, ${y}) starts no op${registers}. Its units: ${units || "none"}`),
      registerText(writes));
  }
  const [isAll, op] = [view.slot === null, kernel.ops[ops[0]]];
  const kind = classes("tile op", isAll ? "load" : op.family,
    ops.some((n) => view.ops.has(n)) && "chosen", ops.some((n) => users.has(n)) && "consumer");
  const name = shorten(op.name, 9);
  const all = ops.map((n) => `${opName(kernel.ops[n])} in cycle ${kernel.ops[n].time}`);
  const tile = geometry.tile([x, y], { class: kind, ...stop(`${x},${y}`, () => selectOps(ops)) },
    tip(isAll ? `Tile (${x}, ${y}): ${listed(all)}` : `${describe(kernel, ops[0])}${registers}`),
    isAll ? svg("text", { class: "centred strong" }, `${ops.length} / ${kernel.ii}`) : [
      svg("text", { class: classes("centred strong", name.length > 7 && "small"), y: -17 }, name),
      op.buffer && svg("text", { class: "centred small", y: -3 }, shorten(op.buffer, 10)),
      svg("text", { class: "centred tiny muted", y: op.buffer ? 9 : 0 }, originText(op)),
      registerText(writes),
    ],
    ops.some((n) => stallsOf(kernel, n)) && stallMark(TILE.size / 2 - 3, 3 - TILE.size / 2));
  if (isAll) tile.style.setProperty("--share", `${10 + (40 * ops.length) / kernel.ii}%`);
  return tile;
}

function valueName(kernel, n) {
  return n < 0 ? "no op" : `${opName(kernel.ops[n])} of cycle ${kernel.ops[n].time}`;
}

/** The links in use in this slot and, dashed, those that a selected value takes in others. */
function hopShapes(geometry, kernel) {
  const byLink = (hops) => [...groupBy(hops, (hop) => hop.slice(2).join()).values()];
  const isChosen = ([, op]) => view.ops.has(op);
  const now = byLink(kernel.hops.filter(([slot]) => isNow(slot))).map((uses) => {
    const values = unique(uses.map(([, op]) => op)).filter((op) => op >= 0);
    const carried = uses.map(([slot, op]) => `in slot ${slot}, ${valueName(kernel, op)}`);
    return geometry.link(uses[0].slice(2),
      { class: classes("hop", uses.some(isChosen) && "chosen"), onclick: () => selectOps(values) },
      tip(`This link carries, ${carried.join("; ")}`));
  });
  const later = byLink(kernel.hops.filter((hop) => isChosen(hop) && !isNow(hop[0])))
    .map(([hop]) => geometry.link(hop.slice(2), { class: "hop chosen later" }));
  return [now, later];
}

/** Dashed frames around the tiles of the `ops` that start in other slots, with those slots. */
function elsewhereShapes(geometry, kernel, ops, kind) {
  const others = [...ops].filter((n) => !isNow(slotOf(kernel, n)));
  const y = (kind === "picked" ? -1 : 1) * (TILE.size / 2 + 7);
  return [...groupBy(others, (n) => kernel.ops[n].tile.join()).values()].map((own) => {
    const slots = own.map((n) => slotOf(kernel, n)).sort((a, b) => a - b);
    return geometry.tile(kernel.ops[own[0]].tile, { class: `elsewhere ${kind}` },
      svg("text", { class: "tiny strong", x: 14, y }, shorten(`slot ${slots.join(",")}`, 11)));
  });
}

function slotShapes(geometry, kernel, tiles) {
  const users = consumers();
  const starting = range(kernel.ops.length).filter((n) => isNow(slotOf(kernel, n)));
  const ops = groupBy(starting, (n) => kernel.ops[n].tile.join());
  const writing = kernel.holds.filter(([slot]) => slot === view.slot);
  const writes = groupBy(writing, (write) => write.slice(2, 4).join());
  return [
    tiles.map((tile) => {
      const key = tile.slice(0, 2).join();
      const doing = { ops: ops.get(key) ?? [], writes: writes.get(key) ?? [], users };
      return tileShape(geometry, kernel, tile, doing);
    }),
    hopShapes(geometry, kernel),
    elsewhereShapes(geometry, kernel, view.ops, "picked"),
    elsewhereShapes(geometry, kernel, users, "user"),
  ];
}

/** A button for each slot. While one has the focus, ← and → step through them. */
function slotControls(kernel) {
  const stalled = stalledOps(kernel).map((n) => slotOf(kernel, n));
  const buttons = [...range(kernel.ii), null].map((slot) =>
    button(slot ?? "All", () => update({ slot }),
      { "data-slot": slot ?? "all", class: stalled.includes(slot) ? "stalled" : null }));
  const pressed = () => buttons[view.slot ?? kernel.ii];
  const status = html("span", { id: "slot", class: "note", "aria-live": "polite" });
  const onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    stepSlot(step);
    pressed().focus();
  };
  const node = html("div", { class: "controls", onkeydown },
    html("span", { class: "group" },
      button("‹", () => stepSlot(-1), { "aria-label": "Previous slot" }),
      button("›", () => stepSlot(1), { "aria-label": "Next slot" })),
    html("span", { class: "group" }, buttons), status);

  function refresh() {
    for (const each of buttons) {
      const isStop = each === pressed() || each === buttons.at(-1);
      fill(each, { "aria-pressed": each === pressed(), tabindex: isStop ? 0 : -1 }, []);
    }
    const ops = kernel.ops.filter((op) => op.time % kernel.ii === view.slot).length;
    const links = kernel.hops.filter(([slot]) => slot === view.slot).length;
    status.textContent = view.slot === null
      ? `All slots: each tile's ops, out of ${kernel.ii}`
      : `Slot ${view.slot} of II ${kernel.ii}: ${count(ops, "op")}, ${count(links, "link")}`;
  }

  return { node, refresh };
}

function toggleWholeArray() {
  update({ wholeArray: !view.wholeArray, kernel: view.kernel });
  document.getElementById("whole").focus();
}

function arrayCard(kernel) {
  const fabric = DATA.fabrics[kernel.array];
  const part = arrayPart(fabric, kernel, view.wholeArray);
  const geometry = arrayGeometry(part);
  const isDrawn = (x, y) => part.xs.includes(x) && part.ys.includes(y);
  const tiles = fabric.tiles.filter(([x, y]) => isDrawn(x, y));
  const axisLabel = (text, x, y) => svg("text", { class: "muted centred", x, y }, text);
  const live = svg("g");
  const drawing = svg("svg", { role: "group", "aria-label": "Tiles" },
    part.xs.map((x) => axisLabel(x, geometry.centre(x, 0)[0], 9)),
    part.ys.map((y) => axisLabel(y, 9, geometry.centre(0, y)[1])),
    fabric.links.filter(([a, b, c, d]) => isDrawn(a, b) && isDrawn(c, d))
      .map((ends) => geometry.link(ends, { class: "wire" })),
    live);
  const extent = (along) => 2 * TILE.margin + TILE.size + (along.length - 1) * TILE.pitch;
  const { pane, controls } = zoomable(drawing, extent(part.xs), extent(part.ys), { most: 1.25 });
  const [keepFocus, slots] = [navigable(pane), slotControls(kernel)];
  const whole = fabric.tiles.length > MOST_TILES && button(
    `Whole ${fabric.columns}×${fabric.rows}`, toggleWholeArray,
    { id: "whole", "aria-pressed": view.wholeArray });
  const hasStalls = stalledOps(kernel).length > 0;
  const node = card("array", DATA.lone ? "The array" : `Array ${kernel.array}`, [whole, controls],
    slots.node, pane,
    readout(drawing, "A slot is one cycle of the II, and $n a register that is written in it. "
      + "Dashes show the selection in other slots. "
      + "From a tile, the arrow keys move and Enter selects."),
    legend([
      ...FAMILIES, ["route", "Link in use"], ...SELECTION_MARKS,
      hasStalls && ["stall", "Stalls"],
    ]));

  function refresh(change) {
    keepFocus(() => refill(live, slotShapes(geometry, kernel, tiles)));
    slots.refresh();
    const chosen = change.ops && live.querySelector(".op.chosen");
    if (chosen) reveal(pane, chosen);
  }

  return { node, refresh };
}
