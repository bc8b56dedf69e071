// The mathematics of the level-curve picture. A grid is row by row, with NaN where nothing was seen.

/** A 3×3 binomial blur that leaves holes as they are. Sensor noise would fray the curves. */
export function smoothed(grid, rows, columns) {
  return grid.map((value, cell) => {
    const [row, column] = [Math.floor(cell / columns), cell % columns];
    const reachY = row > 0 && row < rows - 1 ? 1 : 0;
    const reachX = column > 0 && column < columns - 1 ? 1 : 0;
    let sum = 0;
    let weights = 0;
    for (let y = -reachY; y <= reachY; y++) {
      for (let x = -reachX; x <= reachX; x++) {
        const neighbour = grid[cell + y * columns + x];
        if (Number.isNaN(neighbour)) continue;
        const weight = (2 - Math.abs(x)) * (2 - Math.abs(y));
        sum += weight * neighbour;
        weights += weight;
      }
    }
    return Number.isNaN(value) ? NaN : sum / weights;
  });
}

/**
 * Marching squares: calls `segment(x0, y0, x1, y1, cell)` for each piece of every level curve, in grid coordinates.
 * Levels are the multiples of `step`. A cell with a NaN corner has no curve. `cell` is the index
 * of the cell's top left corner.
 */
export function traceContours(heights, rows, columns, step, segment) {
  const crossings = new Float32Array(8);
  for (let y = 0; y < rows - 1; y++) {
    for (let x = 0; x < columns - 1; x++) {
      const cell = y * columns + x;
      const a = heights[cell];
      const b = heights[cell + 1];
      const c = heights[cell + columns + 1];
      const d = heights[cell + columns];
      const highest = Math.max(a, b, c, d);
      for (
        let level = (Math.floor(Math.min(a, b, c, d) / step) + 1) * step;
        level <= highest;
        level += step
      ) {
        let count = 0;
        const cross = (from, to, startX, startY, alongX, alongY) => {
          if (from < level === to < level) return;
          const share = (level - from) / (to - from);
          crossings[count++] = startX + alongX * share;
          crossings[count++] = startY + alongY * share;
        };
        cross(a, b, x, y, 1, 0);
        cross(b, c, x + 1, y, 0, 1);
        cross(d, c, x, y + 1, 1, 0);
        cross(a, d, x, y, 0, 1);
        for (let i = 0; i < count; i += 4) {
          segment(crossings[i], crossings[i + 1], crossings[i + 2], crossings[i + 3], cell);
        }
      }
    }
  }
}
