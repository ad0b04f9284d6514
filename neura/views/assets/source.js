// The program's text, linked to the ops that it became, and the details of the selection.

const opsAt = (kernel, at) =>
  range(kernel?.ops.length ?? 0).filter((n) => place(kernel.ops[n].at) === place(at));

/** Selects the line's ops, in another kernel if this one has none. */
function selectLine(line) {
  const kernel = [view.kernel, ...DATA.kernels].find((each) => opsAt(each, line).length);
  if (kernel !== view.kernel) selectKernel(kernel);
  const ops = opsAt(kernel, line);
  const slots = ops.map((n) => kernel.ops[n].time % kernel.ii);
  const stay = view.slot === null || slots.includes(view.slot);
  update({ line, ops: new Set(ops), slot: stay ? view.slot : slots[0] });
}

function sourceCard(sources) {
  const used = new Set(DATA.kernels.flatMap((kernel) => kernel.ops.map((op) => place(op.at))));
  const rows = new Map();
  const pane = html("div", { class: "pane" }, sources.map(({ file, lines }) => html("div", { class: "file" },
    sources.length > 1 && html("h3", {}, file),
    lines.map(([line, text]) => {
      const at = { file, line };
      const linked = used.has(place(at)) && { type: "button", onclick: () => selectLine(at) };
      const row = html(linked ? "button" : "div", { class: "line", "data-line": line, ...linked },
        html("span", { class: "number" }, line), html("b"), html("code", {}, text));
      rows.set(place(at), row);
      return row;
    }))));
  watchers.push((change) => {
    const ops = view.kernel?.ops ?? [];
    if ("kernel" in change) {
      const byLine = groupBy(ops, (op) => place(op.at));
      for (const [at, row] of rows) row.children[1].textContent = byLine.get(at)?.length ?? "";
    }
    const chosen = new Set([view.line, ...[...view.ops].map((n) => ops[n].at)].map(place));
    for (const [at, row] of rows) row.classList.toggle("chosen", chosen.has(at));
    const wanted = rows.get(place(change.line ?? change.kernel?.at));
    if (wanted) reveal(pane, wanted);
  });
  return card("source", "Source", sources.length === 1 && sources[0].file, pane,
    used.size > 0 && note("A badge counts this kernel's ops from the line. Click it to find them."));
}

function opDetails(kernel, n) {
  const op = kernel.ops[n];
  const linked = (near, far) => kernel.edges.filter((edge) => edge[near] === n)
    .map((edge) => opChip(kernel, edge[far], edge[2] ? ` (+${edge[2]})` : ""));
  const rows = [
    ["Op", `${op.name} ${op.type}${op.guarded ? ", guarded" : ""}`],
    ["Place", `tile (${op.tile.join(", ")}), cycle ${op.time}, slot ${op.time % kernel.ii}`],
    ["Source", place(op.at)],
    ["Reads", op.reads.join(", ")],
    ["Writes", op.writes.join(", ")],
    ["After", linked(1, 0)],
    ["Before", linked(0, 1)],
  ];
  return html("dl", {}, rows.filter(([, value]) => value.length)
    .map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

function opChip(kernel, n, suffix = "") {
  const op = kernel.ops[n];
  return button(`${op.name} t=${op.time}${suffix}`, () => selectOp(n),
    { class: `chip ${op.family}`, title: describe(op) });
}

function selectionCard() {
  const body = html("div", { class: "pane" });
  const clear = button("Clear", clearSelection);
  watchers.push((change) => {
    if (!change.ops) return;
    const ops = [...view.ops];
    clear.disabled = !ops.length;
    refill(body,
      !ops.length && note("Click an op, a link or a line of the source."),
      ops.length === 1 && opDetails(view.kernel, ops[0]),
      ops.length > 1 && [
        html("p", {}, count(ops.length, "op"), view.line && ` from ${place(view.line)}`),
        ops.map((n) => opChip(view.kernel, n)),
      ]);
  });
  return card("selection", "Selection", clear, body);
}
