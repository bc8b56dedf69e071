// A stream's pictures, in the format of mien/protocol/preview.py. They are made only while watched.

import { connect, streamPath } from "../mien.js";

const NO_READING = -32768;

export async function decodePreview(buffer) {
  const bytes = new DataView(buffer);
  let offset = 4 + bytes.getUint32(0);
  const header = JSON.parse(new TextDecoder().decode(buffer.slice(4, offset)));
  const jpeg = new Blob([buffer.slice(offset, (offset += header.picture_bytes))], { type: "image/jpeg" });

  function nextGrid(cells) {
    const millimetres = new Float32Array(cells);
    for (let cell = 0; cell < cells; cell++, offset += 2) {
      const steps = bytes.getInt16(offset, true);
      millimetres[cell] = steps === NO_READING ? NaN : steps * header.relief_unit_mm;
    }
    return millimetres;
  }

  for (const face of header.faces.filter(({ relief }) => relief)) {
    const [rows, columns] = face.relief;
    face.relief = { rows, columns, heightMm: nextGrid(rows * columns), movedMm: nextGrid(rows * columns) };
  }
  return { ...header, bitmap: await createImageBitmap(jpeg) };
}

export class Preview {
  latest = null;
  #socket = null;
  #newest = null;

  constructor(stream, onChange) {
    Object.assign(this, { stream, onChange });
  }

  open(token) {
    this.#socket ??= connect(streamPath(this.stream, "preview"), {
      token,
      onMessage: (message) => message instanceof ArrayBuffer && this.#take(message),
    });
  }

  close() {
    this.#socket?.close();
    this.#socket = null;
  }

  /** A picture that arrives while another is decoded waits, and gives way to any newer one. */
  async #take(buffer) {
    const decoding = this.#newest !== null;
    this.#newest = buffer;
    if (decoding) return;
    try {
      let decoded;
      while (decoded !== this.#newest) {
        decoded = this.#newest;
        const preview = await decodePreview(decoded);
        this.latest?.bitmap.close();
        this.latest = preview;
        this.onChange();
      }
    } finally {
      this.#newest = null;
    }
  }
}
