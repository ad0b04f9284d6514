// What the host, the arrays and the tasks do, along the run's cycles.

const SPAN_KINDS = {
  kernel: "Kernel", host: "Host code", config: "Configuration", launch: "Launch",
  wait: "Host waits", transfer_in: "Transfer in", transfer_out: "Transfer out",
};
const LANE = { height: 26, label: 84, axis: 24 };

/** A span's `label` stands on it, and its `text` describes it. `open` leads to what it shows. */
function readSpans(rows) {
  const spans = rows.map(([kind, array, name, start, end, stalls], key) => {
    const span = { key, kind, array, name, start, end, stalls, label: name };
    if (kind === "host") {
      const work = DATA.host[name];
      const open = () => visit("host");
      return { ...span, task: work.task, label: work.task, text: `Host: ${workName(work)}`, open };
    }
    const text = `${SPAN_KINDS[kind]}: ${name}`;
    const kernel = ["kernel", "config", "launch"].includes(kind) && kernelNamed(name);
    return kernel ? { ...span, kernel, text, open: () => visitKernel(kernel) } : { ...span, text };
  });
  for (const wait of spans.filter((span) => span.kind === "wait")) {
    const awaited = spans[wait.name];
    const what = awaited?.kind === "kernel" ? awaited.name : `a transfer of ${awaited?.name}`;
    wait.label = awaited ? `waits for ${awaited.name}` : "waits";
    wait.text = awaited ? `The host waits for ${what} on array ${awaited.array}` : "The host waits";
  }
  return spans;
}

/** A task lasts from the first thing that the host does for it to the end of its last kernel. */
function taskLanes(spans) {
  const owners = new Map(DATA.tasks.flatMap((task) =>
    task.kernels.map((name) => [name, task.name])));
  const byTask = groupBy(spans, (span) => span.task ?? owners.get(span.kernel?.name));
  return DATA.tasks.filter((task) => byTask.has(task.name)).map((task, n) => {
    const own = byTask.get(task.name);
    const where = task.kernels.length ? listed(task.kernels) : "on the host";
    const span = {
      key: task.name, kind: task.kernels.length ? "task" : "host", name: task.name, label: where,
      text: `${task.name}, ${linesText(task.lines)}: ${where}`, open: () => visitTask(task),
      start: own[0].start, end: largest(own.map((each) => each.end)), stalls: 0,
    };
    return { label: task.name, spans: [span], isRuled: n === 0 };
  });
}

function timelineLanes(spans) {
  const ofKind = (some, ...kinds) => some.filter((span) => kinds.includes(span.kind));
  const arrays = [...groupBy(spans, (span) => span.array)].sort(([a], [b]) => a - b);
  return [
    { label: "Host", spans: ofKind(spans, "host", "config", "launch", "wait") },
    ...arrays.flatMap(([n, own]) => {
      const [kernels, moves] = [ofKind(own, "kernel"), ofKind(own, "transfer_in", "transfer_out")];
      return [
        kernels.length + moves.length > 0 && { label: `Array ${n}`, spans: kernels, isRuled: true },
        moves.length > 0 && { label: "transfers", spans: moves, isMinor: true },
      ];
    }),
    ...taskLanes(spans),
  ].filter(Boolean);
}

/**
 * The spans in sight. Neighbours that are too narrow to tell apart are joined, and drawn as the
 * kind that has the most cycles among them.
 */
function visibleSpans(spans, from, to, cyclesPerPixel) {
  const groups = [];
  for (const span of spans.filter(({ start, end }) => end > from && start < to)) {
    if (span.end - groups.at(-1)?.[0].start < 3 * cyclesPerPixel) groups.at(-1).push(span);
    else groups.push([span]);
  }
  const cyclesOf = (some) => sum(some.map(({ start, end }) => end - start));
  return groups.map((group) => {
    if (group.length === 1) return group[0];
    const [[kind]] = [...groupBy(group, (span) => span.kind)]
      .sort((a, b) => cyclesOf(b[1]) - cyclesOf(a[1]));
    return {
      key: group[0].key, kind, label: "", text: `${group.length} spans, which zooming in shows`,
      start: group[0].start, end: group.at(-1).end, stalls: sum(group.map((span) => span.stalls)),
    };
  });
}

function ticks(from, to, most) {
  const rough = Math.max((to - from) / most, 1);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.ceil(from / step);
  return range(Math.floor(to / step) - first + 1).map((n) => (first + n) * step);
}

function spanShape(span, left, right, top) {
  const cycles = span.end - span.start;
  const width = Math.max(right - left - (right - left > 4 ? 1 : 0), 0.8);
  const [y, height] = [top + 3, LANE.height - 6];
  const stalled = span.stalls ? `, ${number(span.stalls)} of them stalled` : "";
  const attributes = {
    class: `span ${span.kind}`, "data-name": span.name, "data-middle": span.start + cycles / 2,
  };
  return svg("g", { ...attributes, ...stop(span.key, span.open) },
    tip(`${span.text}; ${count(cycles, "cycle")} from ${number(span.start)}${stalled}`),
    svg("rect", { x: left, y, width, height, rx: width > 6 ? 3 : 0 }),
    span.stalls > 0 && svg("rect", {
      class: "stall", x: left, y: y + height - 4, width: (width * span.stalls) / cycles, height: 4,
    }),
    width > 6.5 * span.label.length + 8
      && svg("text", { x: left + 5, y: top + LANE.height / 2 - 1 }, span.label));
}

function timelineCard({ spans: rows, horizon }, total) {
  const spans = readSpans(rows);
  const lanes = timelineLanes(spans);
  const height = LANE.axis + lanes.length * LANE.height;
  const drawing = svg("svg", { height, width: "100%", role: "group", "aria-label": "Timeline" });
  const holder = html("div", { class: "lanes" }, drawing);
  const keepFocus = navigable(holder);
  const shown = html("span", { id: "timeline-range" });
  const brush = svg("rect", { class: "brush", y: LANE.axis, height, width: 0 });
  let [from, to, width, pressed] = [0, horizon, 0, null];
  const x = (cycle) =>
    LANE.label + (width * (Math.min(Math.max(cycle, from), to) - from)) / (to - from);
  const cycleAt = ({ clientX }) =>
    from + ((clientX - drawing.getBoundingClientRect().left - LANE.label) * (to - from)) / width;

  function laneShapes(lane, n) {
    const y = LANE.axis + n * LANE.height;
    const label = { class: lane.isMinor ? "muted" : null, x: lane.isMinor ? 12 : 0 };
    return svg("g", { "data-lane": lane.label },
      lane.isRuled && svg("line", { class: "rule", x1: 0, x2: x(to), y1: y, y2: y }),
      svg("text", { ...label, y: y + LANE.height / 2 }, shorten(lane.label, 11)),
      visibleSpans(lane.spans, from, to, (to - from) / width).map((span) =>
        spanShape(span, x(span.start), x(span.end), y)));
  }

  function draw() {
    width = Math.max(drawing.getBoundingClientRect().width - LANE.label - 24, 50);
    shown.textContent = `cycles ${number(from)} to ${number(to)}`;
    const axis = ticks(from, to, width / 90).map((cycle) => [
      svg("line", { class: "rule", x1: x(cycle), x2: x(cycle), y1: LANE.axis - 4, y2: height }),
      svg("text", { class: "muted centred", x: x(cycle), y: 10 }, number(cycle)),
    ]);
    keepFocus(() => refill(drawing, axis, lanes.map(laneShapes), brush));
  }

  /** Shows so many cycles around the one in the `middle`. */
  function show(middle, cycles) {
    const length = Math.min(Math.max(Math.round(cycles), 8), horizon);
    from = Math.min(Math.max(Math.round(middle - length / 2), 0), horizon - length);
    to = from + length;
    draw();
  }

  drawing.addEventListener("pointerdown", (event) => { pressed = cycleAt(event); });
  drawing.addEventListener("pointermove", (event) => {
    if (pressed === null) return;
    const [a, b] = [x(pressed), x(cycleAt(event))];
    fill(brush, { x: Math.min(a, b), width: Math.abs(a - b) }, []);
  });
  const release = (event) => {
    const [a, b] = [pressed, cycleAt(event)];
    pressed = null;
    brush.setAttribute("width", 0);
    const isDrag = event.type === "pointerup" && a !== null && Math.abs(x(a) - x(b)) > 4;
    if (isDrag) show((a + b) / 2, Math.abs(a - b));
  };
  window.addEventListener("pointerup", release);
  window.addEventListener("pointercancel", release);
  holder.addEventListener("keydown", ({ key, target, ctrlKey, metaKey }) => {
    const factor = { "+": 0.5, "=": 0.5, "-": 2 }[key];
    const middle = Number(target.dataset.middle);
    if (factor && middle && !ctrlKey && !metaKey) show(middle, (to - from) * factor);
  });
  new ResizeObserver(draw).observe(holder);

  const zoom = (factor) => () => show((from + to) / 2, (to - from) * factor);
  const pan = (share) => () => show((from + to) / 2 + (to - from) * share, to - from);
  const controls = html("span", { class: "group" },
    button("‹", pan(-0.5), { "aria-label": "Earlier" }),
    button("−", zoom(2), { "aria-label": "Zoom out" }),
    button("Fit", () => show(horizon / 2, horizon)),
    button("+", zoom(0.5), { "aria-label": "Zoom in" }),
    button("›", pan(0.5), { "aria-label": "Later" }));
  const kinds = new Set(spans.map((span) => span.kind));
  return card("timeline", "Timeline", [shown, controls],
    horizon < total && html("p", { class: "warning" },
      `Cut short: the run has too many spans, so this shows the first ${number(horizon)} of its `,
      `${number(total)} cycles. The totals on this page are those of the whole run.`),
    holder,
    readout(drawing, "Drag to zoom in, and click a span to open it. From a span, the arrow keys "
      + "move, and + and − zoom."),
    legend([
      ...Object.entries(SPAN_KINDS).filter(([kind]) => kinds.has(kind)),
      spans.some((span) => span.stalls) && ["stall", "A launch's share of stalls"],
    ]));
}
