// Which neutral face is in use, and the commands that capture and forget one.

import { sentence } from "../app/notices.js";
import { byId, setAttribute, setShown, setText } from "./dom.js";
import { hideBanner, showBanner } from "./masthead.js";

// Whoever has just clicked needs a moment to look up and let go.
const RELAX_MS = 1200;
const DONE_MS = 1500;
const BASELINES = { population: "Average", learning: "Learning…", personal: "Learned" };
const WAITING = "The pinned neutral is waiting for its person, and reads nobody else.";

const capture = byId("capture");
const forget = byId("forget");

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const isOff = (button) => button.hasAttribute("aria-disabled");

export function setUpNeutral(neutrals, currentFeed) {
  const resting = capture.textContent;

  async function attempt(failure, change) {
    hideBanner();
    try {
      await change();
    } catch (error) {
      showBanner(failure, sentence(error.message));
    }
  }

  capture.addEventListener("click", async () => {
    if (isOff(capture) || capture.textContent !== resting) return;
    const feed = currentFeed();
    const { person } = feed;
    await attempt("No neutral face was captured.", async () => {
      setText(capture, "Relax your face…");
      await pause(RELAX_MS);
      // The person of the click, whoever is followed by now.
      const face = person.faceIn(feed.current);
      if (!face) throw new Error("The face left the picture. Try again.");
      await neutrals.capture(feed.name, face);
      setText(capture, "Captured");
      await pause(DONE_MS);
    });
    setText(capture, resting);
  });
  forget.addEventListener("click", () => {
    if (isOff(forget)) return;
    const { name, faces, face } = currentFeed();
    attempt("The neutral face wasn't forgotten.", () =>
      neutrals.forget(name, faces.length > 1 ? face : null),
    );
  });
}

export function showNeutral(feed, mayChange) {
  const { face } = feed;
  setText(byId("baseline"), face?.pinned ? "Pinned" : (BASELINES[face?.baseline] ?? "–"));
  setText(byId("baseline-waiting"), feed.current?.baseline_waiting && !feed.paperModel ? WAITING : "");
  setShown(byId("baseline").parentElement, !feed.paperModel);
  setShown(byId("neutral-commands"), mayChange && !feed.paperModel);
  // A button that was `disabled` whenever a face blinks out would lose the keyboard's focus.
  setAttribute(capture, "aria-disabled", face ? null : true);
  setAttribute(forget, "aria-disabled", feed.running && !feed.waiting ? null : true);
}
