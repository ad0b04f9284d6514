// The task graph: each task stands to the right of those that it must follow.

const TASK = { width: 190, height: 92, across: 44, down: 16 };

function taskBox(task, x, y) {
  const lines = [
    ["reads", task.reads], ["writes", task.writes],
    ["runs", task.kernels.length ? task.kernels : ["on the host"]],
  ].map(([verb, names]) => [verb, names.join(", ") || "nothing"]);
  const open = () => (task.kernels.length ? visitKernel(task.kernels[0]) : update({ line: task.at }));
  return svg("g", { class: "task-box", transform: `translate(${x} ${y})`, onclick: open },
    tip([`${task.name} at ${place(task.at)}`, ...lines.map((line) => line.join(" "))].join("\n")),
    svg("rect", { width: TASK.width, height: TASK.height, rx: 8 }),
    svg("text", { class: "strong", x: 12, y: 18 }, shorten(task.name, 14)),
    task.at && svg("text", { class: "muted end", x: TASK.width - 12, y: 18 }, `line ${task.at.line}`),
    lines.map(([verb, names], n) => [
      svg("text", { class: "muted", x: 12, y: 40 + 17 * n }, verb),
      svg("text", { x: 58, y: 40 + 17 * n }, shorten(names, 19)),
    ]));
}

function tasksCard(tasks) {
  const spots = new Map();
  const heights = [];
  for (const task of tasks) {
    const column = largest(task.after.map(([name]) => (spots.get(name)?.column ?? -1) + 1));
    const row = heights[column] ?? 0;
    heights[column] = row + 1;
    const [x, y] = [column * (TASK.width + TASK.across), row * (TASK.height + TASK.down)];
    spots.set(task.name, { column, x: x + 2, y: y + 26 });
  }
  const edges = tasks.flatMap((task) => task.after.map(([name, buffers]) => {
    const [a, b] = [spots.get(name), spots.get(task.name)];
    // An edge that skips a column arches over it.
    const far = b.column - a.column > 1;
    const [x1, x2] = far ? [a.x + TASK.width - 30, b.x + 30] : [a.x + TASK.width, b.x];
    const [y1, y2] = [a.y, b.y].map((y) => (far ? y : y + TASK.height / 2));
    const [dx, dy] = far ? [24, 30] : [24, 0];
    return svg("g", { class: "edge" },
      tip(`${task.name} follows ${name} because of ${buffers.join(", ") || "a value"}`),
      svg("path", { d: `M${x1} ${y1}C${x1 + dx} ${y1 - dy} ${x2 - dx} ${y2 - dy} ${x2} ${y2}` }),
      arrowHead(x2, y2, dx, dy, 8));
  }));
  const boxes = tasks.map((task) => taskBox(task, spots.get(task.name).x, spots.get(task.name).y));
  const width = heights.length * (TASK.width + TASK.across) - TASK.across + 4;
  const height = largest(heights) * (TASK.height + TASK.down) + 20;
  const drawing = svg("svg", {}, edges, boxes);
  const { pane, controls } = zoomable(drawing, width, height, { least: 0.8, most: 1 });
  return card("tasks", "Tasks", [count(tasks.length, "task"), controls], pane);
}
