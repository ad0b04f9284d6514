// Lets the keyboard reach the items of a picture or a list, which is one stop for the Tab key.

const MOVES = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Home", "End"];

/** The attributes of an item. Its `key` tells it from the others, even after a redraw. */
const stop = (key, onclick) => ({ "data-key": key, tabindex: -1, role: "button", onclick });

/** The items in rows from the top, each from the left. */
function itemRows(items) {
  const spots = items.map((item) => {
    const box = (item.querySelector("rect") ?? item).getBoundingClientRect();
    return { item, left: box.left, right: box.right, y: Math.round(box.top + box.height / 2) };
  });
  spots.sort((a, b) => a.y - b.y || a.left - b.left);
  return [...groupBy(spots, (spot) => spot.y).values()];
}

/** The item to which a key leads: undefined at an edge, and null for a key that is no move. */
function itemAfter(key, from, items) {
  if (!MOVES.includes(key)) return null;
  const rows = itemRows(items);
  const y = rows.findIndex((row) => row.some((spot) => spot.item === from));
  const x = rows[y].findIndex((spot) => spot.item === from);
  const middle = (rows[y][x].left + rows[y][x].right) / 2;
  const distance = (spot) => Math.max(spot.left - middle, middle - spot.right);
  const nearest = (row) => row?.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  return {
    ArrowLeft: rows[y][x - 1], ArrowRight: rows[y][x + 1], Home: rows[y][0], End: rows[y].at(-1),
    ArrowUp: nearest(rows[y - 1]), ArrowDown: nearest(rows[y + 1]),
  }[key]?.item;
}

/**
 * Arrow keys move among the items in `root` while one has the focus, and Enter or Space clicks it.
 * Returns a function to call after the items are made. It runs `redraw`, and keeps the focus.
 */
function navigable(root) {
  const items = () => [...root.querySelectorAll("[data-key]")];
  let current = null;

  function makeCurrent(item) {
    if (current) current.tabIndex = -1;
    current = item;
    if (current) current.tabIndex = 0;
  }

  root.addEventListener("focusin", ({ target }) => target.dataset.key && makeCurrent(target));
  root.addEventListener("keydown", (event) => {
    if (event.target !== current || event.altKey || event.ctrlKey || event.metaKey) return;
    const isClick = event.key === "Enter" || event.key === " ";
    const next = itemAfter(event.key, current, items());
    if (isClick || next !== null) event.preventDefault();
    if (isClick) current.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    else next?.focus();
  });

  return (redraw = () => {}) => {
    const hadFocus = current === document.activeElement;
    redraw();
    const all = items();
    makeCurrent(all.find((item) => item.dataset.key === current?.dataset.key) ?? all[0]);
    if (hadFocus) current?.focus({ preventScroll: true });
  };
}
