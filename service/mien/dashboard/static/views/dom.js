// Small helpers for the views. Words only ever reach the page as text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function svgElement(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Writing the same value again would still cost a layout, and make a screen reader repeat itself.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function setAttribute(node, name, value) {
  if (value === null) node.removeAttribute(name);
  else if (node.getAttribute(name) !== String(value)) node.setAttribute(name, value);
}

export function setShown(node, shown) {
  node.toggleAttribute("hidden", !shown);
}

export const percent = (probability) => `${Math.round(probability * 100)}%`;

/** A bar that is also a meter to a screen reader. */
export function meter(label, maximum) {
  const fill = element("i");
  const bar = element("div", "bar", fill);
  bar.setAttribute("role", "meter");
  bar.setAttribute("aria-label", label);
  bar.setAttribute("aria-valuemax", maximum);
  return {
    bar,
    set(value) {
      setAttribute(bar, "aria-valuenow", value.toFixed(2));
      fill.style.transform = `scaleX(${(value / maximum).toFixed(2)})`;
    },
  };
}

export function showOutcome(node, words, failed = false) {
  setText(node, words);
  node.classList.toggle("failed", failed);
}
