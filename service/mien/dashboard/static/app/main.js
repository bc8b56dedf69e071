// Joins the server, this browser's own source and the chosen stream to the views.

import { showCurves } from "../views/curves.js";
import { byId } from "../views/dom.js";
import { showExpression } from "../views/expression.js";
import { setUpFiles } from "../views/files.js";
import { hideBanner, showBanner, showCommands, showStreams } from "../views/masthead.js";
import { setUpModels } from "../views/models.js";
import { setUpNeutral, showNeutral } from "../views/neutral.js";
import { onFaceClicked, showPicture } from "../views/picture.js";
import { onFaceChosen, showFaceChoice, showNotice, showPose, showTags } from "../views/stage.js";
import { showTimeline } from "../views/timeline.js";
import { setUpToken, showToken } from "../views/token.js";
import { placeDiagram, showUnits } from "../views/units.js";
import { Feed } from "./feed.js";
import { readLink, writeLink } from "./link.js";
import { Neutrals } from "./neutrals.js";
import { currentNotice } from "./notices.js";
import { Preview } from "./preview.js";
import { MAX_ROWS, Recording } from "./recording.js";
import { Sender } from "./sender.js";
import { Server } from "./server.js";
import { Camera, sourceOf } from "./sources.js";

const server = new Server(reconcile);
const sender = new Sender({
  onChange: reconcile,
  onFailure: showBanner,
  onConnected: restoreNeutrals,
  shown,
});
const neutrals = new Neutrals(server, sender);
const recording = new Recording();
let chosen = null;
let prefersOwn = false; // to the chosen stream, while this browser sends one
let feed = new Feed(null, {});
let preview = new Preview(null);
let lastRecorded = null;
let drawing = false;

/** This browser's own source, if that is what the page shows. */
const ownSource = () => (feed.name === sender.stream ? sender.source : null);

function draw() {
  drawing = false;
  const { face } = feed;
  const source = ownSource();
  const ownCamera = source?.kind === "camera";
  const isPhoto = source?.kind === "photo";
  const hasCurves = feed.hasDepth && server.mayChange;
  const relief = preview.latest?.faces.find(({ id }) => id === face?.id)?.relief ?? null;
  showStreams(server, feed, sender);
  showCommands(server, sender, recording);
  showToken(server);
  showNotice(currentNotice(server, sender, feed));
  showPicture(server.mayChange ? preview.latest : feed.frame, face?.id, ownCamera);
  showTags(feed, server.mayChange, source?.file);
  showFaceChoice(feed);
  showPose(face, feed.hasDepth);
  showNeutral(feed, server.mayChange && !isPhoto);
  showCurves(relief, hasCurves);
  placeDiagram(!hasCurves && !feed.paperModel);
  showExpression(feed, server.access);
  showUnits(feed, ownCamera);
  showTimeline(feed, isPhoto);
}

/** However many messages come, the page is drawn at most once a screen refresh, and not while hidden. */
function redraw() {
  if (!drawing) requestAnimationFrame(draw);
  drawing = true;
}

/** With no choice made, the page takes a running stream, and stays with it once it has shown a frame. */
function streamToShow() {
  const others = server.streams.filter(({ name }) => !sender.streams.has(name));
  const present = others.find(({ name }) => name === feed.name);
  if (present && (feed.history.length || present.state === "running")) return present.name;
  return (others.find(({ state }) => state === "running") ?? present ?? others[0])?.name ?? null;
}

function record(frame) {
  const source = ownSource();
  if (source?.kind === "photo" && source === lastRecorded) return; // it may be sent more than once
  lastRecorded = source;
  // A file's name never leaves the browser, and nobody knows when it was captured.
  const ofFile = source?.file && { file: source.file.name, captured_at: null };
  recording.add(server.columns, { ...frame, ...ofFile }, feed);
}

/** Opens and closes sockets, until they are the ones that the page's state calls for. */
function reconcile() {
  if (sender.state !== "off" && !server.mayChange) return sender.stop();
  const sending = ["on", "done"].includes(sender.state) && prefersOwn;
  const name = sending ? sender.stream : (chosen ?? streamToShow());
  if (name !== feed.name) {
    feed.close();
    preview.close();
    feed = new Feed(name, { onChange: redraw, onFrame: record });
    preview = new Preview(name, redraw);
  }
  // A broken network can leave a socket open and silent, but one failed request shouldn't cut a good one.
  const reachable = server.online || (server.state === "offline" && feed.flowing);
  const held = sender.state === "done" && sender.source.kind === "photo";
  // A video's last episodes end with its stream, so the page listens until then.
  const over = held || (sender.state === "done" && !feed.status);
  const live = name !== null && reachable && !over;
  if (live) feed.open(server.token);
  else if (held) feed.hold();
  else feed.close();
  if (live && server.mayChange && !document.hidden) preview.open(server.token);
  else preview.close();
  redraw();
}

function shown() {
  if (!ownSource() || !feed.status) return null;
  return { frame: feed.history.at(-1)?.frame, hasPicture: preview.latest !== null };
}

async function restoreNeutrals(stream) {
  if (await neutrals.restore(stream)) return;
  showBanner("Your captured neutral face was lost.", "The connection broke. Capture it again.");
}

/** The camera goes on while another stream is shown. A file is read only for this page, so it doesn't. */
function choose(name) {
  const own = name === sender.stream;
  chosen = own ? null : name;
  writeLink(own ? null : name);
  prefersOwn = own;
  if (!own && sender.source?.file) sender.stop();
  else reconcile();
}

function send(source) {
  hideBanner();
  writeLink((chosen = null));
  prefersOwn = true;
  sender.start(source, server.token);
}

function followLink() {
  const { stream, token } = readLink();
  if (stream) choose(stream);
  else chosen = null;
  if (token) server.useToken(token);
  else server.refresh();
}

byId("streams").addEventListener("change", ({ target }) => choose(target.value));
byId("camera").addEventListener("click", () =>
  sender.source?.kind === "camera" ? sender.stop() : send(new Camera()),
);
byId("close-file").addEventListener("click", () => {
  sender.stop();
  byId("open-file").focus();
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
setUpFiles(server, { onModels: setUpModels(server), onMedia: async (file) => send(await sourceOf(file)) });
setUpNeutral(neutrals, () => feed);
setUpToken(server);
document.addEventListener("visibilitychange", reconcile);
addEventListener("hashchange", followLink);

draw();
followLink();
