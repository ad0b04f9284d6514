// The array in one slot of the II, or in all of them at once.

const TILE = { size: 62, pitch: 92, margin: 30 };
const MOST_TILES = 36;

function stepSlot(by) {
  const ii = view.kernel.ii;
  update({ slot: view.slot === null ? (by > 0 ? 0 : ii - 1) : (view.slot + by + ii) % ii });
}

/** The tiles to draw. Of a large array, only the box that the kernel uses, unless `whole`. */
function arrayBox(array, kernel, whole) {
  if (whole || array.tiles.length <= MOST_TILES || !kernel.ops.length) {
    return { xs: range(array.columns), ys: range(array.rows) };
  }
  const used = [...kernel.ops.map((op) => op.tile), ...kernel.hops.map((hop) => hop.slice(4))];
  const [xs, ys] = [0, 1].map((axis) => {
    const own = used.map((tile) => tile[axis]);
    return range(largest(own) + 1).slice(Math.min(...own));
  });
  return { xs, ys };
}

function arrayGeometry({ xs, ys }) {
  const middle = TILE.margin + TILE.size / 2;
  const centre = (x, y) =>
    [middle + (x - xs[0]) * TILE.pitch, middle + (ys.at(-1) - y) * TILE.pitch];

  /** A link keeps to its right, so that the two ways between tiles lie side by side. */
  function link(ends, attributes, ...children) {
    const [[x1, y1], [x2, y2]] = [centre(ends[0], ends[1]), centre(ends[2], ends[3])];
    const steps = Math.max(Math.abs(x2 - x1), Math.abs(y2 - y1));
    const [u, v] = [(x2 - x1) / steps, (y2 - y1) / steps];
    const [edge, side] = [TILE.size / 2 + 1, u && v ? 4 : 8];
    const [ax, ay] = [x1 + u * edge - v * side, y1 + v * edge + u * side];
    const [bx, by] = [x2 - u * edge - v * side, y2 - v * edge + u * side];
    // A link to a tile that is no neighbour bows out between the tiles that it passes.
    const bow = steps > TILE.pitch ? TILE.pitch * 0.75 : 0;
    const [mx, my] = [(ax + bx) / 2 - v * bow, (ay + by) / 2 + u * bow];
    const d = `M${ax} ${ay}Q${mx} ${my} ${bx - 4 * u} ${by - 4 * v}`;
    return svg("g", attributes, children, svg("path", { d }), arrowHead(bx, by, bx - mx, by - my, 8));
  }

  function tile([x, y], attributes, ...children) {
    const corner = { x: -TILE.size / 2, y: -TILE.size / 2 };
    return svg("g", { transform: `translate(${centre(x, y).join(" ")})`, ...attributes },
      svg("rect", { ...corner, width: TILE.size, height: TILE.size, rx: 9 }), children);
  }

  return { centre, link, tile };
}

function opTile(geometry, op, n) {
  const chosen = view.ops.has(n);
  const name = shorten(op.name, 9);
  return geometry.tile(op.tile,
    { class: `op ${op.family}${chosen ? " chosen" : ""}`, "data-op": n, onclick: () => selectOp(n) },
    tip(describe(op)),
    svg("text", { class: `centred strong${name.length > 7 ? " small" : ""}`, y: -8 }, name),
    svg("text", { class: "centred small", y: 7 }, op.at ? `line ${op.at.line}` : op.type));
}

function loadTile(geometry, kernel, ops) {
  const select = () => update({ ops: new Set(ops), line: null });
  const chosen = ops.some((n) => view.ops.has(n));
  const tile = geometry.tile(kernel.ops[ops[0]].tile,
    { class: `op load${chosen ? " chosen" : ""}`, onclick: select },
    tip(ops.map((n) => `cycle ${kernel.ops[n].time}: ${kernel.ops[n].name}`).join("\n")),
    svg("text", { class: "centred strong" }, `${ops.length} / ${kernel.ii}`));
  tile.style.setProperty("--share", `${10 + (40 * ops.length) / kernel.ii}%`);
  return tile;
}

/** What the slot adds to the bare array. A selected op's route shows in other slots too. */
function slotShapes(geometry, kernel) {
  const now = (slot) => view.slot === null || slot === view.slot;
  const all = range(kernel.ops.length);
  const hops = kernel.hops.filter(([slot, op]) => now(slot) || view.ops.has(op));
  const links = [...groupBy(hops, (hop) => hop.slice(2).join()).values()].map((uses) => {
    const own = uses.filter(([, op]) => view.ops.has(op));
    const kind = !own.length ? "" : own.some(([slot]) => now(slot)) ? " chosen" : " chosen later";
    const [, op, ...ends] = own[0] ?? uses[0];
    const carried = uses.map(([slot, n]) => `slot ${slot}: ${kernel.ops[n]?.name ?? "nothing"}`);
    return geometry.link(ends, { class: `hop${kind}`, onclick: () => op >= 0 && selectOp(op) },
      tip(carried.join("\n")));
  });
  if (view.slot === null) {
    const byTile = groupBy(all, (n) => kernel.ops[n].tile.join());
    return [links, [...byTile.values()].map((ops) => loadTile(geometry, kernel, ops))];
  }
  const starts = (n) => now(kernel.ops[n].time % kernel.ii);
  const holds = groupBy(kernel.holds.filter(([slot]) => now(slot)), (x) => x.slice(2, 4).join());
  return [
    links,
    all.filter(starts).map((n) => opTile(geometry, kernel.ops[n], n)),
    [...view.ops].filter((n) => !starts(n)).map((n) =>
      geometry.tile(kernel.ops[n].tile, { class: "elsewhere" })),
    [...holds.values()].map((writes) => {
      const [x, y] = geometry.centre(writes[0][2], writes[0][3]);
      const chosen = writes.some(([, op]) => view.ops.has(op));
      return svg("text", { class: `hold centred small${chosen ? " chosen" : ""}`, x, y: y + 21 },
        shorten(writes.map((write) => `$${write[4]}`).join(" "), 10));
    }),
  ];
}

function arrayCard(kernel) {
  const array = DATA.arrays[kernel.array];
  const box = arrayBox(array, kernel, view.wholeArray);
  const geometry = arrayGeometry(box);
  const inBox = (x, y) => box.xs.includes(x) && box.ys.includes(y);
  const live = svg("g");
  const drawing = svg("svg", {},
    box.xs.map((x) =>
      svg("text", { class: "muted centred", x: geometry.centre(x, 0)[0], y: 12 }, x)),
    box.ys.map((y) =>
      svg("text", { class: "muted centred", x: 12, y: geometry.centre(0, y)[1] }, y)),
    array.links.filter(([a, b, c, d]) => inBox(a, b) && inBox(c, d))
      .map((ends) => geometry.link(ends, { class: "wire" })),
    array.tiles.filter((at) => inBox(...at)).map((at) => geometry.tile(at, { class: "tile" })),
    live);
  const extent = (tiles) => 2 * TILE.margin + TILE.size + (tiles - 1) * TILE.pitch;
  const { pane, controls } = zoomable(
    drawing, extent(box.xs.length), extent(box.ys.length), { least: 0.3, most: 1.2 });
  pane.classList.add("whole");
  const slots = [...range(kernel.ii), null].map((slot) =>
    button(slot ?? "All", () => update({ slot }), { "data-slot": slot ?? "all" }));
  const status = html("span", { id: "slot", class: "note", "aria-live": "polite" });
  const crop = array.tiles.length > MOST_TILES && button(
    `Whole ${array.columns}×${array.rows}`, () => update({ wholeArray: !view.wholeArray, kernel }),
    { "aria-pressed": view.wholeArray });
  const node = card("array", DATA.lone ? "The array" : `Array ${kernel.array}`, [crop, controls],
    html("div", { class: "controls" },
      html("span", { class: "group" },
        button("‹", () => stepSlot(-1), { "aria-label": "Previous slot" }),
        button("›", () => stepSlot(1), { "aria-label": "Next slot" })),
      html("span", { class: "group" }, slots), status),
    pane,
    legend([...FAMILIES, ["route", "Link in use"], ["picked", "Selected, and its route"]]),
    note("Step with ← and →. $n is a register written in this slot. Dashes show the selection in ",
      "other slots."));

  function refresh(change) {
    refill(live, slotShapes(geometry, kernel));
    slots.forEach((each, n) => each.setAttribute("aria-pressed", n === (view.slot ?? kernel.ii)));
    const ops = kernel.ops.filter((op) => op.time % kernel.ii === view.slot).length;
    const links = kernel.hops.filter(([slot]) => slot === view.slot).length;
    status.textContent = view.slot === null
      ? `All slots: each tile's ops, out of ${kernel.ii}`
      : `Slot ${view.slot} of II ${kernel.ii}: ${count(ops, "op")}, ${count(links, "link")}`;
    const chosen = change.ops && live.querySelector(".op.chosen");
    if (chosen) reveal(pane, chosen);
  }

  return { node, refresh };
}
