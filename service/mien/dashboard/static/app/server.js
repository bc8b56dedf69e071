// What the server is, what this tab may do on it, and which streams it has.

import { request } from "../mien.js";

const POLL_MS = 2000;
const PATIENCE_MS = 8000;
const TOKEN_KEY = `mien-token:${location.pathname}`;

// In place of words that are meant for programs, or that a proxy left out.
const PLAIN_WORDS = {
  401: "The server no longer takes this page's token.",
  413: "The file is larger than the server, or a proxy in front of it, takes.",
  502: "The server isn't answering.",
  504: "The server took too long to answer.",
};

/** No server has a token that can't stand in a header, and a browser would refuse to send one. */
const sendable = (token) => (/^[ -~]+$/.test(token) ? token : null);

export class Server {
  /** connecting, online, offline, or locked for want of a token */
  state = "connecting";
  access = null;
  streams = [];
  /** How frames become CSV rows. It is known before the server counts as online. */
  columns = null;
  #token = sessionStorage.getItem(TOKEN_KEY);
  #timer;
  #asking;

  constructor(onChange) {
    this.onChange = onChange;
  }

  get token() {
    return sendable(this.#token);
  }

  get tokenRefused() {
    return this.state === "locked" && this.#token !== null;
  }

  get online() {
    return this.state === "online";
  }

  get mayChange() {
    return this.access?.access === "full";
  }

  async request(path, init) {
    try {
      return await request(path, { token: this.token, ...init });
    } catch (error) {
      throw error.status in PLAIN_WORDS ? new Error(PLAIN_WORDS[error.status]) : error;
    }
  }

  /** Keeps a token unchecked, so that it outlasts a server that is away just now. */
  useToken(token) {
    sessionStorage.setItem(TOKEN_KEY, token);
    this.#token = token;
    this.state = "connecting";
    this.onChange();
    return this.refresh();
  }

  /** Keeps a token only if it opens the server, and says whether it did. */
  async offerToken(token) {
    if (!sendable(token) || (await this.request("v1/access", { token })).access === "none") return false;
    await this.useToken(token);
    return true;
  }

  async refresh() {
    clearTimeout(this.#timer);
    const asking = (this.#asking = this.#ask());
    const answer = await asking;
    if (asking !== this.#asking) return;
    Object.assign(this, answer);
    this.#timer = setTimeout(() => this.refresh(), POLL_MS);
    this.onChange();
  }

  async #ask() {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    try {
      const access = await this.request("v1/access", { signal });
      if (access.access === "none") return { state: "locked", access, streams: [] };
      const columns = this.columns ?? (await this.request("v1/columns", { signal }));
      return { state: "online", access, columns, streams: await this.request("v1/streams", { signal }) };
    } catch {
      return { state: "offline" };
    }
  }
}
