// The words for each state. One that `covers` the picture says why there is nothing live to see.

import { isCovered } from "./face.js";

const covering = (title, detail) => ({ title, detail: detail ?? "", covers: true });
const hint = (title, detail = "") => ({ title, detail, covers: false });

const COVERED = hint("Partly covered.", "What is hidden isn't read.");
const WARNINGS = new Map([
  ["too_far", hint("Too far.", "Come closer to the camera.")],
  ["too_dark", hint("Too dark.", "Put more light on the face.")],
  ["turned_away", hint("Turned away.", "Face the camera.")],
  ["too_bright", hint("Too bright.", "Move out of the direct light.")],
  ["out_of_frame", hint("Partly out of view.", "Move to the middle.")],
  ["poor_fit", hint("Hard to follow.", "Hold still for a moment.")],
]);

const STOPPED = {
  starting: ["Starting the source…", "This takes longest on a first run."],
  stalled: ["Source stalled", "No frame has come for a while. Waiting for the next."],
  lost: ["Source lost", "Mien keeps trying to reopen it."],
  ended: ["The stream has ended", "Its source has no more frames."],
};

function serverNotice({ state, tokenRefused }, feed) {
  if (state === "connecting") return covering("Connecting…");
  if (state === "offline" && !feed.status)
    return covering("No connection", "The server isn't answering. This page reconnects by itself.");
  if (tokenRefused)
    return covering("Wrong token", "The server doesn't know the token that this page was given.");
  if (state === "locked")
    return covering("Token needed", "This server shows its streams only to those who have its token.");
  return null;
}

function senderNotice({ state, source, stream, frozen }, feed) {
  const shown = stream === feed.name;
  if (state === "opening" && !source.file)
    return covering(
      "Waiting for your camera…",
      "Allow it when the browser asks. The server analyses each picture, and stores none.",
    );
  if (state === "done" && source.kind === "video")
    return covering("The video has ended", "Download CSV has its readings. The server has stored nothing.");
  if (state === "on" && shown && frozen && !source.file && !feed.current)
    return covering("Your camera has frozen", "Its picture isn't changing, so nothing is being read.");
  if (["opening", "connecting"].includes(state) || (state === "on" && shown && feed.model === null))
    return covering(source.file ? `Opening ${source.label}…` : "Starting your camera…");
  return null;
}

function streamNotice({ mayChange, streams }, feed) {
  if (!feed.name)
    return covering(
      "No streams yet",
      mayChange
        ? "Choose “Use my camera”, or drop a video or a photo here."
        : "One will show here as soon as it starts.",
    );
  if (!feed.status && feed.problem) {
    const listed = streams.some(({ name }) => name === feed.name);
    const absent = "There is no stream of this name now. It will show here as soon as it starts.";
    return covering(`Waiting for ${feed.name}`, listed ? feed.problem : absent);
  }
  if (!feed.status) return covering(feed.model === null ? "Connecting…" : "Reconnecting…");
  const { state, detail } = feed.status;
  if (state === "running" && feed.stale)
    return covering("Not live", "Readings have stopped arriving. This page carries on when they do.");
  if (state === "running") return feed.frame ? null : covering("Waiting for a frame…");
  const [title, words] = STOPPED[state];
  return covering(
    title,
    detail && state === "lost" ? `${sentence(detail)} ${words}` : sentence(detail ?? words),
  );
}

/** Advice is for someone in front of a camera, and would be odd about a file. */
function faceNotice({ frame, face, person, waiting }, advises) {
  const advice = ({ title, detail }) => hint(title, advises ? detail : "");
  if (frame.error) return hint("Unreadable frame.", frame.error);
  if (waiting && person.hasLeft(frame)) return hint("The face you chose has left.", "Choose one to follow.");
  if (waiting) return hint(`Waiting for face ${person.id}.`, "Or choose another.");
  if (!face) return advice(hint("No face in view.", "Face the camera, within 2 m and in good light."));
  if (isCovered(face)) return COVERED;
  const [warning] = face.warnings;
  return warning ? advice(WARNINGS.get(warning) ?? hint(sentence(warning.replaceAll("_", " ")))) : hint("");
}

export const withFullStop = (text) => (/[.?!…]$/.test(text) ? text : `${text}.`);
export const sentence = (text) => withFullStop(text.charAt(0).toUpperCase() + text.slice(1));

export function currentNotice(server, sender, feed) {
  return (
    serverNotice(server, feed) ??
    senderNotice(sender, feed) ??
    streamNotice(server, feed) ??
    faceNotice(feed, !sender.source?.file)
  );
}
