// The action units by name: probability as a number, intensity as a bar, and which have been seen.

import { isCovered } from "../app/face.js";
import { byId, element, meter, percent, setAttribute, setShown, setText } from "./dom.js";
import { FACS, unitName, unitNumber } from "./facs.js";
import { showPuppet } from "./puppet.js";

const MAX_INTENSITY = 5;
const DARE_MS = 8000;
const EASIEST_FIRST = ["AU12", "AU02", "AU04", "AU27", "AU09", "AU45"];
const UNSEEABLE = ["n/a", "This camera's evidence can't show this unit"];
const HIDDEN = ["hidden", "This part of the face can't be seen"];

const list = byId("units");
let listed = null;
let rows = [];

function row(unit) {
  const intensity = meter(`${unitName(unit)} intensity`, MAX_INTENSITY);
  const value = element("span", "value");
  const name = element("span", "name", unitName(unit));
  const item = element("li", "", element("span", "number", unitNumber(unit)), name, value, intensity.bar);
  item.dataset.unit = unit;
  return { unit, item, value, intensity };
}

/** Something to try next, for a person at their own camera. */
function dare(units, seen) {
  const left = units.filter((unit) => !seen.has(unit) && FACS.get(unit)?.dare);
  if (!left.length) return "You have made them all.";
  const easy = EASIEST_FIRST.filter((unit) => left.includes(unit));
  const choice = easy.length ? easy : left;
  // Moving on with time keeps one hard unit from holding up the rest.
  return `Try this: ${FACS.get(choice[Math.floor(performance.now() / DARE_MS) % choice.length]).dare}`;
}

/** The diagram takes the level curves' place when there are none. */
export function placeDiagram(alone) {
  const [diagram, panel, body] = ["diagram", "diagram-panel", "units-body"].map(byId);
  if (alone && diagram.parentElement !== panel) panel.append(diagram);
  if (!alone && diagram.parentElement !== body) body.prepend(diagram);
  setShown(panel, alone);
}

export function showUnits({ aus, paperModel, face, person: { seenUnits } }, ownCamera) {
  setShown(byId("units-panel"), !paperModel);
  if (aus !== listed) {
    listed = aus;
    rows = aus.map(row);
    list.replaceChildren(...rows.map(({ item }) => item));
    list.style.setProperty("--rows", Math.max(1, Math.ceil(aus.length / 2)));
  }
  const [mark, cause] = isCovered(face) ? HIDDEN : UNSEEABLE;
  for (const { unit, item, value, intensity } of rows) {
    const probability = face?.aus[unit];
    const unseeable = probability === null;
    setText(value, unseeable ? mark : probability === undefined ? "" : percent(probability));
    setAttribute(item, "title", unseeable ? cause : null);
    intensity.set(face?.intensity[unit] ?? 0);
    item.classList.toggle("unseeable", unseeable);
    item.classList.toggle("active", Boolean(face?.active_aus.includes(unit)));
    item.classList.toggle("seen", seenUnits.has(unit));
  }
  const seen = aus.filter((unit) => seenUnits.has(unit)).length;
  setText(byId("units-seen"), aus.length ? `${seen} of ${aus.length} seen` : "");
  setText(byId("dare"), ownCamera && aus.length ? dare(aus, seenUnits) : "");
  showPuppet(face, ownCamera);
}
