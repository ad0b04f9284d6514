// Lays out a graph in layers, as Sugiyama's method does, so that no edge runs behind a box.
//
// An edge gets a lane of its own in each layer that it passes, and bends only between layers.
// Boxes and lanes are both cells. `along` counts in the direction of the layers' order, and
// `across` within a layer.

const LANE_BREADTH = 7;
const SWEEPS = 24;

/** Moves the cells, which are in order, as little as it can so that none overlaps the next. */
function spread(cells, room) {
  // Without the breadth of those before it, a cell need only be no further left than they are.
  let taken = 0;
  const offsets = cells.map((cell) => (taken += cell.breadth) - cell.breadth / 2);
  const runs = [];
  cells.forEach((cell, n) => {
    const run = { total: cell.across - offsets[n], size: 1 };
    while (runs.length && runs.at(-1).total / runs.at(-1).size > run.total / run.size) {
      const before = runs.pop();
      run.total += before.total;
      run.size += before.size;
    }
    runs.push(run);
  });
  runs.flatMap((run) => Array(run.size).fill(run.total / run.size)).forEach((shift, n) => {
    cells[n].across = Math.min(Math.max(shift, 0), room - taken) + offsets[n];
  });
}

/** Sweeps up and down the layers, and pulls each cell towards its neighbours. */
function arrange(layers) {
  const room = 1.15 * largest(layers.map((cells) => sum(cells.map((cell) => cell.breadth))));
  for (const cells of layers) {
    cells.forEach((cell, n) => { cell.across = (room * (n + 0.5)) / cells.length; });
  }
  for (const sweep of range(SWEEPS)) {
    for (const cells of sweep % 2 ? layers.toReversed() : layers) {
      for (const cell of cells.filter((each) => each.pulls.size)) {
        const pulls = [...cell.pulls];
        cell.across = sum(pulls.map(([other, weight]) => other.across * weight))
          / sum(pulls.map(([, weight]) => weight));
      }
      spread(cells.sort((a, b) => a.across - b.across), room);
    }
  }
  const cells = layers.flat();
  const first = room - largest(cells.map((cell) => room - cell.across + cell.breadth / 2));
  for (const cell of cells) cell.across -= first;
  return largest(cells.map((cell) => cell.across + cell.breadth / 2));
}

/** The numbers of the layers that an edge passes. One that goes back passes its ends' too. */
const layersPassed = (from, to) =>
  (to > from ? range(to).slice(from + 1) : range(from + 1).slice(to).reverse());

/**
 * `layers` has each layer's nodes. An edge has a `source` and a `target`; those of one `bundle`
 * share their lanes. `size` has a box's `breadth` and `depth`, the `space` between two boxes, and
 * the `gap` between two layers. `point` turns (across, along) into [x, y].
 *
 * Gives the drawing's extent, each node's centre, and each edge's path and the end of that.
 */
function layOut(layers, edges, size, point) {
  const cells = layers.map(() => []);
  const addCell = (layer, breadth) => {
    const along = size.gap + size.depth / 2 + layer * (size.depth + size.gap);
    cells[layer].push({ layer, breadth, along, pulls: new Map() });
    return cells[layer].at(-1);
  };
  const boxes = new Map(layers.flatMap((nodes, layer) =>
    nodes.map((node) => [node, addCell(layer, size.breadth + size.space)])));
  const [lanes, bundles] = [new Map(), groupBy(edges, (edge) => edge.bundle)];
  const routes = edges.map((edge) => {
    const [source, target] = [boxes.get(edge.source), boxes.get(edge.target)];
    const isBack = target.layer <= source.layer;
    const passed = layersPassed(source.layer, target.layer).map((layer) => {
      const key = `${edge.bundle} ${isBack} ${layer}`;
      if (!lanes.has(key)) lanes.set(key, addCell(layer, LANE_BREADTH));
      return lanes.get(key);
    });
    const chain = [source, ...passed, target];
    chain.slice(1).forEach((cell, n) => {
      // Lanes keep straight. A value that many use, such as an index, must not pull them together.
      const isLanes = n > 0 && cell !== target;
      const weight = isLanes ? 4 : 1 / bundles.get(edge.bundle).length;
      cell.pulls.set(chain[n], weight);
      chain[n].pulls.set(cell, weight);
    });
    return { source, passed, target, isBack };
  });
  const breadth = arrange(cells);
  for (const [target, arriving] of groupBy(routes, (route) => route.target)) {
    const from = (route) => (route.passed.at(-1) ?? route.source).across;
    arriving.sort((a, b) => from(a) - from(b)).forEach((route, n) => {
      route.port = target.across + size.breadth * ((n + 1) / (arriving.length + 1) - 0.5);
    });
  }
  return {
    extent: point(breadth, size.gap + layers.length * (size.depth + size.gap)),
    centreOf: (node) => point(boxes.get(node).across, boxes.get(node).along),
    paths: routes.map((route) => routePath(route, size, point)),
  };
}

/** It leaves the far side of its source, and arrives at the near side of its target. */
function routePath({ source, passed, target, isBack, port }, { depth, gap }, point) {
  const at = (across, along) => point(across, along).map((x) => x.toFixed(1)).join(" ");
  let [across, along, heading] = [source.across, source.along + depth / 2, 1];
  let d = `M${at(across, along)}`;
  const bendTo = (nextAcross, nextAlong, nextHeading) => {
    const reach = heading === nextHeading ? gap / 2 : gap * 0.7;
    d += `C${at(across, along + heading * reach)} `
      + `${at(nextAcross, nextAlong - nextHeading * reach)} ${at(nextAcross, nextAlong)}`;
    [across, along, heading] = [nextAcross, nextAlong, nextHeading];
  };
  for (const lane of passed) {
    const way = isBack ? -1 : 1;
    bendTo(lane.across, lane.along - (way * depth) / 2, way);
    along += way * depth;
    d += `L${at(across, along)}`;
  }
  bendTo(port, target.along - depth / 2 - 5, 1);
  return { d, end: point(port, target.along - depth / 2) };
}
