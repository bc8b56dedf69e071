// Sends this browser's camera to the server, as a stream of its own.

import { connect, streamPath } from "../mien.js";

const FPS = 30;
const WANTED = {
  width: { ideal: 640 },
  height: { ideal: 480 },
  frameRate: { ideal: FPS },
  facingMode: "user",
};
// One frame travels while one is analysed. Any more would only wait, and add to the delay.
const MAX_UNANSWERED = 2;
// The server still holds the name for a connection that broke, and lets go within seconds.
const NAME_TAKEN = 4409;

const FAILURES = {
  NotAllowedError: [
    "Camera permission refused.",
    "Allow the camera for this page, beside the address bar, and try again.",
  ],
  NotFoundError: ["No camera found.", "Plug one in, and try again."],
  NotReadableError: ["The camera is busy.", "Close the program that is using it, and try again."],
};

export class Camera {
  /** off, asking (for permission), starting (until the first frame is analysed) or on */
  state = "off";
  stream = `camera-${Math.random().toString(36).slice(2, 6)}`;
  #attempt = null;
  #parts = null;

  constructor({ onChange, onFailure }) {
    Object.assign(this, { onChange, onFailure });
  }

  async start(token) {
    if (!navigator.mediaDevices) {
      this.onFailure(
        "The camera needs a secure page.",
        "Browsers offer it only over HTTPS, or on localhost.",
      );
      return;
    }
    const attempt = (this.#attempt = {});
    this.#enter("asking");
    try {
      const media = await navigator.mediaDevices.getUserMedia({ video: WANTED });
      const [track] = media.getVideoTracks();
      if (attempt === this.#attempt) this.#send(media, track, token);
      else track.stop();
    } catch (error) {
      if (attempt === this.#attempt)
        this.#fail(...(FAILURES[error.name] ?? ["The camera didn't start.", error.message]));
    }
  }

  stop() {
    this.#parts?.track.stop();
    this.#parts?.worker.terminate();
    this.#parts?.socket.close();
    this.#parts = this.#attempt = null;
    this.#enter("off");
  }

  #send(media, track, token) {
    const video = Object.assign(document.createElement("video"), {
      muted: true,
      playsInline: true,
      srcObject: media,
    });
    const worker = new Worker(new URL("camera-worker.js", import.meta.url));
    let room = 0;
    let encoding = false;
    let refusal = null;

    const socket = connect(streamPath(this.stream, "ingest"), {
      token,
      onOpen: () => ([room, refusal] = [MAX_UNANSWERED, null]),
      onMessage: ({ type, error }) => {
        if (type !== "ack") refusal = error;
        else room++;
        if (type === "ack" && this.state === "starting") this.#enter("on");
      },
      onClose: ({ code }) => {
        room = 0;
        if (refusal && code !== NAME_TAKEN) this.#fail("The server refused the camera.", refusal);
      },
    });

    worker.onmessage = async ({ data }) => {
      if (data !== "tick") {
        encoding = false;
        if (socket.send(data)) room--;
      } else if (room > 0 && !encoding && video.readyState >= video.HAVE_CURRENT_DATA) {
        encoding = true;
        const capturedAt = (performance.timeOrigin + performance.now()) / 1000;
        // A camera has no picture for a moment when a phone turns; the next tick tries again.
        const bitmap = await createImageBitmap(video).catch(() => null);
        if (bitmap) worker.postMessage({ bitmap, capturedAt }, [bitmap]);
        else encoding = false;
      }
    };
    worker.onerror = () => this.#fail("This browser can't send its camera.", "Try a newer one.");
    worker.postMessage({ fps: Math.min(FPS, track.getSettings().frameRate || FPS) });
    track.onended = () =>
      this.#fail("The camera stopped.", "It was unplugged, or its permission was withdrawn.");
    video
      .play()
      .catch(
        (error) => this.#parts?.track === track && this.#fail("The camera didn't start.", error.message),
      );
    this.#parts = { track, worker, socket };
    this.#enter("starting");
  }

  #fail(title, detail) {
    this.stop();
    this.onFailure(title, detail);
  }

  #enter(state) {
    this.state = state;
    this.onChange();
  }
}
