// The top of the page: the choice of stream, its figures, the commands, and the banner for failures.

import { byId, setShown, setText } from "./dom.js";

let listed = "";

export function showStreams({ streams, online }, feed, sender) {
  const select = byId("streams");
  const isPastTake = (name) => sender.streams.has(name) && name !== sender.stream;
  const present = streams.map(({ name }) => name).filter((name) => !isPastTake(name));
  const names = [...new Set([...present, feed.name])].filter(Boolean);
  const labels = names.map((name) => {
    const state = streams.find((stream) => stream.name === name)?.state ?? "running";
    return name === sender.stream ? sender.source.label : state === "running" ? name : `${name} (${state})`;
  });
  const look = [...names, ...labels].join();
  if (look !== listed) {
    listed = look;
    select.replaceChildren(...names.map((name, i) => new Option(labels[i], name)));
  }
  if (feed.name && select.value !== feed.name) select.value = feed.name;
  setShown(select, names.length);

  const stream = online && feed.running ? streams.find(({ name }) => name === feed.name) : null;
  const latencyMs = stream?.latency_ms;
  setText(byId("rate"), stream?.fps ? `${Math.round(stream.fps)} fps` : "–");
  setText(byId("latency"), latencyMs ? `${latencyMs.toFixed(latencyMs < 10 ? 1 : 0)} ms` : "–");
  setText(byId("drops"), stream ? String(stream.dropped + feed.framesLost) : "–");
}

export function showCommands(server, sender, recording) {
  const cameraButton = byId("camera");
  const sending = sender.source?.kind === "camera";
  setShown(cameraButton, server.mayChange);
  setText(cameraButton, sending ? "Stop my camera" : "Use my camera");
  cameraButton.classList.toggle("primary", !sending);
  setShown(byId("open-file"), server.mayChange);
  setShown(byId("open-models"), server.mayChange);
  setShown(byId("open-token"), server.access && !server.mayChange);
  byId("download").toggleAttribute("disabled", recording.empty);
}

export function showBanner(title, detail) {
  setShown(byId("banner"), true);
  setText(byId("banner-title"), title);
  setText(byId("banner-detail"), detail);
}

export const hideBanner = () => setShown(byId("banner"), false);

byId("banner-close").addEventListener("click", hideBanner);
