// The details of the selected ops or lines.

/** The ops at the other end of op n's edges of one kind: those that come in, or that go out. */
function neighbourChips(kernel, n, kind, isIncoming) {
  return kernel.edges
    .filter((edge) => edge[3] === kind && edge[isIncoming ? 1 : 0] === n)
    .map(([source, target, distance]) => {
      const other = isIncoming ? source : target;
      const way = isIncoming ? "earlier" : "later";
      const when = distance ? `, ${count(distance, "iteration")} ${way}` : "";
      const follow = () => {
        selectOp(other);
        document.querySelector("#selection .pane").focus({ preventScroll: true });
      };
      return opChip(kernel, other, follow, when);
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
      ops.length !== 1 && lines.length > 0 && html("p", {}, capital(linesText(lines))),
      ops.length > 1 && ops.map((n) => opChip(view.kernel, n, () => selectOp(n))),
      works.map(hostDetails));
  });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && clearSelection());
  return card("selection", "Selection", clear, body);
}
