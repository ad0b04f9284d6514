// What the reader is looking at, and the ways to change that.

/**
 * A `slot` of null shows all slots. `ops` are the selected ones of the kernel, by their numbers,
 * and `lines` the selected runs of source lines, each from its `line` to its `last`.
 */
const view = { kernel: undefined, slot: 0, ops: new Set(), lines: [], wholeArray: false };
const watchers = [];

function update(change) {
  Object.assign(view, change);
  for (const watcher of watchers) watcher(change);
}

const kernelNamed = (name) => DATA.kernels.find((kernel) => kernel.name === name);
const slotOf = (kernel, n) => kernel.ops[n].time % kernel.ii;
const clearSelection = () => update({ ops: new Set(), lines: [] });
const selectKernel = (kernel) => update({ kernel, slot: 0, ops: new Set(), lines: [] });
const selectOps = (ops, slot = view.slot) => update({ ops: new Set(ops), lines: [], slot });
const selectOp = (n) => selectOps([n], slotOf(view.kernel, n));

/** Scrolls to a card, and takes the keyboard along. */
function visit(id) {
  const target = document.getElementById(id);
  target?.setAttribute("tabindex", -1);
  target?.focus({ preventScroll: true });
  target?.scrollIntoView();
}

function visitKernel(kernel) {
  selectKernel(kernel);
  visit("why");
}

function visitOp(kernel, n) {
  if (kernel !== view.kernel) selectKernel(kernel);
  selectOp(n);
  visit("array");
}

function visitLines(lines) {
  update({ ops: new Set(), lines });
  visit("source");
}

/** The ops that take the value of a selected one, and are not selected themselves. */
function consumers() {
  const uses = view.kernel.edges.filter(([source, target, , kind]) =>
    kind === "data" && view.ops.has(source) && !view.ops.has(target));
  return new Set(uses.map(([, target]) => target));
}

// The source's places in words.

const place = (at) => (at ? `${at.file}${at.line ? `:${at.line}` : ""}` : "");
const isShown = (run) => DATA.sources.some((source) => source.file === run.file);
const isMain = (at) => at.file === DATA.sources[0]?.file;
const holds = (runs, { file, line }) =>
  runs.some((run) => run.file === file && run.line <= line && line <= run.last);

/** As in "lines 4–8, 12". A file is named unless it is the program's own. */
function linesText(runs) {
  return [...groupBy(runs, (run) => run.file)].map(([file, own]) => {
    const text = own.map(({ line, last }) => (line === last ? line : `${line}–${last}`))
      .join(", ");
    if (!own[0].line) return file;
    if (!isMain(own[0])) return `${file}:${text}`;
    return `${own.length === 1 && own[0].line === own[0].last ? "line" : "lines"} ${text}`;
  }).join("; ");
}

const lineText = (at) => linesText([{ ...at, last: at.line }]);

function linesLink(runs) {
  const [text, title] = [shorten(linesText(runs), 32), linesText(runs)];
  if (!runs.some(isShown)) return html("span", { title }, text);
  return button(text, () => visitLines(runs), { class: "link lines", title });
}

// Ops in words.

const FAMILIES = [
  ["memory", "Memory"], ["integer", "Integer"], ["float", "Float"], ["control", "Control"],
];
const SELECTION_MARKS = [
  ["picked", "Selected, and its value's route"], ["user", "Uses that value"],
];

const opName = (op) => (op.buffer ? `${op.name} ${op.buffer}` : op.name);
const stallsOf = (kernel, n) => kernel.stalls.find((stall) => stall.op === n)?.cycles ?? 0;

function describe(kernel, n) {
  const [op, stalls] = [kernel.ops[n], stallsOf(kernel, n)];
  return `${opName(op)} (${op.type}) on tile (${op.tile.join(", ")}) in cycle ${op.time}`
    + (op.at ? `, from ${place(op.at)}` : "")
    + (stalls ? `; it stalls the array for ${count(stalls, "cycle")}` : "");
}

function opChip(kernel, n, onclick, suffix = "") {
  const op = kernel.ops[n];
  return button(`${opName(op)}, cycle ${op.time}${suffix}`, onclick,
    { class: `chip ${op.family}`, title: describe(kernel, n) });
}
