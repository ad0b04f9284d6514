// The list of kernels, and why the chosen one has its II and its cycles.

const KERNEL_TERMS = [
  ["II", "The initiation interval: the cycles between the starts of two iterations in a row."],
  ["RecMII", "The recurrence-constrained minimum II: the least that the loop's dependences allow."],
  ["ResMII", "The resource-constrained minimum II: the least that the tiles' units allow."],
];
const SOURCE_TERM = [
  "Source iterations",
  "Those of the source's loop that one iteration of the kernel holds, after unrolling.",
];
const BOUND_TERM = [
  "Bound", "The cycles if every tile started one of the kernel's ops in every cycle.",
];

const kernelLink = (kernel, open) =>
  button(kernel.name, () => open(kernel), { class: "link strong" });

function limitOf(kernel) {
  if (kernel.ii === 1) return "–";
  if (kernel.ii > Math.max(kernel.recMii, kernel.resMii)) return "routing";
  return kernel.recMii >= kernel.resMii ? "a recurrence" : "resources";
}

function busiestKernel(kernels) {
  const cycles = kernels.map((kernel) => kernel.use?.cycles ?? 0);
  return kernels[cycles.indexOf(largest(cycles))];
}

function kernelsCard(kernels) {
  const isTimed = kernels.every((kernel) => kernel.use);
  const hasSource = kernels.some((kernel) => kernel.sourceIterations);
  const perIteration = ({ ii, sourceIterations }) =>
    (sourceIterations ? decimal(ii / sourceIterations) : "–");
  const list = table(kernels, [
    ["Kernel", (kernel) => kernelLink(kernel, selectKernel), "left"],
    ["Source", (kernel) => linesLink(kernel.lines), "left"],
    !DATA.lone && ["Array", (kernel) => kernel.array],
    ["Ops", (kernel) => kernel.ops.length],
    ["II", (kernel) => kernel.ii],
    ["RecMII", (kernel) => kernel.recMii],
    ["ResMII", (kernel) => kernel.resMii],
    ["II set by", limitOf, "left"],
    hasSource && ["Source iterations", (kernel) => kernel.sourceIterations ?? "–"],
    hasSource && ["Cycles for each", perIteration],
    isTimed && ["Launches", ({ use }) => use.launches],
    isTimed && ["Cycles", ({ use }) => use.cycles],
    isTimed && ["Bound", ({ use }) => use.bound],
    isTimed && ["Limited by", ({ use }) => (use.launches ? use.limitedBy : "–"), "left"],
  ]);
  const rows = [...list.querySelectorAll("tbody tr")];
  rows.forEach((row, n) =>
    row.addEventListener("click", () => selectKernel(kernels[n]), { capture: true }));
  watchers.push((change) => {
    rows.forEach((row, n) => row.classList.toggle("chosen", kernels[n] === view.kernel));
    if (change.kernel) reveal(list, rows[kernels.indexOf(change.kernel)]);
  });
  const meanings = [...KERNEL_TERMS, hasSource && SOURCE_TERM, isTimed && BOUND_TERM];
  return card("kernels", "Kernels", kernels.length > 1 && "Click one to see it below", list,
    terms(meanings.filter(Boolean), { class: "note glossary" }));
}

/** The cycles of one iteration of the source: in the steady state, and over the whole run. */
function paceText({ ii, sourceIterations, use }) {
  const done = (use?.iterations ?? 0) * sourceIterations;
  const pace = `${decimal(ii / sourceIterations)} ${ii === sourceIterations ? "cycle" : "cycles"}`;
  return html("p", { id: "pace" },
    `An iteration holds ${count(sourceIterations, "iteration")} of the source, so each takes `,
    html("b", {}, pace),
    done > 0 && `, or ${decimal(use.cycles / done)} with all of the kernel's cycles in this run`,
    ".");
}

function whyCard(kernel) {
  const { ii, use } = kernel;
  const bound = (label, value) =>
    [label, value === ii && ii > 1 ? "bad" : "host", value, ii, value];
  const share = (label, kind, cycles) => [label, kind, cycles, use.cycles, number(cycles)];
  const proof = kernel.optimal ? "No lower II exists for these ops" : "Not proved to be the least";
  return card("why", `Why ${kernel.name} has II ${ii}`,
    html("span", { class: classes("badge", kernel.optimal && "good") }, proof),
    html("p", { class: "lead" }, sentence(kernel.limit)),
    ii > 1 && kernel.advice && html("p", {}, html("b", {}, "To lower it: "), `${kernel.advice}.`),
    kernel.sourceIterations && paceText(kernel),
    html("div", { class: "pair" },
      meters("Cycles between iterations", [
        bound("RecMII", kernel.recMii), bound("ResMII", kernel.resMii),
        ["II", "kernel", ii, ii, ii],
      ]),
      meters("Slots taken in one II", kernel.pressure.map(([name, taken, slots]) =>
        [name, "kernel", taken, slots, `${number(taken)} of ${number(slots)}`])),
      use?.launches > 0 && meters(`Its ${count(use.cycles, "cycle")} in the run`, [
        share("the bound", "kernel", use.bound),
        ...use.gap.map(([cause, cycles]) => share(cause, "host", cycles)),
      ])),
    note(`One iteration takes ${count(kernel.length, "cycle")}, so up to `,
      `${number(Math.ceil(kernel.length / ii))} are in flight.`));
}

/** The cards of the chosen kernel, with `side` kept in sight beside its pictures. */
function kernelDetail(side) {
  const [why, pictures] = [html("div"), html("div", { class: "pictures" })];
  let cards = [];
  watchers.push((change) => {
    if (change.kernel) {
      cards = [arrayCard(view.kernel), graphCard(view.kernel)];
      refill(why, whyCard(view.kernel));
      refill(pictures, cards.map((each) => each.node));
    }
    for (const each of cards) each.refresh(change);
  });
  return [why, html("div", { id: "detail" }, pictures, html("aside", {}, side))];
}
