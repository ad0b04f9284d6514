"use strict";
// The data, and helpers that build the page from it. Strings only ever become text nodes.

const DATA = JSON.parse(document.getElementById("data").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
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
const decimal = (value) => value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
const listed = (items) => new Intl.ListFormat("en-GB").format(items.map(String));
const unique = (items) => [...new Set(items)];
const capital = (text) => text && `${text[0].toUpperCase()}${text.slice(1)}`;
const sentence = (text) => text && `${capital(text)}.`;
const classes = (...names) => names.filter(Boolean).join(" ");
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

const card = (id, title, controls, ...body) =>
  html("section", { id, class: "card" },
    html("header", {}, html("h2", {}, title), html("div", { class: "controls" }, controls)), body);

/** Each entry is a colour's class and its label, or false. */
const legend = (entries) =>
  html("div", { class: "legend" },
    entries.filter(Boolean).map(([kind, label]) =>
      html("span", {}, html("i", { class: kind }), label)));

/** Each part is a colour's class, a value and a label. */
const bar = (parts, whole) =>
  html("div", { class: "bar" },
    parts.filter(([, value]) => value > 0).map(([kind, value, label]) => {
      const part = html("i", { class: kind, title: label && `${label}: ${number(value)}` });
      part.style.width = `${(100 * value) / whole}%`;
      return part;
    }));

/** Each row is a label, a colour's class, a value, the value that fills the bar, and a text. */
const meters = (title, rows) =>
  html("div", {}, html("h3", {}, title), html("div", { class: "meters" },
    rows.map(([label, kind, value, whole, text]) =>
      [html("span", {}, label), bar([[kind, value]], whole), html("b", {}, text)])));

/** Each entry is a term and its meaning. Those with an empty meaning are left out. */
const terms = (entries, attributes = {}) =>
  html("dl", attributes, entries.filter(([, meaning]) => meaning?.length)
    .map(([term, meaning]) => [html("dt", {}, term), html("dd", {}, meaning)]));

/**
 * A row for each item. A column is its heading, a function from an item to its cell, and a class
 * unless it holds figures: "left", or "prose" for text that wraps. A false column is left out.
 */
function table(items, columns) {
  const shown = columns.filter(Boolean);
  const cell = (item) => ([head, valueOf, kind]) => {
    const value = valueOf(item);
    const content = typeof value === "number" ? number(value) : value;
    return html("td", { class: kind, "data-head": head }, content);
  };
  const heads = shown.map(([head, , kind]) => html("th", { class: kind }, head));
  return html("div", { class: "scroll" },
    html("table", {},
      html("thead", {}, html("tr", {}, heads)),
      html("tbody", {}, items.map((item) => html("tr", {}, shown.map(cell(item)))))));
}
