// Puts the page together.

function switchTheme() {
  const style = document.documentElement.style;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
}

function heading() {
  const verdict = DATA.verified === null
    ? ["", DATA.run ? "Simulated, not checked" : "No finished run"]
    : DATA.verified ? ["good", "Verified against the reference"] : ["bad", "Differs from the reference"];
  return html("header", { class: "top" },
    html("div", {},
      html("h1", {}, DATA.title),
      note(html("code", { id: "function" }, DATA.function), ` on ${DATA.machine}`)),
    html("div", { class: "controls" },
      html("span", { id: "verdict", class: `badge ${verdict[0]}` }, verdict[1]),
      button("Light / dark", switchTheme)));
}

function main() {
  const { run, kernels, tasks, sources, remarks } = DATA;
  const source = sources.length > 0 && sourceCard(sources);
  document.body.append(html("main", {},
    heading(),
    run ? cyclesCard(run)
      : card("cycles", "Where the cycles went", null,
        note("Cycle counts and the timeline need a finished run: see --simulate.")),
    run?.spans.length > 0 && timelineCard(run),
    remarks.length > 0
      && card("remarks", "Remarks", null, remarks.map((remark) => html("pre", {}, remark))),
    tasks.length > 1 && tasksCard(tasks),
    kernels.length > 0
      ? [kernelsCard(kernels, run), kernelDetail([source, selectionCard()])]
      : [card("kernels", "Kernels", null, note("None: everything runs on the host.")), source],
    siliconCard(DATA.silicon)));
  selectKernel(busiestKernel(kernels));
}

main();
