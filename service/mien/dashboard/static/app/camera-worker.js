// Keeps time and encodes frames for the camera. Browsers slow a hidden page's timers, but not a worker's.

const MAX_SIDE_PX = 960;
const JPEG_QUALITY = 0.85;

const canvas = new OffscreenCanvas(1, 1);
const context = canvas.getContext("2d", { alpha: false, willReadFrequently: true });

/** An ingest message: the header's length, the header, and the JPEG. */
async function encode(bitmap, capturedAt) {
  const scale = Math.min(1, MAX_SIDE_PX / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.round(side * scale));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();
  const jpeg = await canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY });
  const header = new TextEncoder().encode(
    JSON.stringify({ version: 1, captured_at: capturedAt, jpeg_bytes: jpeg.size }),
  );
  const length = new DataView(new ArrayBuffer(4));
  length.setUint32(0, header.length);
  return new Blob([length, header, jpeg]).arrayBuffer();
}

onmessage = async ({ data: { fps, bitmap, capturedAt } }) => {
  if (fps) {
    setInterval(() => postMessage("tick"), 1000 / fps);
  } else {
    const message = await encode(bitmap, capturedAt);
    postMessage(message, [message]);
  }
};
