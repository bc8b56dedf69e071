// The leading expression, its phase, and a bar and a count of episodes for each class.

import { expressionOf, isCovered, topClass } from "../app/face.js";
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
  count.title = "This face's episodes so far";
  item.style.setProperty("--color", classColor(name, classes));
  return { name, item, probability, value, count };
}

function whyUnread({ face, running, waiting }) {
  if (face) return isCovered(face) ? "Can't tell" : "Not yet read";
  return running && !waiting ? "No face" : "No reading";
}

export function showExpression(feed, access) {
  const { classes, model, paperModel, face } = feed;
  const { episodeCounts } = feed.person;
  if (classes !== listed) {
    listed = classes;
    rows = classes.map((name) => row(name, classes));
    byId("classes").replaceChildren(...rows.map(({ item }) => item));
  }
  // Under --aus-only a stream has no classes. Before there is one, only a server knows what it will have.
  const expected = access?.role === "server" && !access.aus_only;
  setShown(byId("expression-panel"), model === null ? expected : classes.length);
  setText(byId("model-name"), model === null ? "" : `Model: ${model}`);
  const leading = topClass(face);
  setText(byId("top-class"), leading ?? whyUnread(feed));
  byId("top-class").classList.toggle("idle", !leading);
  setShown(byId("phases"), !paperModel);
  setShown(byId("partly-seen"), leading && isCovered(face));
  setShown(byId("no-neutral"), classes.length && !classes.includes("neutral"));
  for (const step of byId("phases").children) {
    setAttribute(step, "aria-current", leading && step.dataset.phase === face.phase ? "step" : null);
  }
  for (const { name, item, probability, value, count } of rows) {
    const share = expressionOf(face)?.[name] ?? null;
    probability.set(share ?? 0);
    setText(value, share === null ? "" : percent(share));
    setText(count, episodeCounts.has(name) ? `×${episodeCounts.get(name)}` : "");
    item.classList.toggle("leading", name === leading);
  }
}
