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
let listedIds = "";

export function showNotice({ title, detail, covers }) {
  const notice = byId("notice");
  if (title !== waiting.title) waiting = { title, since: performance.now() };
  const betweenHints = !covers && !notice.classList.contains("covers");
  if (betweenHints && performance.now() - waiting.since < HINT_AFTER_MS) return;
  notice.classList.toggle("covers", covers);
  setText(byId("notice-title"), title);
  setText(byId("notice-detail"), detail);
}

export function showTags(feed, pictures) {
  const parts = [
    EVIDENCE[feed.face?.evidence],
    feed.status?.label,
    feed.running && !pictures && "No picture with a read-only token",
  ];
  const words = parts.filter(Boolean).join(" · ");
  setShown(byId("simulated"), feed.status?.simulated || feed.frame?.simulated);
  setShown(byId("evidence"), words);
  setText(byId("evidence"), words);
}

export function showFaceChoice(feed) {
  const group = byId("faces");
  const ids = feed.faces.map(({ id }) => id).sort((a, b) => a - b);
  if (ids.join() !== listedIds) {
    listedIds = ids.join();
    group.replaceChildren(
      ...ids.map((id) => Object.assign(element("button", "", `Face ${id}`), { value: id })),
    );
  }
  for (const button of group.children)
    setAttribute(button, "aria-pressed", Number(button.value) === feed.followedId);
  setShown(group, ids.length > 1);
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
