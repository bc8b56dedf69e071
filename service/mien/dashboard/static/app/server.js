// What the server is, what this tab may do on it, and which streams it has.

import { request } from "../mien.js";

const POLL_MS = 2000;
const PATIENCE_MS = 8000;
const TOKEN_KEY = `mien-token:${location.pathname}`;

export class Server {
  /** connecting, online, offline, or locked for want of a token */
  state = "connecting";
  access = null;
  streams = [];
  /** How frames become CSV rows. It is known before the server counts as online. */
  columns = null;
  token = sessionStorage.getItem(TOKEN_KEY);
  #timer;
  #asking;

  constructor(onChange) {
    this.onChange = onChange;
  }

  get online() {
    return this.state === "online";
  }

  get mayChange() {
    return this.access?.access === "full";
  }

  request(path, init) {
    return request(path, { ...init, token: this.token });
  }

  /** Keeps the token if it opens the server, and says whether it did. */
  async offerToken(token) {
    const fitsInHeader = /^[ -~]+$/.test(token);
    if (!fitsInHeader || (await request("v1/access", { token })).access === "none") return false;
    sessionStorage.setItem(TOKEN_KEY, token);
    this.token = token;
    this.state = "connecting";
    this.onChange();
    await this.refresh();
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
