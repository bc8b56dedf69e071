// One stream as the page knows it: its status, its last half minute, and the face being followed.

import { subscribe } from "../mien.js";

export const HISTORY_S = 30;
const FLOWING_MS = 3000;

const sameItems = (a, b) => a.length === b.length && a.every((item, i) => item === b[i]);

export class Feed {
  status = null; // the latest hello or status; null while there is no subscription
  problem = null; // why the server refused the subscription
  model = null;
  classes = [];
  aus = [];
  frame = null;
  history = [];
  episodes = new Map();
  lastEpisode = null;
  episodeCounts = new Map();
  seenUnits = new Set();
  hasDepth = false;
  framesLost = 0;
  followedId = null;
  #subscription = null;
  #heardAt = 0;

  constructor(name, { onChange, onFrame }) {
    Object.assign(this, { name, onChange, onFrame });
  }

  open(token) {
    const heard = (take) => (message) => {
      this.#heardAt = performance.now();
      take(message);
      this.onChange();
    };
    this.#subscription ??= subscribe(this.name, {
      token,
      onHello: heard((hello) => this.#takeHello(hello)),
      onStatus: heard((status) => this.#takeStatus(status)),
      onFrame: heard((frame) => this.#takeFrame(frame)),
      onEpisode: heard((episode) => this.#takeEpisode(episode)),
      onDropped: heard(({ count }) => (this.framesLost += count)),
      onError: heard((words) => (this.problem = words)),
      onDisconnect: heard(() => (this.status = this.frame = null)),
    });
  }

  close() {
    this.#subscription?.close();
    this.#subscription = this.status = this.frame = this.problem = null;
  }

  get flowing() {
    return this.status !== null && performance.now() - this.#heardAt < FLOWING_MS;
  }

  get running() {
    return this.status?.state === "running";
  }

  /** A `paper` model gives classes alone: no action units, no phases and no baseline. */
  get paperModel() {
    return this.model !== null && this.aus.length === 0;
  }

  /** A neutral that the user gave is held, but its person isn't among the faces in view. */
  get baselineWaiting() {
    return this.running && Boolean(this.frame?.baseline_waiting);
  }

  /** The faces in view now. A stream that has stopped has none, so that old values never pass for live. */
  get faces() {
    return (this.running && this.frame?.faces) || [];
  }

  get face() {
    return this.faces.find(({ id }) => id === this.followedId) ?? null;
  }

  /** The followed face in an earlier frame or, before it came, a face that has left since. */
  followedIn({ faces }) {
    const hasLeft = ({ id }) => !this.faces.some((face) => face.id === id);
    return faces?.find(({ id }) => id === this.followedId) ?? faces?.find(hasLeft) ?? null;
  }

  follow(id) {
    this.followedId = id;
    this.onChange();
  }

  #takeHello(hello) {
    this.problem = null;
    this.#takeStatus(hello);
    // An end that was sent while the page was away will not come again.
    for (const episode of this.episodes.values()) episode.end ??= this.history.at(-1)?.time ?? episode.apex;
    for (const episode of hello.episodes) this.#takeEpisode(episode);
  }

  #takeStatus(status) {
    this.status = status;
    this.model = status.model;
    if (!sameItems(this.classes, status.classes)) this.classes = status.classes;
    if (!sameItems(this.aus, status.aus)) this.aus = status.aus;
  }

  #takeFrame(frame) {
    if (frame.time < this.history.at(-1)?.time) {
      this.history = [];
      this.#forgetEpisodes(({ run }) => run !== frame.run);
    }
    this.frame = frame;
    this.history.push(frame);
    while (this.history[0].time < frame.time - HISTORY_S) this.history.shift();
    this.#forgetEpisodes(({ end }) => end !== null && end < frame.time - HISTORY_S);

    const faces = frame.faces ?? [];
    const followed = faces.find(({ id }) => id === this.followedId) ?? faces[0];
    this.followedId = followed?.id ?? this.followedId;
    for (const unit of followed?.active_aus ?? []) this.seenUnits.add(unit);
    this.hasDepth ||= faces.some(({ evidence }) => evidence.includes("depth"));
    this.onFrame(frame);
  }

  #takeEpisode(episode) {
    if (!this.episodes.has(episode.id)) {
      this.episodeCounts.set(episode.class, (this.episodeCounts.get(episode.class) ?? 0) + 1);
    }
    this.episodes.set(episode.id, episode);
    if (episode.event === "end") this.lastEpisode = episode;
  }

  #forgetEpisodes(isPast) {
    for (const episode of this.episodes.values()) if (isPast(episode)) this.episodes.delete(episode.id);
  }
}
