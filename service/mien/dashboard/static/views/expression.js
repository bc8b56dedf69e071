// The leading expression, its phase, and a bar and a count of episodes for each class.

import { topClass } from "../app/face.js";
import { byId, element, meter, percent, setAttribute, setShown, setText } from "./dom.js";
import { classColor } from "./palette.js";

let listed = null;
let rows = [];

function row(name, classes) {
  const probability = meter(name, 1);
  const label = element("span", "name", name);
  const value = element("span", "value");
  const count = element("span", "count");
  const item = element("li", "", label, probability.bar, value, count);
  label.title = name;
  count.title = "Episodes so far";
  item.style.setProperty("--color", classColor(name, classes));
  return { name, item, probability, value, count };
}

export function showExpression({ classes, model, paperModel, episodeCounts }, face) {
  if (classes !== listed) {
    listed = classes;
    rows = classes.map((name) => row(name, classes));
    byId("classes").replaceChildren(...rows.map(({ item }) => item));
  }
  // A stream that publishes action units only names its model, and no classes.
  setShown(byId("expression-panel"), model === null || classes.length);
  setText(byId("model-name"), model === null ? "" : `Model: ${model}`);
  const leading = topClass(face);
  setText(byId("top-class"), leading ?? (face ? "Not yet read" : "No face"));
  byId("top-class").classList.toggle("idle", !leading);
  setShown(byId("phases"), !paperModel);
  setShown(byId("no-neutral"), classes.length && !classes.includes("neutral"));
  for (const step of byId("phases").children) {
    setAttribute(step, "aria-current", step.dataset.phase === face?.phase ? "step" : null);
  }
  for (const { name, item, probability, value, count } of rows) {
    const share = face?.expression?.[name];
    probability.set(share ?? 0);
    setText(value, share === undefined ? "" : percent(share));
    setText(count, episodeCounts.has(name) ? `×${episodeCounts.get(name)}` : "");
    item.classList.toggle("leading", name === leading);
  }
}
