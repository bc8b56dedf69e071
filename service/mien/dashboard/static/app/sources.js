// What this browser can send: its camera, a video or a photo. Each has the same few members.
//
// `open(onFailure)` resolves once there can be pictures. A failure is a title and a detail.
// `grab()` gives a `bitmap` and fields for its ingest `header`, or null if there is no picture just now.
// `pace(ready)` hears at each tick whether a picture could be sent.
// `sendsRepeat(sinceMs)` says whether to send the same picture as so long ago.
// `exhausted(sent, shown)` says whether there is nothing more to send.

const FPS = 30;
const WANTED = {
  width: { ideal: 640 },
  height: { ideal: 480 },
  frameRate: { ideal: FPS },
  facingMode: "user",
};
const STILL_SCENE_MS = 500;
const MIN_STEP_S = 0.002;
const MAX_PHOTO_TRIES = 20;

const CAMERA_FAILURES = {
  NotAllowedError: [
    "Camera permission refused.",
    "Allow the camera for this page, beside the address bar, and try again.",
  ],
  NotFoundError: ["No camera found.", "Plug one in, and try again."],
  NotReadableError: ["The camera is busy.", "Close the program that is using it, and try again."],
};

const unixS = () => (performance.timeOrigin + performance.now()) / 1000;

const silentVideo = () => Object.assign(document.createElement("video"), { muted: true, playsInline: true });

async function pictureOf(video, capturedAt) {
  // A camera has no picture for a moment when a phone turns.
  const bitmap = await createImageBitmap(video).catch(() => null);
  return bitmap && { bitmap, header: { captured_at: capturedAt } };
}

export class Camera {
  kind = "camera";
  label = "My camera";
  fps = FPS;
  maxSidePx = 960;
  #video = silentVideo();
  #track = null;

  async open(onFailure) {
    if (!navigator.mediaDevices)
      return onFailure(
        "The camera needs a secure page.",
        "Browsers offer it only over HTTPS, or on localhost.",
      );
    const fail = ({ name }) =>
      onFailure(...(CAMERA_FAILURES[name] ?? ["The camera didn't start.", "Try again, or try another."]));
    const media = await navigator.mediaDevices.getUserMedia({ video: WANTED }).catch(fail);
    if (!media) return;
    [this.#track] = media.getVideoTracks();
    this.#track.onended = () =>
      onFailure("The camera stopped.", "It was unplugged, or its permission was withdrawn.");
    this.fps = Math.min(FPS, this.#track.getSettings().frameRate || FPS);
    this.#video.srcObject = media;
    this.#video.play().catch(fail);
  }

  grab = () => pictureOf(this.#video, unixS());
  pace() {}
  sendsRepeat = () => false;
  exhausted = () => false;
  close = () => this.#track?.stop();
}

class Video {
  kind = "video";
  fps = FPS;
  maxSidePx = 1280;
  #video = silentVideo();
  #startS = unixS();
  #grabbedS = -1;

  constructor(file) {
    this.file = file;
    this.label = file.name;
  }

  async open(onFailure) {
    const video = this.#video;
    await new Promise((resolve) => {
      Object.assign(video, { onloadeddata: resolve, onerror: resolve, preload: "auto" });
      video.src = URL.createObjectURL(this.file);
    });
    if (video.error || !video.videoWidth)
      return onFailure(
        `This browser can't open ${this.label}.`,
        "Try an MP4 or WebM video, or a JPEG or PNG photo. The command “mien analyze” reads many more kinds.",
      );
    video.onerror = () =>
      onFailure(`${this.label} is damaged.`, "Only what came before the damage was read.");
  }

  // The video's own clock, so that its timing survives a server that is slower than it.
  async grab() {
    const { currentTime } = this.#video;
    // The server takes a clock that stands still for a broken one, and would go by its own.
    if (currentTime < this.#grabbedS + MIN_STEP_S) return null;
    this.#grabbedS = currentTime;
    return pictureOf(this.#video, this.#startS + currentTime);
  }

  pace(ready) {
    const video = this.#video;
    if (!ready) video.pause();
    // Playing is refused when a pause overtakes it, and the next tick tries again.
    else if (this.#grabbedS >= 0 && video.paused && !video.ended) video.play().catch(() => {});
  }

  sendsRepeat = (sinceMs) => sinceMs > STILL_SCENE_MS;
  exhausted = (sent) => sent > 0 && this.#video.ended;

  close() {
    this.#video.pause();
    URL.revokeObjectURL(this.#video.src);
  }
}

class Photo {
  kind = "photo";
  fps = 4;
  maxSidePx = 1500; // a square one is still within the server's limit on pixels

  constructor(file, bitmap) {
    Object.assign(this, { file, bitmap, label: file.name });
  }

  async open() {}
  grab = async () => ({ bitmap: await createImageBitmap(this.bitmap), header: { stills: true } });
  pace() {}
  // The server draws a picture only for those who watch already, so the page may miss the first.
  sendsRepeat = () => true;
  exhausted = (sent, shown) => sent >= (shown?.hasPicture ? 1 : MAX_PHOTO_TRIES);
  close = () => this.bitmap.close();
}

/** A file's content decides what it is, since its name and type are often wrong or missing. */
export async function sourceOf(file) {
  // Decoding would first read the whole of a long video into memory.
  const mayBePhoto = file.size < 2 ** 27;
  const bitmap = mayBePhoto && (await createImageBitmap(file).catch(() => null));
  return bitmap ? new Photo(file, bitmap) : new Video(file);
}
