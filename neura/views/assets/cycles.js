// The run's total, where its cycles went, and what each array did with them.

/** What the host does while an array is idle, by the kind of span. */
const IDLE_CAUSES = {
  host: "host code", config: "configuration", launch: "launches", transfer: "transfers",
  kernel: "other arrays",
};

function cyclesCard(run) {
  if (!run) {
    const advice = DATA.failures.length ? "" : " Add --simulate, or call it in Python.";
    return card("cycles", "No cycle counts", null,
      note("The cycles, the timeline and the stalls need a run that has ended.", advice));
  }
  const { total, fabric, host, launch, config, access, wait } = run.cycles;
  const waiting = DATA.lone && wait === fabric ? "Kernels" : "Waiting for kernels and transfers";
  const parts = [
    ["kernel", wait, waiting],
    ["host", host, "Host code"],
    ["access", access, "Host loads and stores in the arrays' memory"],
    ["launch", launch, "Launches"],
    ["config", config, "Configuration"],
  ].filter(([kind, value]) => value > 0 || kind !== "access");
  const figures = parts.map(([kind, value, label]) =>
    html("div", { "data-part": kind },
      legend([[kind, label]]),
      html("strong", {}, number(value)),
      html("small", {}, percent(value, total))));
  return card("cycles", html("span", { id: "total" }, count(total, "cycle")),
    count(run.launches, "launch", "launches"),
    html("div", { class: "tall" }, bar(parts, total)),
    html("div", { class: "figures" }, figures),
    !DATA.lone && note("This is the host's time. The arrays and their transfers work beside it."),
    DATA.onVerilog && !DATA.timeline && note("These are the Verilog's cycles. The timeline, the ",
      "host's work and the stalls need the simulator to take the same, as it does with 'buses'."));
}

/** Each is a colour's class, the cycles and a label; the largest is first. */
function idleParts(array) {
  return Object.entries(IDLE_CAUSES)
    .map(([kind, label]) => [`idle ${kind}`, array.idle?.[kind] ?? 0, label])
    .filter(([, cycles]) => cycles > 0)
    .sort((a, b) => b[1] - a[1]);
}

function busyArrays(arrays) {
  const { run, timeline } = DATA;
  const total = run.cycles.total;
  const time = (array) => bar([
    ["kernel", array.use.busy_cycles - array.use.stall_cycles, "computing"],
    ["stall", array.use.stall_cycles, "stalled"],
    ...idleParts(array),
  ], total);
  const mostlyIdle = (array) => idleParts(array).slice(0, 2)
    .map(([, cycles, label]) => `${label} ${percent(cycles, timeline.horizon)}`).join(", ");
  const figure = (heading, key) =>
    arrays.some(({ use }) => use[key]) && [heading, ({ use }) => use[key]];
  const causes = Object.entries(IDLE_CAUSES).filter(([kind]) => arrays.some((x) => x.idle?.[kind]));
  return [
    table(arrays, [
      ["Array", ({ number: n, use }) => `${n} at (${use.position.join(", ")})`, "left"],
      ["Its time", time, "left long"],
      ["Busy", ({ use }) => percent(use.busy_cycles, total)],
      timeline && ["Idle mostly for", mostlyIdle, "left"],
      figure("Busy cycles", "busy_cycles"),
      figure("Stalls", "stall_cycles"),
      figure("Launches", "launches"),
      figure("Transfer cycles", "transfer_cycles"),
      figure("Bytes in", "bytes_in"),
      figure("Bytes out", "bytes_out"),
      figure("Direct bytes", "direct_bytes"),
      figure("Peak bytes", "peak_scratchpad_bytes"),
    ]),
    legend([
      ["kernel", "Computing"], arrays.some(({ use }) => use.stall_cycles) && ["stall", "Stalled"],
      ...causes.map(([kind, label]) => [`idle ${kind}`, `Idle for ${label}`]),
    ]),
    timeline?.horizon < total
      && note(`The idle time is that of the first ${count(timeline.horizon, "cycle")}.`),
  ];
}

function idleArrays(arrays) {
  return [...groupBy(arrays, (array) => array.whyIdle)].map(([why, alike]) => {
    const numbers = alike.map((array) => array.number);
    const some =
      numbers.length > 8 ? [...numbers.slice(0, 6), `${numbers.length - 6} more`] : numbers;
    const subject = alike.length > 1 ? `Arrays ${listed(some)} are` : `Array ${numbers[0]} is`;
    return html("p", { class: "unused" }, html("b", {}, `${subject} idle: `), `${why}.`);
  });
}

function arraysCard(arrays) {
  const busy = arrays.filter(({ use }) => use && (use.launches || use.bytes_in || use.bytes_out));
  const idle = arrays.filter((array) => array.whyIdle);
  return busy.length + idle.length > 0
    && card("arrays", "Arrays", null, busy.length > 0 && busyArrays(busy), idleArrays(idle));
}
