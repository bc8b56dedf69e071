// Joins the server, the camera and the chosen stream to the views.

import { showCurves } from "../views/curves.js";
import { byId } from "../views/dom.js";
import { showExpression } from "../views/expression.js";
import { hideBanner, showBanner, showCommands, showStreams } from "../views/masthead.js";
import { setUpModels } from "../views/models.js";
import { setUpNeutral, showNeutral } from "../views/neutral.js";
import { onFaceClicked, showPicture } from "../views/picture.js";
import { onFaceChosen, showFaceChoice, showNotice, showPose, showTags } from "../views/stage.js";
import { showTimeline } from "../views/timeline.js";
import { setUpToken, showToken } from "../views/token.js";
import { placeDiagram, showUnits } from "../views/units.js";
import { Camera } from "./camera.js";
import { Feed } from "./feed.js";
import { readLink, writeLink } from "./link.js";
import { currentNotice } from "./notices.js";
import { Preview } from "./preview.js";
import { MAX_ROWS, Recording } from "./recording.js";
import { Server } from "./server.js";

const server = new Server(reconcile);
const camera = new Camera({ onChange: followCamera, onFailure: showBanner });
const recording = new Recording();
let chosen = null;
let feed = new Feed(null, {});
let preview = new Preview(null);
let drawing = false;

function draw() {
  drawing = false;
  const { face } = feed;
  const ownCamera = feed.name === camera.stream;
  const hasCurves = feed.hasDepth && server.mayChange;
  const relief = preview.latest?.faces.find(({ id }) => id === face?.id)?.relief ?? null;
  showStreams(server, feed, camera);
  showCommands(server, camera, recording);
  showToken(server);
  showNotice(currentNotice(server, camera, feed));
  showPicture(server.mayChange ? preview.latest : feed.frame, feed.followedId, ownCamera);
  showTags(feed, server.mayChange);
  showFaceChoice(feed);
  showPose(face, feed.hasDepth);
  showNeutral(feed, server.mayChange);
  showCurves(relief, hasCurves);
  placeDiagram(!hasCurves && !feed.paperModel);
  showExpression(feed, face);
  showUnits(feed, face, ownCamera);
  showTimeline(feed);
}

/** However many messages come, the page is drawn at most once a screen refresh, and not while hidden. */
function redraw() {
  if (!drawing) requestAnimationFrame(draw);
  drawing = true;
}

/** With no choice made, the page stays on its stream while that lasts, and then takes the first. */
function streamToShow() {
  const names = server.streams.map(({ name }) => name).filter((name) => name !== camera.stream);
  return chosen ?? (names.includes(feed.name) ? feed.name : (names[0] ?? null));
}

/** Opens and closes sockets, until they are the ones that the page's state calls for. */
function reconcile() {
  if (camera.state !== "off" && !server.mayChange) camera.stop();
  const name = streamToShow();
  if (name !== feed.name) {
    feed.close();
    preview.close();
    const onFrame = (frame) => recording.add(server.columns, frame, feed);
    feed = new Feed(name, { onChange: redraw, onFrame });
    preview = new Preview(name, redraw);
  }
  // A broken network can leave a socket open and silent, but one failed request shouldn't cut a good one.
  const live = name !== null && (server.online || (server.state === "offline" && feed.flowing));
  if (live) feed.open(server.token);
  else feed.close();
  if (live && server.mayChange && !document.hidden) preview.open(server.token);
  else preview.close();
  redraw();
}

function choose(name) {
  chosen = name;
  writeLink(name === camera.stream ? null : name);
  reconcile();
}

function followCamera() {
  if (camera.state === "on") choose(camera.stream);
  else if (camera.state === "off" && chosen === camera.stream) choose(null);
  else redraw();
}

async function followLink() {
  const { stream, token } = readLink();
  chosen = stream;
  // If the server is away just now, the page asks for the token once it is back.
  if (!(token && (await server.offerToken(token).catch(() => false)))) await server.refresh();
}

byId("streams").addEventListener("change", ({ target }) => choose(target.value));
byId("camera").addEventListener("click", () => {
  hideBanner();
  if (camera.state === "off") camera.start(server.token);
  else camera.stop();
});
byId("download").addEventListener("click", () => {
  recording.download();
  if (recording.overflowed) {
    showBanner(
      `The file has the newest ${MAX_ROWS.toLocaleString("en")} rows.`,
      "The page keeps no more. For longer sessions, subscribe from a program.",
    );
  }
});
onFaceChosen((id) => feed.follow(id));
onFaceClicked((id) => feed.follow(id));
setUpModels(server);
setUpNeutral(server, () => feed);
setUpToken(server);
document.addEventListener("visibilitychange", reconcile);
addEventListener("hashchange", followLink);

draw();
followLink();
