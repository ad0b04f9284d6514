// Where the cycles went.

function cyclesCard(run) {
  const { total, fabric, host, launch, config } = run.cycles;
  const waited = total - host - launch - config;
  const parts = [
    ["kernel", waited, DATA.lone && waited === fabric ? "Array" : "Waiting for arrays and data"],
    ["host", host, "Host code"],
    ["launch", launch, "Launches"],
    ["config", config, "Configuration"],
  ];
  const figures = parts.map(([kind, value, label]) =>
    html("div", { "data-part": kind },
      legend([[kind, label]]),
      html("strong", {}, number(value)),
      html("small", {}, percent(value, total))));
  const totals = `${count(total, "cycle")}, ${count(run.launches, "launch", "launches")}`;
  return card("cycles", "Where the cycles went", totals,
    html("div", { class: "tall" }, bar(parts, total)),
    html("div", { class: "figures" }, figures),
    !DATA.lone && arrayUse(run));
}

function arrayUse(run) {
  const total = run.cycles.total;
  const used = run.arrays.filter((use) => use.launches || use.bytes_in || use.bytes_out);
  const rows = used.map((use) => [
    `${use.array} at (${use.position.join(", ")})`,
    bar([
      ["kernel", use.busy_cycles - use.stall_cycles, "Computing"],
      ["stall", use.stall_cycles, "Stalled"],
    ], total),
    percent(use.busy_cycles, total), use.busy_cycles, use.stall_cycles, use.launches,
    use.transfer_cycles, use.bytes_in, use.bytes_out, use.peak_scratchpad_bytes,
  ]);
  const heads = [
    "Array", legend([["kernel", "Computing"], ["stall", "Stalled"]]), "Share", "Busy", "Stalls",
    "Launches", "Transferring", "Bytes in", "Bytes out", "Peak bytes",
  ];
  const idle = run.arrays.length - used.length;
  return [
    used.length > 0 && table(heads, rows, [0, 1]),
    note("The top bar is the host's time; arrays and their transfers work alongside it. ",
      idle > 0 && `${count(idle, "array is", "arrays are")} idle.`),
  ];
}
