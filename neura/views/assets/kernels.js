// The list of kernels, and why the chosen one has its II.

function limitOf(kernel) {
  if (kernel.ii === 1) return "–";
  if (kernel.ii > Math.max(kernel.recMii, kernel.resMii)) return "routing";
  return kernel.recMii >= kernel.resMii ? "a recurrence" : "resources";
}

function busiestKernel(kernels) {
  const cycles = kernels.map((kernel) => kernel.use?.cycles ?? 0);
  return kernels[cycles.indexOf(largest(cycles))];
}

function kernelsCard(kernels, run) {
  const timed = kernels.every((kernel) => kernel.use);
  const timing = ({ launches, cycles, bound, limitedBy }) =>
    [launches, cycles, bound, limitedBy, bar([["kernel", cycles]], run.cycles.total)];
  const rows = kernels.map((kernel) => [
    button(kernel.name, null, { class: "plain" }), place(kernel.at), limitOf(kernel),
    ...(DATA.lone ? [] : [kernel.array]),
    kernel.ops.length, kernel.ii, kernel.recMii, kernel.resMii,
    ...(timed ? timing(kernel.use) : []),
  ]);
  const heads = [
    "Kernel", "Loop", "II set by", ...(DATA.lone ? [] : ["Array"]), "Ops", "II", "RecMII", "ResMII",
    ...(timed ? ["Launches", "Cycles", "Bound", "Limited by", "Of the run"] : []),
  ];
  const list = table(heads, rows, [0, 1, 2, ...(timed ? [heads.length - 2, heads.length - 1] : [])]);
  const lines = [...list.querySelectorAll("tbody tr")];
  lines.forEach((line, n) => line.addEventListener("click", () => selectKernel(kernels[n])));
  watchers.push((change) => {
    lines.forEach((line, n) => line.classList.toggle("chosen", kernels[n] === view.kernel));
    if (change.kernel) reveal(list, lines[kernels.indexOf(change.kernel)]);
  });
  return card("kernels", "Kernels", kernels.length > 1 && "Click one to see it below", list);
}

function meters(title, rows) {
  return html("div", {}, html("h3", {}, title), html("div", { class: "meters" },
    rows.map(([label, kind, value, whole, text]) =>
      [html("span", {}, label), bar([[kind, value]], whole), html("b", {}, text)])));
}

function whyCard(kernel) {
  const bound = (label, value) =>
    [label, value === kernel.ii && value > 1 ? "stall" : "host", value, kernel.ii, value];
  const proof = kernel.optimal ? "No lower II exists for these ops" : "Not proved to be the least";
  return card("why", `Why ${kernel.name} has II ${kernel.ii}`,
    html("span", { class: `badge${kernel.optimal ? " good" : ""}` }, proof),
    html("p", { class: "lead" }, sentence(kernel.limit)),
    kernel.ii > 1 && kernel.advice && html("p", {}, html("b", {}, "To lower it: "), `${kernel.advice}.`),
    html("div", { class: "pair" },
      meters("Cycles between iterations", [
        bound("Recurrences need", kernel.recMii),
        bound("Resources need", kernel.resMii),
        ["The mapping takes", "kernel", kernel.ii, kernel.ii, kernel.ii],
      ]),
      meters("Slots taken in one II", kernel.pressure.map(([name, taken, slots]) =>
        [name, "kernel", taken, slots, `${number(taken)} of ${number(slots)}`]))),
    note(`One iteration takes ${count(kernel.length, "cycle")}, so up to `,
      `${number(Math.ceil(kernel.length / kernel.ii))} are in flight.`));
}

/** The cards of the chosen kernel, with `side` kept in sight beside its pictures. */
function kernelDetail(side) {
  const [why, pictures] = [html("div"), html("div")];
  let cards = [];
  watchers.push((change) => {
    if (change.kernel) {
      cards = [arrayCard(view.kernel), graphCard(view.kernel)];
      refill(why, whyCard(view.kernel));
      refill(pictures, cards.map((each) => each.node));
    }
    for (const each of cards) each.refresh(change);
  });
  document.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (event.key === "Escape") clearSelection();
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) {
      event.preventDefault();
      stepSlot(step);
    }
  });
  return [why, html("div", { class: "detail" }, pictures, html("aside", {}, side))];
}
