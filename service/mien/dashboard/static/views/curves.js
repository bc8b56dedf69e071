// The range image, shaded, under its level curves. A curve that has moved from the neutral face
// changes colour and thickens.

import { byId, setShown, setText } from "./dom.js";
import { smoothed, traceContours } from "./relief.js";
import { surface, themeColor } from "./surface.js";

const LEVEL_STEP_MM = 3;
const FULL_MOVE_MM = 5;
const NOISE_MM = 0.7;
const CLIFF_MM = 13; // across one cell, as inside an open mouth, where the curves would merge into a blot
const SHADES = 4; // on each side of rest
const SHADED_DEPTH_MM = 70;

const range = document.createElement("canvas");
let relief = null;

const channels = (name) => [1, 3, 5].map((start) => parseInt(themeColor(name).slice(start, start + 2), 16));
const mix = (from, to, share) => from.map((value, i) => Math.round(value + (to[i] - value) * share));

function shadeRange(heightMm, rows, columns) {
  const far = channels("--relief-far");
  const near = channels("--relief-near");
  const image = new ImageData(columns, rows);
  heightMm.forEach((height, cell) => {
    if (Number.isNaN(height)) return;
    const facingUp = heightMm[cell + columns] - heightMm[cell - columns] || 0;
    const light = Math.max(0, Math.min(1, 0.85 + height / SHADED_DEPTH_MM + facingUp / 25));
    for (let i = 0; i < 3; i++) image.data[4 * cell + i] = far[i] + (near[i] - far[i]) * light;
    image.data[4 * cell + 3] = 255;
  });
  range.width = columns;
  range.height = rows;
  range.getContext("2d").putImageData(image, 0, 0);
}

function curvesByShade(heightMm, movedMm, rows, columns) {
  const paths = Array.from({ length: 2 * SHADES + 1 }, () => new Path2D());
  traceContours(heightMm, rows, columns, LEVEL_STEP_MM, (x0, y0, x1, y1, cell) => {
    const below = cell + columns;
    const drop = Math.hypot(heightMm[cell] - heightMm[below + 1], heightMm[cell + 1] - heightMm[below]);
    if (drop > CLIFF_MM) return;
    const moved = (movedMm[cell] + movedMm[below + 1]) / 2 || 0;
    const strength = Math.max(0, Math.min(1, (Math.abs(moved) - NOISE_MM) / (FULL_MOVE_MM - NOISE_MM)));
    const path = paths[SHADES + Math.sign(moved) * Math.round(SHADES * strength)];
    path.moveTo(x0, y0);
    path.lineTo(x1, y1);
  });
  return paths;
}

const repaint = surface(byId("curves"), (context, width, height) => {
  if (!relief) return;
  const { rows, columns } = relief;
  const scale = Math.min(width / columns, height / rows);
  context.translate((width - scale * columns) / 2, (height - scale * rows) / 2);
  context.scale(scale, scale);
  const [heightMm, movedMm] = [relief.heightMm, relief.movedMm].map((grid) => smoothed(grid, rows, columns));
  shadeRange(heightMm, rows, columns);
  context.drawImage(range, 0, 0);
  context.translate(0.5, 0.5);
  const [inward, rest, outward] = ["--curve-in", "--curve-rest", "--curve-out"].map(channels);
  curvesByShade(heightMm, movedMm, rows, columns).forEach((path, index) => {
    const strength = Math.abs(index - SHADES) / SHADES;
    context.strokeStyle = `rgb(${mix(rest, index < SHADES ? inward : outward, strength)})`;
    // Lines of under a pixel take a much faster path through the rasteriser, and most curves are at rest.
    context.lineWidth = (0.9 + 1.3 * strength ** 3) / scale;
    context.stroke(path);
  });
});

setText(byId("curves-step"), `every ${LEVEL_STEP_MM} mm of depth`);
setText(byId("scale-in"), `${FULL_MOVE_MM} mm in`);
setText(byId("scale-out"), `${FULL_MOVE_MM} mm out`);

/** The panel is there only for a stream that has shown depth. */
export function showCurves(latest, streamHasDepth) {
  setShown(byId("curves-panel"), streamHasDepth);
  setShown(byId("curves-empty"), !latest);
  if (latest === relief) return;
  relief = latest;
  repaint();
}
