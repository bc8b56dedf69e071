// Mien for web pages: subscriptions that reconnect by themselves. It has no imports, so it can be copied.
// Every function takes `url`, the server's address (default: where this file came from), and `token`.

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 4000;
const BAD_REQUEST = 4400;
const NO_WEBSOCKET =
  "The server answers, but no WebSocket opens. A proxy must pass WebSockets on, and Mien needs its --public-url.";

const HANDLERS = {
  hello: "onHello",
  frame: "onFrame",
  status: "onStatus",
  episode: "onEpisode",
  dropped: "onDropped",
};

function address(path, url) {
  const base = url ? new URL(url, location.href) : new URL("..", import.meta.url);
  base.pathname = base.pathname.replace(/\/?$/, "/");
  return new URL(path, base);
}

export const streamPath = (stream, endpoint) => `v1/streams/${encodeURIComponent(stream)}/${endpoint}`;

/** Calls the HTTP API, and gives its JSON, or null. A refusal is an Error with the HTTP `status`. */
export async function request(path, { url, token, ...init } = {}) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(address(path, url), { ...init, headers });
  const { status } = response;
  const hasJson = status !== 204 && response.headers.get("content-type")?.includes("json");
  const body = hasJson ? await response.json() : null;
  if (response.ok) return body;
  throw Object.assign(new Error(body?.error ?? `The server answered with status ${status}.`), { status });
}

/**
 * A WebSocket that reopens until `close()`. `onMessage` gets parsed JSON or an ArrayBuffer, and
 * `onClose` the close code and whether the socket had opened.
 */
export function connect(path, { url, token, onOpen, onMessage, onClose } = {}) {
  const target = address(path, url).href.replace(/^http/, "ws");
  // Browsers can't set headers on a WebSocket, and an address would end up in logs.
  const escaped = encodeURIComponent(token).replaceAll("(", "%28").replaceAll(")", "%29");
  const protocols = token ? ["mien", `bearer.${escaped}`] : [];
  let retryMs = FIRST_RETRY_MS;
  let socket, timer;

  function open() {
    let opened = false;
    socket = new WebSocket(target, protocols);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      opened = true;
      onOpen?.();
    };
    socket.onmessage = ({ data }) => {
      const message = typeof data === "string" ? JSON.parse(data) : data;
      if (message.type !== "error") retryMs = FIRST_RETRY_MS;
      onMessage?.(message);
    };
    socket.onclose = ({ code }) => {
      // The random share keeps a restarted server from meeting all its subscribers at once.
      if (code !== BAD_REQUEST) timer = setTimeout(open, retryMs * (0.5 + Math.random() / 2));
      retryMs = Math.min(2 * retryMs, LAST_RETRY_MS);
      onClose?.({ code, opened });
    };
  }

  open();
  return {
    /** Says whether the socket was open to take the data. */
    send(data) {
      const ready = socket.readyState === WebSocket.OPEN;
      if (ready) socket.send(data);
      return ready;
    },
    close() {
      clearTimeout(timer);
      socket.onmessage = socket.onclose = null;
      // Closing a socket that is still opening would be logged as an error.
      socket.onopen = () => socket.close();
      if (socket.readyState === WebSocket.OPEN) socket.close();
    },
  };
}

/**
 * Subscribes to a stream until `close()`. `maxFps`, `fields` and `types` narrow what is sent.
 * Messages go to `onHello`, `onFrame`, `onStatus`, `onEpisode` and `onDropped`. `onError` gets the
 * words of a refusal, and `onDisconnect` is called when messages stop; a new hello ends that gap.
 */
export function subscribe(stream, options = {}) {
  const { url, token, maxFps, fields, types, onDisconnect, onError = console.error } = options;
  const given = Object.entries({ max_fps: maxFps, fields, types }).filter(([, value]) => value !== undefined);
  let greeted = false;
  let refusals = 0;

  // A browser hides why a handshake failed, so the server is asked.
  async function explainRefusal() {
    const answer = await request("v1/access", { url, token }).catch(() => null);
    refusals = answer ? refusals + 1 : 0;
    if (answer?.access === "none") onError("This server needs a valid token.");
    // Once may be a server that came up in between.
    else if (refusals > 1) onError(NO_WEBSOCKET);
  }

  const { close } = connect(`${streamPath(stream, "events")}?${new URLSearchParams(given)}`, {
    url,
    token,
    onOpen: () => (refusals = 0),
    onMessage(message) {
      greeted ||= message.type === "hello";
      if (message.type === "error") onError(message.error);
      else options[HANDLERS[message.type]]?.(message);
    },
    onClose({ opened }) {
      const wasGreeted = greeted;
      greeted = false;
      if (wasGreeted) onDisconnect?.();
      if (!opened) explainRefusal();
    },
  });
  return { close };
}
