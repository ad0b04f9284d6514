// The task graph: each task stands to the right of those that it must follow.

const TASK = { breadth: 104, depth: 184, space: 14, gap: 40 };

function visitTask(task) {
  if (task.kernels.length) selectKernel(kernelNamed(task.kernels[0]));
  if (task.lines.some(isShown)) visitLines(task.lines);
  else visit(task.kernels.length ? "why" : "host");
}

function taskBox(task, [x, y]) {
  const facts = [
    ["reads", task.reads], ["writes", task.writes],
    ["runs", task.kernels.length ? task.kernels : ["on the host"]],
  ].map(([verb, names]) => [verb, names.join(", ") || "nothing"]);
  const [left, top] = [10 - TASK.depth / 2, 16 - TASK.breadth / 2];
  const open = stop(task.name, () => visitTask(task));
  const kind = task.kernels.length ? "kernel" : "host";
  return svg("g", { class: `task-box ${kind}`, transform: `translate(${x} ${y})`, ...open },
    tip(`${task.name}, ${linesText(task.lines)}; ${facts.map((x) => x.join(" ")).join("; ")}`),
    box(TASK.depth, TASK.breadth, 8),
    svg("text", { class: "strong", x: left, y: top }, shorten(task.name, 22)),
    svg("text", { class: "muted", x: left, y: top + 17 }, shorten(linesText(task.lines), 27)),
    facts.map(([verb, names], n) => [
      svg("text", { class: "muted", x: left, y: top + 38 + 17 * n }, verb),
      svg("text", { x: left + 44, y: top + 38 + 17 * n }, shorten(names, 19)),
    ]));
}

function tasksCard(tasks) {
  const depths = new Map();
  for (const { name, after } of tasks) {
    depths.set(name, largest(after.map(([earlier]) => depths.get(earlier) + 1)));
  }
  const layers = [...groupBy([...depths.keys()], (name) => depths.get(name)).values()];
  const edges = tasks.flatMap((task) => task.after.map(([source, buffers]) =>
    ({ source, target: task.name, bundle: source, buffers })));
  const { extent, centreOf, paths } =
    layOut(layers, edges, TASK, (across, along) => [along, across]);
  const arrows = edges.map(({ source, target, buffers }, n) =>
    svg("g", { class: "edge" },
      tip(`${target} follows ${source} because of ${listed(buffers) || "a value"}`),
      svg("path", { d: paths[n].d }), arrowHead(...paths[n].end, 1, 0, 7)));
  const drawing = svg("svg", { role: "group", "aria-label": "Task graph" },
    arrows, tasks.map((task) => taskBox(task, centreOf(task.name))));
  const { pane, controls } = zoomable(drawing, ...extent, { least: 0.85, most: 1 });
  navigable(pane)();
  return card("tasks", "Tasks", [count(tasks.length, "task"), controls], pane,
    readout(drawing, "An arrow leads to a task that must wait. Click a task to see its lines."));
}
