// A stream's pictures, in the format of mien/preview.py. The server makes them only while they are watched.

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
  #decoding = false;

  constructor(stream, onChange) {
    Object.assign(this, { stream, onChange });
  }

  open(token) {
    this.#socket ??= connect(streamPath(this.stream, "preview"), {
      token,
      onMessage: (message) => message instanceof ArrayBuffer && !this.#decoding && this.#take(message),
    });
  }

  close() {
    this.#socket?.close();
    this.#socket = null;
  }

  async #take(buffer) {
    this.#decoding = true;
    const preview = await decodePreview(buffer).finally(() => (this.#decoding = false));
    this.latest?.bitmap.close();
    this.latest = preview;
    this.onChange();
  }
}
