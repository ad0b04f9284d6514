// What the host runs itself: why, and for how many cycles.

const workName = (work) => (work.task ? `${work.task}: ${work.what}` : capital(work.what));

const reasonsOf = (work) => work.reasons.map(([cause, fix]) =>
  html("p", {}, sentence(cause), fix && html("span", { class: "note" }, ` Help: ${fix}.`)));

/** The code around kernels has no lines of its own. */
const linesOfWork = (work) =>
  (work.lines.length ? work.lines : DATA.tasks.find(({ name }) => name === work.task)?.lines ?? []);

function hostCard(works, run) {
  const isTimed = works.every((work) => work.cycles !== null);
  const cycles = sum(works.map((work) => work.cycles));
  const longestFirst = works.toSorted((a, b) => b.cycles - a.cycles);
  return card("host", "On the host",
    isTimed && `${count(cycles, "cycle")}, ${percent(cycles, run.cycles.total)} of the run`,
    table(longestFirst, [
      ["What", workName, "left"],
      ["Source", (work) => linesLink(linesOfWork(work)), "left"],
      isTimed && ["Cycles", (work) => work.cycles],
      isTimed && ["Share", (work) => percent(work.cycles, run.cycles.total)],
      ["Why", reasonsOf, "prose"],
    ]));
}
