// Sends a source of this browser to the server. Each take is a stream of its own.

import { connect, streamPath } from "../mien.js";

// One frame travels while one is analysed. Any more would only wait, and add to the delay.
const MAX_UNANSWERED = 2;
const FROZEN_AFTER_MS = 1000;
// The server still holds the name for a connection that broke, and lets go within seconds.
const NAME_TAKEN = 4409;
const NO_STILLS = 4422;

export class Sender {
  /** off, opening (the source), connecting, on, or done (with a file) */
  state = "off";
  source = null;
  stream = null;
  /** The streams of every take so far. The server's list holds one for a moment after its end. */
  streams = new Set();
  frozen = false;
  #socket = null;
  #worker = null;
  #connection = null; // its counts of frames, while the socket is open
  #encoding = false;
  #sentAt = Infinity;

  /**
   * `shown()` says what the page has received of the stream: its latest `frame` and whether it `hasPicture`,
   * or null before it has subscribed. `onConnected` is awaited after each connection's first frame.
   */
  constructor({ onChange, onFailure, onConnected, shown }) {
    Object.assign(this, { onChange, onFailure, onConnected, shown });
  }

  async start(source, token) {
    this.#release();
    const stream = `${source.kind}-${Math.random().toString(36).slice(2, 6)}`;
    Object.assign(this, { source, stream });
    this.streams.add(stream);
    this.#enter("opening");
    await source.open((...words) => this.source === source && this.#fail(...words));
    if (this.source === source) this.#connect(token);
    else source.close();
  }

  stop() {
    this.#release();
    this.source = this.stream = null;
    this.#enter("off");
  }

  #connect(token) {
    const { source } = this;
    let refusal = null;
    this.#socket = connect(streamPath(this.stream, "ingest"), {
      token,
      onOpen: () => {
        refusal = null;
        this.#connection = { sent: 0, answered: 0, window: 1 };
        if (this.state === "connecting") this.#enter("on");
      },
      onMessage: (message) => (message.type === "ack" ? this.#takeAck(message) : (refusal = message.error)),
      onClose: ({ code }) => {
        const underWay = source.kind === "video" && this.#connection?.sent > 0;
        this.#connection = null;
        if (refusal && code !== NAME_TAKEN) this.#fail(`The server refused the ${source.kind}.`, refusal);
        else if (code === NO_STILLS) this.#fail("The active model can't read photos.", "Activate another.");
        // A new connection would count time from zero, in the middle of the file.
        else if (underWay) this.#fail(`${source.label} was interrupted.`, "Open it again.");
      },
    });
    const worker = (this.#worker = new Worker(new URL("sender-worker.js", import.meta.url)));
    worker.onmessage = ({ data }) => (data === "tick" ? this.#tick() : this.#takeEncoded(data));
    worker.onerror = () => this.#fail(`This browser can't send a ${source.kind}.`, "Try a newer one.");
    worker.postMessage({ fps: source.fps });
    this.#enter("connecting");
  }

  async #tick() {
    const { source } = this;
    const { sent = 0, answered = 0, window = 0 } = this.#connection ?? {};
    const shown = this.shown();
    if (source.exhausted(sent, shown)) {
      if (!this.#encoding && answered === sent && shown?.frame === sent - 1) this.#finish();
      return;
    }
    // A file waits for the page, which would otherwise miss its beginning.
    const ready = !this.#encoding && sent - answered < window && !(source.file && !shown);
    source.pace(ready);
    if (!ready) return;
    this.#encoding = true;
    const worker = this.#worker;
    const picture = await source.grab();
    if (worker !== this.#worker) return;
    if (picture) worker.postMessage({ ...picture, maxSidePx: source.maxSidePx }, [picture.bitmap]);
    else this.#takeEncoded({ message: null });
  }

  #takeEncoded({ message, repeated }) {
    this.#encoding = false;
    const sinceMs = performance.now() - this.#sentAt;
    const wanted = message !== null && (!repeated || this.source.sendsRepeat(sinceMs));
    if (wanted && this.#connection && this.#socket.send(message)) {
      this.#connection.sent++;
      this.#sentAt = performance.now();
    }
    const frozen = !wanted && sinceMs > FROZEN_AFTER_MS;
    if (frozen === this.frozen) return;
    this.frozen = frozen;
    this.onChange();
  }

  async #takeAck({ error }) {
    const connection = this.#connection;
    if (error && this.source.file) return this.#fail(`${this.source.label} couldn't be analysed.`, error);
    if (++connection.answered > 1) return;
    connection.window = 0;
    await this.onConnected(this.stream);
    connection.window = MAX_UNANSWERED;
  }

  #finish() {
    this.#release();
    this.#enter("done");
  }

  #fail(title, detail) {
    this.stop();
    this.onFailure(title, detail);
  }

  #release() {
    this.source?.close();
    this.#worker?.terminate();
    this.#socket?.close();
    this.#worker = this.#socket = this.#connection = null;
    this.#encoding = this.frozen = false;
    this.#sentAt = Infinity;
  }

  #enter(state) {
    this.state = state;
    this.onChange();
  }
}
