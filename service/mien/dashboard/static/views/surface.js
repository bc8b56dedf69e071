// A canvas that stays sharp at any size and repaints when its size or the colour scheme changes.

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const MAX_PIXEL_RATIO = 2;

// Reading a computed style while drawing would make the browser work out the page's styles twice a frame.
const themeColors = new Map();
darkScheme.addEventListener("change", () => themeColors.clear());

export function themeColor(name) {
  if (!themeColors.has(name)) {
    themeColors.set(name, getComputedStyle(document.documentElement).getPropertyValue(name).trim());
  }
  return themeColors.get(name);
}

export const font = (sizePx, weight = 400) => `${weight} ${sizePx}px Inter, system-ui, sans-serif`;

/** `paint(context, width, height)` works in CSS pixels. Returns the function that repaints. */
export function surface(canvas, paint) {
  const context = canvas.getContext("2d");
  let width = 0;
  let height = 0;
  let onScreen = true;

  function repaint() {
    if (!width || !height || !onScreen) return;
    context.setTransform(canvas.width / width, 0, 0, canvas.height / height, 0, 0);
    context.clearRect(0, 0, width, height);
    context.save();
    paint(context, width, height);
    context.restore();
  }

  new ResizeObserver(([entry]) => {
    ({ width, height } = entry.contentRect);
    const ratio = Math.min(devicePixelRatio, MAX_PIXEL_RATIO);
    canvas.width = Math.round(width * ratio);
    canvas.height = Math.round(height * ratio);
    repaint();
  }).observe(canvas);
  new IntersectionObserver(
    (entries) => {
      onScreen = entries.at(-1).isIntersecting;
      repaint();
    },
    { rootMargin: "100px" },
  ).observe(canvas);
  darkScheme.addEventListener("change", repaint);
  return repaint;
}
