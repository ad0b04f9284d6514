// The program's text, linked to the kernels, the ops and the host's loops that it became.

const opsAt = (kernel, at) =>
  range(kernel?.ops.length ?? 0).filter((n) => place(kernel.ops[n].at) === place(at));
const hostWorkAt = (at) => DATA.host.filter((work) => holds(work.lines, at));

/** Selects the line and its ops, in another kernel if this one has no part in it. */
function selectLine(at) {
  const kernels = [view.kernel, ...DATA.kernels].filter(Boolean);
  const kernel = kernels.find((each) => opsAt(each, at).length)
    ?? kernels.find((each) => holds(each.lines, at));
  if (kernel && kernel !== view.kernel) selectKernel(kernel);
  const ops = opsAt(kernel, at);
  const slots = ops.map((n) => slotOf(kernel, n));
  const stays = view.slot === null || !ops.length || slots.includes(view.slot);
  const lines = [{ ...at, last: at.line }];
  update({ lines, ops: new Set(ops), slot: stays ? view.slot : slots[0] });
}

function sourceRow(at, text) {
  const isOnHost = hostWorkAt(at).length > 0;
  const isLinked = isOnHost || DATA.kernels.some((kernel) => holds(kernel.lines, at));
  const node = html("div",
    { class: "line", "data-line": at.line, ...(isLinked && stop(place(at), () => selectLine(at))) },
    html("span", { class: "number" }, at.line), html("b"), html("code", {}, text));
  return { at, node, isOnHost };
}

function sourceCard(sources) {
  const files = sources.map(({ file, lines }) =>
    lines.map(([line, text]) => sourceRow({ file, line }, text)));
  const rows = files.flat();
  const pane = html("div", { class: "pane" }, html("div", { class: "files" },
    sources.map(({ file }, n) =>
      [n > 0 && html("h3", {}, file), files[n].map((row) => row.node)])));
  navigable(pane)();
  watchers.push((change) => {
    const [ops, loop] = [view.kernel?.ops ?? [], view.kernel?.lines ?? []];
    const byLine = groupBy(range(ops.length), (n) => place(ops[n].at));
    for (const { at, node, isOnHost } of rows) {
      const own = byLine.get(place(at)) ?? [];
      node.children[1].textContent = own.length || (isOnHost ? "host" : "");
      node.classList.toggle("on-host", !own.length && isOnHost);
      node.classList.toggle("in-kernel", holds(loop, at));
      node.classList.toggle("chosen", holds(view.lines, at) || own.some((n) => view.ops.has(n)));
    }
    const wanted = (change.ops && pane.querySelector(".chosen"))
      || (change.kernel && pane.querySelector(".in-kernel"));
    if (wanted) reveal(pane, wanted);
  });
  return card("source", "Source", sources[0].file, pane,
    DATA.kernels.length > 0 && note("The bar marks this kernel's loops, and a badge counts its ",
      "ops. Click a line to find them."));
}
