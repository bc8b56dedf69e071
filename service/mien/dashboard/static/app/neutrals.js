// Captures and forgets neutral faces. The server drops a pushed stream's with its connection, as when
// the tab is suspended, so the page keeps a copy of those of its own take, and gives them back.

import { streamPath } from "../mien.js";

const sameBytes = (a, b) => a && b && String(new Uint8Array(a)) === String(new Uint8Array(b));

export class Neutrals {
  #kept = { stream: null, files: [] }; // a file that couldn't be fetched is null

  constructor(server, sender) {
    Object.assign(this, { server, sender });
  }

  async capture(stream, face) {
    const replaced = await this.#copyOf(stream, face);
    await this.#request(stream, `?face=${face.id}`, { method: "POST" });
    if (stream !== this.sender.stream) return;
    const file = await this.#copyOf(stream, { ...face, pinned: true });
    this.#kept = { stream, files: [...this.#without(stream, replaced), file] };
  }

  /** Forgets one face's neutral or, without a face, every one. */
  async forget(stream, face) {
    const forgotten = await this.#copyOf(stream, face);
    await this.#request(stream, face ? `?face=${face.id}` : "", { method: "DELETE" });
    if (stream === this.#kept.stream) this.#kept.files = face ? this.#without(stream, forgotten) : [];
  }

  /** Gives a new connection the neutrals of the last, and says whether it got them all. */
  async restore(stream) {
    const files = this.#without(stream, null);
    const give = (body) => body && this.#request(stream, "?recognise=true", { method: "PUT", body });
    const outcomes = await Promise.allSettled(files.map(give));
    return !files.includes(null) && outcomes.every(({ status }) => status === "fulfilled");
  }

  #without(stream, file) {
    return stream === this.#kept.stream ? this.#kept.files.filter((kept) => !sameBytes(kept, file)) : [];
  }

  async #copyOf(stream, face) {
    if (stream !== this.sender.stream || !face?.pinned) return null;
    return this.#request(stream, `?face=${face.id}`).catch(() => null);
  }

  #request(stream, query, init) {
    return this.server.request(streamPath(stream, "baseline") + query, init);
  }
}
