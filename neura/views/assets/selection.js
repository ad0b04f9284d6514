// The details of the selected ops or lines.

/** A click replaces the chip itself, so the keyboard goes to the pane that held it. */
function selectingChip(kernel, n, suffix) {
  const select = () => {
    selectOp(n);
    document.querySelector("#selection .pane").focus({ preventScroll: true });
  };
  return opChip(kernel, n, select, suffix);
}

/** The ops at the other end of op n's edges of one kind: those that come in, or that go out. */
function neighbourChips(kernel, n, kind, isIncoming) {
  return kernel.edges
    .filter((edge) => edge[3] === kind && edge[isIncoming ? 1 : 0] === n)
    .map(([source, target, distance]) => {
      const other = isIncoming ? source : target;
      const way = isIncoming ? "earlier" : "later";
      const when = distance ? `, ${count(distance, "iteration")} ${way}` : "";
      return selectingChip(kernel, other, when);
    });
}

function routeText(kernel, n) {
  const links = kernel.hops.filter(([, op]) => op === n).length;
  const registers = kernel.holds.filter(([, op]) => op === n)
    .map(([, , x, y, register]) => `$${register} of tile (${x}, ${y})`);
  return listed([...(links ? [count(links, "link")] : []), ...unique(registers)]);
}

function opDetails(kernel, n) {
  const [op, stall] = [kernel.ops[n], kernel.stalls.find((each) => each.op === n)];
  return terms([
    ["Op", `${opName(op)} (${op.type})${op.guarded ? ", guarded" : ""}`],
    ["Place", `tile (${op.tile.join(", ")}), cycle ${op.time}, slot ${slotOf(kernel, n)}`],
    ["Source", place(op.at)],
    ["Stalls", stall && `${count(stall.cycles, "cycle")}, at ${banksText(stall.banks)}`],
    ["Reads", op.reads.join(", ")],
    ["Writes", op.writes.join(", ")],
    ["Route", routeText(kernel, n)],
    ["Takes from", neighbourChips(kernel, n, "data", true)],
    ["Feeds", neighbourChips(kernel, n, "data", false)],
    ["Must follow", neighbourChips(kernel, n, "order", true)],
    ["Must precede", neighbourChips(kernel, n, "order", false)],
  ]);
}

function hostDetails(work) {
  const cycles = work.cycles === null ? "" : `, ${count(work.cycles, "cycle")}`;
  return [html("p", {}, html("b", {}, `On the host${cycles}. `), workName(work)), reasonsOf(work)];
}

function selectionCard() {
  const body = html("div", { class: "pane", tabindex: -1 });
  const clear = button("Clear", clearSelection);
  watchers.push((change) => {
    if (!change.ops) return;
    const [ops, lines] = [[...view.ops], view.lines];
    const works = unique(lines.flatMap(({ file, last }) => hostWorkAt({ file, line: last })));
    clear.disabled = !ops.length && !lines.length;
    refill(body,
      clear.disabled && note("Click an op, a link or a line of the source. Esc clears."),
      ops.length === 1 && opDetails(view.kernel, ops[0]),
      ops.length !== 1 && lines.length > 0 && html("p", {}, `From ${linesText(lines)}`),
      ops.length > 1 && ops.map((n) => selectingChip(view.kernel, n)),
      works.map(hostDetails));
  });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && clearSelection());
  return card("selection", "Selection", clear, body);
}
