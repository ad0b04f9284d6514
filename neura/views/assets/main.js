// Puts the page together.

function switchTheme() {
  const style = document.documentElement.style;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
}

/** A colour's class and a text. */
function verdict({ run, verified, onVerilog, failures }) {
  if (!run) return failures.length ? ["bad", "The run stopped"] : ["", "Not run"];
  if (verified) return ["good", "Verified against the reference"];
  if (verified === false) return ["bad", "Differs from the reference"];
  if (!onVerilog) return ["", "Simulated, not checked"];
  if (failures.length) return ["bad", "The Verilog differs from the simulator"];
  return ["good", "The Verilog agrees with the simulator"];
}

function heading() {
  const [kind, text] = verdict(DATA);
  return html("header", { class: "top" },
    html("div", {},
      html("h1", {}, DATA.title),
      note(html("code", { id: "function" }, DATA.function), ` on ${DATA.machine}`)),
    html("div", { class: "controls" },
      html("span", { id: "verdict", class: `badge ${kind}` }, text),
      button("Light / dark", switchTheme)));
}

const messagesCard = (id, title, messages) =>
  messages.length > 0 && card(id, title, null, messages.map((message) => html("pre", {}, message)));

function main() {
  const { run, timeline, arrays, host, kernels, tasks, sources } = DATA;
  const side = [sources.length > 0 && sourceCard(sources), selectionCard()];
  document.body.append(html("main", {},
    heading(),
    messagesCard("failures", run ? "The run is wrong" : "Why the run stopped", DATA.failures),
    cyclesCard(run),
    !DATA.lone && arraysCard(arrays),
    timeline?.horizon > 0 && timelineCard(timeline, run.cycles.total),
    host.length > 0 && hostCard(host, run),
    stallsCard(kernels, run),
    messagesCard("remarks", "Remarks", DATA.remarks),
    tasks.length > 1 && tasksCard(tasks),
    kernels.length > 0
      ? [kernelsCard(kernels), kernelDetail(side)]
      : [card("kernels", "Kernels", null, note("None: everything runs on the host.")),
        sources.length > 0 && side],
    siliconCard(DATA.silicon)));
  selectKernel(busiestKernel(kernels));
}

main();
