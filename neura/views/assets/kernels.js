// The list of kernels, and why the chosen one has its II and its cycles.

const KERNEL_TERMS = [
  ["II", "The initiation interval: the cycles between the starts of two iterations in a row."],
  ["RecMII", "The recurrence-constrained minimum II: the least that the loop's dependences allow."],
  ["ResMII", "The resource-constrained minimum II: the least that the tiles' units allow."],
];
const SOURCE_TERM = [
  "Source iterations",
  "Those of the source's loop that one iteration of the kernel has room for, after unrolling.",
];
const PACE_TERM = [
  "Cycles for each",
  "The cycles of a loop's kernels in the run, divided by the iterations that the loop had.",
];
const BEST_PACE_TERM = ["Cycles for each, at best", "The II, divided by the source iterations."];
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

/** The cycles for each iteration of the source: at full speed, and as the run had them. */
const bestPace = ({ ii, pace }) => pace && ii / pace.copies;
const paceInRun = ({ name, pace }) =>
  pace?.run?.kernels.includes(name) && pace.run.cycles / pace.run.iterations;

function kernelsCard(kernels) {
  const isTimed = kernels.every((kernel) => kernel.use);
  const hasSource = kernels.some((kernel) => kernel.pace);
  const [paceTerm, paceOf] =
    kernels.some(paceInRun) ? [PACE_TERM, paceInRun] : [BEST_PACE_TERM, bestPace];
  const list = table(kernels, [
    ["Kernel", (kernel) => kernelLink(kernel, selectKernel), "left"],
    ["Source", (kernel) => linesLink(kernel.lines), "left"],
    !DATA.lone && ["Array", (kernel) => kernel.array],
    ["Ops", (kernel) => kernel.ops.length],
    ["II", (kernel) => kernel.ii],
    ["RecMII", (kernel) => kernel.recMii],
    ["ResMII", (kernel) => kernel.resMii],
    ["II set by", limitOf, "left"],
    hasSource && ["Source iterations", ({ pace }) => pace?.copies ?? "–"],
    hasSource && [paceTerm[0], (kernel) => (paceOf(kernel) ? decimal(paceOf(kernel)) : "–")],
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
  const meanings =
    [...KERNEL_TERMS, hasSource && SOURCE_TERM, hasSource && paceTerm, isTimed && BOUND_TERM];
  return card("kernels", "Kernels", kernels.length > 1 && "Click one to see it below", list,
    terms(meanings.filter(Boolean), { class: "note glossary" }));
}

function paceText(kernel) {
  const { loop, copies, run } = kernel.pace;
  const cycles = (value) => html("b", {}, `${decimal(value)} ${value === 1 ? "cycle" : "cycles"}`);
  return html("p", { id: "pace" },
    `An iteration has room for ${count(copies, "iteration")} of the loop at ${lineText(loop)}, `,
    "so each takes at best ", cycles(bestPace(kernel)), ".",
    paceInRun(kernel) && [
      ` In the run, ${listed(run.kernels)} did ${number(run.iterations)} of them in `,
      `${count(run.cycles, "cycle")}: `, cycles(paceInRun(kernel)), " each.",
    ]);
}

function whyCard(kernel) {
  const { ii, use } = kernel;
  const bound = (label, value) =>
    [label, value === ii && ii > 1 ? "bad" : "host", value, ii, value];
  const share = (label, kind, cycles) => [label, kind, cycles, use.cycles, number(cycles)];
  const inFlight = Math.ceil(kernel.length / ii);
  const proof = kernel.optimal ? "No lower II exists for these ops" : "Not proved to be the least";
  return card("why", `Why ${kernel.name} has II ${ii}`,
    html("span", { class: classes("badge", kernel.optimal && "good") }, proof),
    html("p", { class: "lead" }, sentence(kernel.limit)),
    ii > 1 && kernel.advice && html("p", {}, html("b", {}, "To lower it: "), `${kernel.advice}.`),
    kernel.pace && paceText(kernel),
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
    note(`One iteration takes ${count(kernel.length, "cycle")}, so `,
      inFlight > 1 ? `up to ${number(inFlight)} are in flight.` : "none overlaps the next."));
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
