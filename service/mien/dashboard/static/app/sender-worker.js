// Keeps time and encodes frames for the sender. Browsers slow a hidden page's timers, but not a worker's.

const JPEG_QUALITY = 0.85;

const canvas = new OffscreenCanvas(1, 1);
const context = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
let previous = new Uint8Array();

async function jpegOf(bitmap, maxSidePx) {
  const scale = Math.min(1, maxSidePx / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.ceil(side * scale));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, width, height);
  bitmap.close();
  const jpeg = await canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY });
  return new Uint8Array(await jpeg.arrayBuffer());
}

/** An ingest message: the header's length, the header, and the JPEG. */
function messageOf(jpeg, fields) {
  const header = new TextEncoder().encode(JSON.stringify({ version: 1, jpeg_bytes: jpeg.length, ...fields }));
  const length = new DataView(new ArrayBuffer(4));
  length.setUint32(0, header.length);
  return new Blob([length, header, jpeg]).arrayBuffer();
}

onmessage = async ({ data: { fps, bitmap, maxSidePx, header } }) => {
  if (fps) return void setInterval(() => postMessage("tick"), 1000 / fps);
  const jpeg = await jpegOf(bitmap, maxSidePx);
  // A browser, or a driver, goes on showing a frozen camera's last picture. Only its pixels give it away.
  const repeated = jpeg.length === previous.length && jpeg.every((byte, i) => byte === previous[i]);
  previous = jpeg;
  const message = await messageOf(jpeg, header);
  postMessage({ message, repeated }, [message]);
};
