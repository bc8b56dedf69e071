// The words for each state. One that `covers` the picture says why there is nothing live to see.

const covering = (title, detail) => ({ title, detail: detail ?? "", covers: true });
const hint = (title, detail = "") => ({ title, detail, covers: false });

const WARNINGS = new Map([
  ["too_far", hint("Too far.", "Come closer to the camera.")],
  ["too_dark", hint("Too dark.", "Put more light on the face.")],
  ["turned_away", hint("Turned away.", "Face the camera.")],
  ["too_bright", hint("Too bright.", "Move out of the direct light.")],
  ["out_of_frame", hint("Partly out of view.", "Move to the middle.")],
  ["covered", hint("Partly covered.", "Keep hands and hair off the face.")],
  ["poor_fit", hint("Hard to follow.", "Hold still for a moment.")],
]);

const STOPPED = {
  starting: ["Starting the source…", "This takes longest on a first run."],
  stalled: ["Source stalled", "No frame has come for a while. Waiting for the next."],
  lost: ["Source lost", "Mien keeps trying to reopen it."],
  ended: ["The stream has ended", "Its source has no more frames."],
};

function serverNotice({ state }, feed) {
  if (state === "connecting") return covering("Connecting…");
  if (state === "offline" && !feed.status)
    return covering("No connection", "The server isn't answering. This page reconnects by itself.");
  if (state === "locked")
    return covering("Token needed", "This server shows its streams only to those who have its token.");
  return null;
}

function cameraNotice({ state }) {
  if (state === "asking")
    return covering(
      "Waiting for your camera…",
      "Allow it when the browser asks. The server analyses each picture, and stores none.",
    );
  return state === "starting" ? covering("Starting your camera…") : null;
}

function streamNotice(server, feed) {
  if (!feed.name)
    return covering(
      "No streams yet",
      server.mayChange ? "Choose “Use my camera” to start one." : "One will show here as soon as it starts.",
    );
  if (!feed.status && feed.problem) return covering(`Waiting for ${feed.name}`, feed.problem);
  if (!feed.status) return covering(feed.model === null ? "Connecting…" : "Reconnecting…");
  if (feed.running) return feed.frame ? null : covering("Waiting for a frame…");
  const { state, detail } = feed.status;
  const [title, words] = STOPPED[state];
  return covering(
    title,
    detail && state === "lost" ? `${sentence(detail)} ${words}` : sentence(detail ?? words),
  );
}

function faceNotice({ frame, face }) {
  if (frame.error) return hint("Unreadable frame.", frame.error);
  if (!face) return hint("No face in view.", "Face the camera, within 2 m and in good light.");
  const [warning] = face.warnings;
  return warning ? (WARNINGS.get(warning) ?? hint(sentence(warning.replaceAll("_", " ")))) : hint("");
}

const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!…]$/.test(text) ? "" : ".");

export function currentNotice(server, camera, feed) {
  return serverNotice(server, feed) ?? cameraNotice(camera) ?? streamNotice(server, feed) ?? faceNotice(feed);
}
