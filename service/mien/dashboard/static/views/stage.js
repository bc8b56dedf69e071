// What stands on and under the picture: the notice, the tags, the choice of face and its pose.

import { byId, element, setAttribute, setShown, setText } from "./dom.js";

// A hint has to hold this long, or a face at the edge of a warning would make it flicker.
const HINT_AFTER_MS = 400;
const EVIDENCE = {
  depth: "Depth",
  color: "Colour",
  "depth,color": "Depth and colour",
  "color,depth": "Depth and colour",
};

let waiting = { title: null, since: 0 };
let hintTimer;
const faceButtons = new Map();

export function showNotice({ title, detail, covers }) {
  const notice = byId("notice");
  if (title !== waiting.title) waiting = { title, since: performance.now() };
  const betweenHints = !covers && !notice.classList.contains("covers");
  const leftMs = waiting.since + HINT_AFTER_MS - performance.now();
  clearTimeout(hintTimer);
  if (betweenHints && leftMs > 0) {
    // A photo brings no next frame that would show it.
    hintTimer = setTimeout(() => showNotice({ title, detail, covers }), leftMs);
    return;
  }
  notice.classList.toggle("covers", covers);
  setText(byId("notice-title"), title);
  setText(byId("notice-detail"), detail);
}

export function showTags(feed, pictures, file) {
  const parts = [
    EVIDENCE[feed.face?.evidence],
    feed.status?.label,
    feed.running && !pictures && "No picture with a read-only token",
  ];
  const words = parts.filter(Boolean).join(" · ");
  setShown(byId("simulated"), feed.status?.simulated || feed.frame?.simulated);
  const leftOut = feed.current?.faces_left_out;
  const more = leftOut === 1 ? "1 more face isn't" : `${leftOut} more faces aren't`;
  setShown(byId("left-out"), leftOut);
  setText(byId("left-out"), leftOut ? `Face limit reached: at least ${more} read` : "");
  setShown(byId("close-file"), file);
  setShown(byId("evidence"), words);
  setText(byId("evidence"), words);
}

function addFaceButton(group, id) {
  const button = Object.assign(element("button", "", `Face ${id}`), { value: id });
  group.insertBefore(button, [...group.children].find(({ value }) => Number(value) > id) ?? null);
  faceButtons.set(id, button);
}

/** Buttons come and go one by one, and never from under the keyboard's focus. */
export function showFaceChoice({ faces, face, waiting }) {
  const group = byId("faces");
  const ids = faces.map(({ id }) => id);
  for (const id of ids) if (!faceButtons.has(id)) addFaceButton(group, id);
  for (const [id, button] of faceButtons) {
    setAttribute(button, "aria-pressed", id === face?.id);
    setAttribute(button, "aria-disabled", ids.includes(id) ? null : true);
    if (ids.includes(id) || button.matches(":focus-visible")) continue;
    button.remove();
    faceButtons.delete(id);
  }
  setShown(group, ids.length > 1 || waiting || group.querySelector(":focus-visible"));
}

export function onFaceChosen(follow) {
  byId("faces").addEventListener(
    "click",
    ({ target }) => target.matches("button") && follow(Number(target.value)),
  );
}

export function showPose(face, hasDepth) {
  for (const angle of ["yaw", "pitch", "roll"]) {
    setText(byId(angle), face ? `${Math.round(face.pose[angle])}°`.replace("-", "−") : "–");
  }
  const noseMm = face?.pose.position_mm;
  setShown(byId("distance").parentElement, hasDepth);
  setText(byId("distance"), noseMm ? `${Math.round(noseMm[2] / 10)} cm` : "–");
}
