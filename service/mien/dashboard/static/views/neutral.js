// Which neutral face is in use, and the commands that capture and forget one.

import { streamPath } from "../mien.js";
import { byId, setShown, setText } from "./dom.js";
import { hideBanner, showBanner } from "./masthead.js";

// Whoever has just clicked needs a moment to look up and let go.
const RELAX_MS = 1200;
const DONE_MS = 1500;
const BASELINES = { population: "Average", learning: "Learning…", personal: "Learned" };
const WAITING = "The pinned neutral is waiting for its person, and reads nobody else.";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function setUpNeutral(server, currentFeed) {
  const capture = byId("capture");
  const resting = capture.textContent;

  async function change(method, feed, failure) {
    const face = feed.faces.length > 1 ? `?face=${feed.followedId}` : "";
    hideBanner();
    try {
      await server.request(streamPath(feed.name, "baseline") + face, { method });
      return true;
    } catch (error) {
      showBanner(failure, error.message);
      return false;
    }
  }

  capture.addEventListener("click", async () => {
    const feed = currentFeed();
    if (capture.textContent !== resting) return;
    setText(capture, "Relax your face…");
    await pause(RELAX_MS);
    if (await change("POST", feed, "No neutral face was captured.")) {
      setText(capture, "Captured");
      await pause(DONE_MS);
    }
    setText(capture, resting);
  });
  byId("forget").addEventListener("click", () =>
    change("DELETE", currentFeed(), "The neutral face wasn't forgotten."),
  );
}

export function showNeutral(feed, mayChange) {
  const { face } = feed;
  setText(byId("baseline"), face?.pinned ? "Pinned" : (BASELINES[face?.baseline] ?? "–"));
  setText(byId("baseline-waiting"), feed.baselineWaiting && !feed.paperModel ? WAITING : "");
  setShown(byId("baseline").parentElement, !feed.paperModel);
  setShown(byId("neutral-commands"), mayChange && !feed.paperModel);
  byId("capture").toggleAttribute("disabled", !feed.running);
  byId("forget").toggleAttribute("disabled", !feed.running);
}
