// The models dialog: list, upload, activate and remove.

import { byId, element, showOutcome } from "./dom.js";
import { showBanner } from "./masthead.js";

// The server's own limit. It cuts a larger upload off, and a browser then shows no reason.
const MAX_MEGABYTES = 64;
const MAX_STEM_LENGTH = 56;

const dialog = byId("models-dialog");
const say = (words, failed) => showOutcome(byId("models-outcome"), words, failed);

/** A name that the server allows and no model has, so that an upload never replaces anything. */
export function freeName(fileName, taken) {
  const plain = fileName
    .replace(/\.mien$/i, "")
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase();
  const stem =
    plain
      .replace(/[^a-z0-9_]+/g, "-")
      .replace(/^-|-$/g, "")
      .slice(0, MAX_STEM_LENGTH) || "model";
  let name = stem;
  for (let copy = 2; taken.includes(name); copy++) name = `${stem}-${copy}`;
  return name;
}

export function setUpModels(server) {
  let models = [];

  /** Runs one change, says how it went, and lists the models as they are afterwards. */
  async function attempt(change) {
    try {
      const words = await change();
      await relist();
      say(words);
    } catch (error) {
      say(error.message, true);
    }
  }

  async function relist() {
    models = await server.request("v1/models");
    byId("models").replaceChildren(...models.map(row));
    // The button that was pressed is gone, and the keyboard would be left outside the dialog.
    if (!dialog.contains(document.activeElement)) byId("model-file").focus();
  }

  function command(label, name, className, change) {
    const button = element("button", className, label);
    button.setAttribute("aria-label", `${label} ${name}`);
    button.addEventListener("click", () => attempt(change));
    return button;
  }

  function row({ name, active, builtin, classes, aus }) {
    const facts = [builtin && "Built in", classes.join(", "), `${aus.length} action units`].filter(Boolean);
    const activate = command("Activate", name, "", async () => {
      await server.request(`v1/models/${name}/activate`, { method: "POST" });
      return `${name} is now active.`;
    });
    const remove = command("Remove", name, "quiet", async () => {
      if (!confirm(`Remove ${name} from the server? It can't be brought back.`)) return "";
      await server.request(`v1/models/${name}`, { method: "DELETE" });
      return `${name} was removed.`;
    });
    const commands = active
      ? [element("span", "in-use", "✓ Active")]
      : builtin
        ? [activate]
        : [remove, activate];
    const about = element("small", "", facts.join(" · "));
    return element("li", "", element("strong", "", name), element("div", "commands", ...commands), about);
  }

  async function upload(file) {
    if (file.size > MAX_MEGABYTES * 2 ** 20)
      throw new Error(`${file.name} is larger than the ${MAX_MEGABYTES} MB that a model may have.`);
    await relist();
    const name = freeName(
      file.name,
      models.map((model) => model.name),
    );
    say(`Checking ${file.name}…`);
    await server.request(`v1/models/${name}`, { method: "PUT", body: file });
    return `${file.name} was added as ${name}. Activate it to use it.`;
  }

  function open() {
    if (!dialog.open) dialog.showModal();
    return attempt(() => "");
  }

  byId("open-models").addEventListener("click", open);
  byId("model-file").addEventListener("change", ({ target }) => {
    const [file] = target.files;
    target.value = ""; // or the same file couldn't be chosen again
    if (file) attempt(() => upload(file));
  });
  // Left alone, a browser leaves the page to show a file that is dropped on it.
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", async (event) => {
    const [file] = event.dataTransfer.files;
    if (!file) return;
    event.preventDefault();
    if (!server.mayChange)
      return showBanner("The model wasn't added.", "That needs the server's full token.");
    await open();
    await attempt(() => upload(file));
  });
}
