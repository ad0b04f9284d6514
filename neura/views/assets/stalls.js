// Where the arrays stall on their scratchpads' banks.

const MOST_BANKS_NAMED = 4;

function banksText(byBank) {
  const hit = range(byBank.length).filter((bank) => byBank[bank] > 0);
  if (hit.length <= MOST_BANKS_NAMED) return `${hit.length > 1 ? "banks" : "bank"} ${listed(hit)}`;
  return hit.length === byBank.length ? `all ${hit.length} banks` : `${hit.length} banks`;
}

/** A column for each bank, as high as its stalls. */
function bankChart(byBank) {
  return html("span", { class: "banks stall" }, byBank.map((cycles, bank) => {
    const column = html("i", { title: `bank ${bank}: ${count(cycles, "cycle")}` });
    column.style.setProperty("--share", `${(100 * cycles) / largest(byBank)}%`);
    return column;
  }));
}

function stallCause({ kernel, op, rivals, buffer }) {
  const chip = (n) => opChip(kernel, n, () => visitOp(kernel, n));
  if (op !== undefined) return [chip(op), "waits for ", rivals.map(chip)];
  if (buffer) return `A transfer of ${buffer} takes banks that the kernel needs`;
  return "A transfer that came before the launch still has the banks";
}

function stallsCard(kernels, run) {
  const stalls = kernels.flatMap((kernel) => kernel.stalls.map((stall) => ({ kernel, ...stall })))
    .sort((a, b) => b.cycles - a.cycles);
  if (!stalls.length) return null;
  const cyclesOf = (some) => sum(some.map((stall) => stall.cycles));
  const total = cyclesOf(stalls);
  const shares = (title, keyOf) => meters(title,
    [...groupBy(stalls, keyOf)].map(([key, some]) => [key, cyclesOf(some)])
      .sort((a, b) => b[1] - a[1])
      .map(([key, cycles]) => [key, "stall", cycles, total, number(cycles)]));
  return card("stalls", "Bank stalls",
    `${count(total, "cycle")}, ${percent(total, run.cycles.fabric)} of the arrays' busy time`,
    note("A bank serves one word a cycle. When accesses meet in one, the whole array waits."),
    html("div", { class: "pair" },
      shares("By buffer", (stall) => stall.buffer ?? "an earlier transfer"),
      shares("By kernel", (stall) => stall.kernel.name)),
    table(stalls, [
      ["Kernel", ({ kernel }) => kernelLink(kernel, visitKernel), "left"],
      ["Slot", ({ kernel, op }) => (op === undefined ? "any" : slotOf(kernel, op))],
      ["Cycles", (stall) => stall.cycles],
      ["Buffer", (stall) => stall.buffer, "left"],
      ["Banks", ({ banks }) => (banks ? [bankChart(banks), banksText(banks)] : "any"), "left"],
      ["Cause", stallCause, "prose"],
    ]));
}
