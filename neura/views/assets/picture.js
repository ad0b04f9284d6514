// What the drawings share.

/** The name of the shape that it is in: a tooltip, and what a screen reader says. */
const tip = (text) => svg("title", {}, text);

/** A line that shows the tip of the item that has the focus or the pointer, or else `hint`. */
function readout(drawing, hint) {
  const line = html("p", { class: "note readout" }, hint);
  const show = (node) => {
    const item = drawing.contains(node) ? node.closest("g:has(> title)") : null;
    line.textContent = item?.querySelector("title").textContent ?? hint;
  };
  drawing.parentNode.addEventListener("focusin", ({ target }) => show(target));
  drawing.addEventListener("pointerover", ({ target }) => show(target));
  drawing.addEventListener("pointerleave", () => show(document.activeElement));
  return line;
}

/** A head at (x, y) for an arrow that goes along (dx, dy). */
function arrowHead(x, y, dx, dy, size = 6) {
  const scale = size / (Math.hypot(dx, dy) || 1);
  const [u, v] = [dx * scale, dy * scale];
  const corners = `${x - u - v / 2},${y - v + u / 2} ${x - u + v / 2},${y - v - u / 2}`;
  return svg("polygon", { points: `${x},${y} ${corners}` });
}

/** A rectangle around the origin. */
const box = (width, height, rx) =>
  svg("rect", { x: -width / 2, y: -height / 2, width, height, rx });

/**
 * A drawing in a pane that scrolls. "Fit" shows all of it, at a scale of at most `most`. It starts
 * like that or, given a `least` scale, as wide as the pane.
 */
function zoomable(drawing, width, height, { least, most }) {
  const pane = html("div", { class: "pane" }, drawing);
  drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const fit = () => {
    drawing.style.width = `min(100%, (var(--room) - 2px) * ${width / height}, ${width * most}px)`;
  };
  const zoom = (factor) => () => {
    const before = drawing.getBoundingClientRect().width;
    const after = Math.min(Math.max(before * factor, 160), 3 * width);
    const [x, y] = [pane.clientWidth / 2, pane.clientHeight / 2];
    const [left, top] = [pane.scrollLeft + x, pane.scrollTop + y];
    drawing.style.width = `${after}px`;
    pane.scrollTo((left * after) / before - x, (top * after) / before - y);
  };
  if (least) drawing.style.width = `clamp(${width * least}px, 100%, ${width * most}px)`;
  else fit();
  const controls = html("span", { class: "group" },
    button("−", zoom(1 / 1.4), { "aria-label": "Zoom out" }),
    button("Fit", fit),
    button("+", zoom(1.4), { "aria-label": "Zoom in" }));
  return { pane, controls };
}

/** Scrolls the pane, and not the page, until the node is in sight. */
function reveal(pane, node) {
  const [outer, inner] = [pane.getBoundingClientRect(), node.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    pane.scrollTop += inner.top - outer.top - outer.height / 3;
  }
  if (inner.width < outer.width && (inner.left < outer.left || inner.right > outer.right)) {
    pane.scrollLeft += inner.left - outer.left - outer.width / 2;
  }
}
