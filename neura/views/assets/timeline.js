// The tasks, launches and transfers of a run, along its cycles.

const SPAN_KINDS = {
  kernel: "Kernel", config: "Configuration", launch: "Launch",
  transfer_in: "Transfer in", transfer_out: "Transfer out",
};
const LANE = { height: 26, label: 124, axis: 24 };

function timelineLanes(spans) {
  const ofKind = (...kinds) => spans.filter((span) => kinds.includes(span.kind));
  const tasks = DATA.tasks.map((task) => {
    const own = ofKind("kernel", "config", "launch").filter((x) => task.kernels.includes(x.name));
    const whole = { kind: "task", name: task.name, end: largest(own.map((span) => span.end)) };
    return { label: task.name, spans: own.slice(0, 1).map(({ start }) => ({ ...whole, start })) };
  });
  const arrays = [...groupBy(spans, (span) => span.array)].sort(([a], [b]) => a - b);
  return [
    ...tasks,
    { label: "Host", spans: ofKind("config", "launch"), ruled: true },
    ...arrays.flatMap(([n, own]) => [
      { label: `Array ${n}`, spans: own.filter((span) => span.kind === "kernel"), ruled: true },
      { label: "transfers", spans: own.filter((span) => span.kind.startsWith("transfer")) },
    ]),
  ].filter((lane) => lane.spans.length);
}

/** The spans in sight. Those too narrow to tell apart are joined with others of their kind. */
function visibleSpans(spans, from, to, cyclesPerPixel) {
  const found = [];
  const lastOf = {};
  for (const span of spans) {
    if (span.end <= from || span.start >= to) continue;
    const last = lastOf[span.kind];
    if (last && span.end - last.start < 2 * cyclesPerPixel) {
      Object.assign(last, { end: span.end, joined: last.joined + 1 });
    } else {
      found.push((lastOf[span.kind] = { ...span, joined: 1 }));
    }
  }
  return found;
}

function ticks(from, to, most) {
  const rough = Math.max((to - from) / most, 1);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.ceil(from / step);
  return range(Math.floor(to / step) - first + 1).map((n) => (first + n) * step);
}

function spanShape(span, left, right, top) {
  const what = span.joined > 1 ? `${span.joined} spans` : span.name;
  const when = `cycles ${number(span.start)} to ${number(span.end)}`;
  const width = Math.max(right - left - (right - left > 4 ? 1 : 0), 0.8);
  return svg("g", { class: `span ${span.kind}`, "data-name": span.name },
    tip(`${SPAN_KINDS[span.kind] ?? "Task"}: ${what}\n${when} (${number(span.end - span.start)})`),
    svg("rect", { x: left, y: top + 3, width, height: LANE.height - 6, rx: width > 6 ? 3 : 0 }),
    width > 7 * what.length + 8 && svg("text", { x: left + 5, y: top + LANE.height / 2 }, what));
}

function timelineCard(run) {
  const spans = run.spans.map(([kind, array, name, start, end]) => (
    { kind, array, name, start, end }));
  const lanes = timelineLanes(spans);
  const whole = Math.max(run.cut ? spans.at(-1).end : run.cycles.total, 1);
  const height = LANE.axis + lanes.length * LANE.height;
  const drawing = svg("svg", { height, width: "100%" });
  const shown = html("span", { id: "timeline-range" });
  let [from, to, width, pressed] = [0, whole, 0, null];
  const x = (cycle) =>
    LANE.label + (width * (Math.min(Math.max(cycle, from), to) - from)) / (to - from);
  const cycleAt = (event) =>
    from + ((event.clientX - drawing.getBoundingClientRect().left - LANE.label) * (to - from)) / width;
  const brush = svg("rect", { class: "brush", y: LANE.axis, height, width: 0 });

  function draw() {
    width = Math.max(drawing.getBoundingClientRect().width - LANE.label - 24, 50);
    shown.textContent = `cycles ${number(from)} to ${number(to)}`;
    refill(drawing,
      ticks(from, to, width / 100).map((cycle) => [
        svg("line", { class: "rule", x1: x(cycle), x2: x(cycle), y1: LANE.axis - 4, y2: height }),
        svg("text", { class: "muted centred", x: x(cycle), y: 10 }, number(cycle)),
      ]),
      lanes.map((lane, n) => {
        const y = LANE.axis + n * LANE.height;
        const minor = lane.label === "transfers";
        return [
          lane.ruled && svg("line", { class: "rule", x1: 0, x2: x(to), y1: y, y2: y }),
          svg("text", { class: minor ? "muted" : null, x: 12 * minor, y: y + LANE.height / 2 },
            shorten(lane.label, 17)),
          visibleSpans(lane.spans, from, to, (to - from) / width).map((span) =>
            spanShape(span, x(span.start), x(span.end), y)),
        ];
      }),
      brush);
  }

  function show(start, cycles) {
    const length = Math.min(Math.max(Math.round(cycles), 8), whole);
    from = Math.min(Math.max(Math.round(start), 0), whole - length);
    to = from + length;
    draw();
  }

  function release(event) {
    if (pressed === null) return;
    const [a, b] = [pressed, cycleAt(event)].sort((p, q) => p - q);
    pressed = null;
    brush.setAttribute("width", 0);
    const name = event.target.closest?.(".span.kernel")?.dataset.name;
    if (x(b) - x(a) > 4) show(a, b - a);
    else if (name) visitKernel(name);
  }

  drawing.addEventListener("pointerdown", (event) => { pressed = cycleAt(event); });
  drawing.addEventListener("pointermove", (event) => {
    if (pressed === null) return;
    const [a, b] = [x(pressed), x(cycleAt(event))];
    fill(brush, { x: Math.min(a, b), width: Math.abs(a - b) }, []);
  });
  window.addEventListener("pointerup", release);
  const holder = html("div", { class: "lanes" }, drawing);
  new ResizeObserver(draw).observe(holder);

  const zoom = (factor) => () => show((from + to - (to - from) * factor) / 2, (to - from) * factor);
  const pan = (share) => () => show(from + (to - from) * share, to - from);
  const controls = html("span", { class: "group" },
    button("‹", pan(-0.5), { "aria-label": "Earlier" }),
    button("−", zoom(2), { "aria-label": "Zoom out" }),
    button("Fit", () => show(0, whole)),
    button("+", zoom(0.5), { "aria-label": "Zoom in" }),
    button("›", pan(0.5), { "aria-label": "Later" }));
  const kinds = new Set(spans.map((span) => span.kind));
  return card("timeline", "Timeline", [shown, controls],
    run.cut && html("p", { class: "warning" },
      `Cut short: these are the first ${number(spans.length)} spans, which cover `,
      `${number(whole)} of the ${number(run.cycles.total)} cycles.`),
    holder,
    legend(Object.entries(SPAN_KINDS).filter(([kind]) => kinds.has(kind))),
    note("Drag to zoom in; click a kernel to open it. A task lasts from its first launch to the ",
      "end of its last kernel. In the host's gaps it runs its own code, or waits."));
}
