"use strict";
// The data, and helpers that build the page from it. Strings only ever become text nodes.

const DATA = JSON.parse(document.getElementById("data").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) node.append(child);
  }
  return node;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function refill(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

const range = (length) => Array.from({ length }, (_, n) => n);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), 0);
const number = (value) => value.toLocaleString("en-US");
const count = (value, noun, nouns = `${noun}s`) => `${number(value)} ${value === 1 ? noun : nouns}`;
const place = (at) => (at ? `${at.file}:${at.line}` : "");
const sentence = (text) => text && `${text[0].toUpperCase()}${text.slice(1)}.`;
const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function percent(part, whole) {
  const share = whole ? (100 * part) / whole : 0;
  return share > 0 && share < 1 ? "<1%" : `${Math.round(share)}%`;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const button = (label, onclick, attributes = {}) =>
  html("button", { type: "button", onclick, ...attributes }, label);
const note = (...text) => html("p", { class: "note" }, text);
const tip = (text) => svg("title", {}, text);

const card = (id, title, controls, ...body) =>
  html("section", { id, class: "card" },
    html("header", {}, html("h2", {}, title), html("div", { class: "controls" }, controls)), body);

/** Each entry is a colour's class and its label. */
const legend = (entries) =>
  html("div", { class: "legend" },
    entries.map(([kind, ...label]) => html("span", {}, html("i", { class: kind }), label)));

/** Each part is a colour's class, a value and a label. */
const bar = (parts, whole) =>
  html("div", { class: "bar" },
    parts.filter(([, value]) => value > 0).map(([kind, value, label]) => {
      const part = html("i", { class: kind, title: label && `${label}: ${number(value)}` });
      part.style.width = `${(100 * value) / whole}%`;
      return part;
    }));

/** The columns in `left` hold text; the others hold figures. */
function table(heads, rows, left) {
  const cell = (tag) => (value, n) =>
    html(tag, { class: left.includes(n) ? "left" : null },
      typeof value === "number" ? number(value) : value);
  return html("div", { class: "scroll" },
    html("table", {},
      html("thead", {}, html("tr", {}, heads.map(cell("th")))),
      html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell("td")))))));
}

/** A head at (x, y) for an arrow that goes along (dx, dy). */
function arrowHead(x, y, dx, dy, size = 6) {
  const scale = size / (Math.hypot(dx, dy) || 1);
  const [u, v] = [dx * scale, dy * scale];
  const corners = `${x - u - v / 2},${y - v + u / 2} ${x - u + v / 2},${y - v - u / 2}`;
  return svg("polygon", { points: `${x},${y} ${corners}` });
}

/** A drawing in a pane that scrolls. It starts as wide as the pane, if that is not too small. */
function zoomable(drawing, width, height, { least, most }) {
  const pane = html("div", { class: "pane" }, drawing);
  drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const fit = (smallest) => {
    drawing.style.width = `clamp(${width * smallest}px, 100%, ${width * most}px)`;
  };
  const zoom = (factor) => () => {
    const before = drawing.getBoundingClientRect().width;
    const after = Math.min(Math.max(before * factor, 160), 3 * width);
    const [x, y] = [pane.clientWidth / 2, pane.clientHeight / 2];
    const [left, top] = [pane.scrollLeft + x, pane.scrollTop + y];
    drawing.style.width = `${after}px`;
    pane.scrollTo((left * after) / before - x, (top * after) / before - y);
  };
  fit(least);
  const controls = html("span", { class: "group" },
    button("−", zoom(1 / 1.4), { "aria-label": "Zoom out" }),
    button("Fit", () => fit(0)),
    button("+", zoom(1.4), { "aria-label": "Zoom in" }));
  return { pane, controls };
}

/** Scrolls the pane, and not the page, until the node is in sight. */
function reveal(pane, node) {
  const [outer, inner] = [pane.getBoundingClientRect(), node.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    pane.scrollTop += inner.top - outer.top - outer.height / 2;
  }
  if (inner.left < outer.left || inner.left > outer.right - 40) {
    pane.scrollLeft += inner.left - outer.left - outer.width / 2;
  }
}

// What the reader is looking at. A `slot` of null shows all slots; `ops` are the selected ones.
const view = { kernel: undefined, slot: 0, ops: new Set(), line: null, wholeArray: false };
const watchers = [];

function update(change) {
  Object.assign(view, change);
  for (const watcher of watchers) watcher(change);
}

const clearSelection = () => update({ ops: new Set(), line: null });
const kernelNamed = (name) => DATA.kernels.find((kernel) => kernel.name === name);
const selectKernel = (kernel) => update({ kernel, slot: 0, ops: new Set(), line: null });

function visitKernel(name) {
  selectKernel(kernelNamed(name));
  document.getElementById("kernels").scrollIntoView();
}

function selectOp(n) {
  const op = view.kernel.ops[n];
  update({ ops: new Set([n]), line: op.at, slot: op.time % view.kernel.ii });
}

const FAMILIES = [
  ["memory", "Memory"], ["integer", "Integer"], ["float", "Float"], ["control", "Control"],
];
const describe = (op) =>
  `${op.name} ${op.type} on tile (${op.tile.join(", ")}) in cycle ${op.time}\n${place(op.at)}`;
