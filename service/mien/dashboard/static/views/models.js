// The models dialog: list, upload, activate and remove.

import { withFullStop } from "../app/notices.js";
import { byId, element, showOutcome } from "./dom.js";
import { onFilesChosen } from "./files.js";
import { showBanner } from "./masthead.js";

// The server's own limit. It cuts a larger upload off, and a browser then shows no reason.
const MAX_MEGABYTES = 64;
const MAX_STEM_LENGTH = 56;
const RELIST_MS = 2000;

const dialog = byId("models-dialog");
const list = byId("models");
const outcomes = byId("models-outcome");

function clearFinished() {
  for (const line of outcomes.querySelectorAll(":not(.busy)")) line.remove();
}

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

/** Returns the function that uploads files. */
export function setUpModels(server) {
  let models = [];
  let listed = "";
  let changing = false;
  let uploads = Promise.resolve();

  /** Adds a line that says what is under way, and then how it went. It stays until the dialog closes. */
  async function attempt(doing, failure, change) {
    const line = element("p", "outcome busy", doing);
    outcomes.append(line);
    const { words, cause } = await change().then(
      (words) => ({ words }),
      (error) => ({ cause: withFullStop(error.message) }),
    );
    await relist().catch(() => {});
    line.classList.remove("busy");
    showOutcome(line, words ?? `${failure} ${cause}`, !words);
    // The line waits for the dialog's next opening too, since another banner may replace this one.
    if (!dialog.open) showBanner(words ?? failure, cause ?? "");
  }

  async function relist() {
    models = await server.request("v1/models");
    const look = JSON.stringify(models);
    if (look === listed) return;
    listed = look;
    list.replaceChildren(...models.map(row));
    // The button that was pressed is gone, and the keyboard would be left outside the dialog.
    if (dialog.open && !dialog.contains(document.activeElement)) byId("model-file").focus();
  }

  /** One change at a time. A double click's second half could land on the button that takes this one's place. */
  function command(label, name, className, change) {
    const button = element("button", className, label);
    button.setAttribute("aria-label", `${label} ${name}`);
    button.addEventListener("click", async ({ detail: clicks }) => {
      if (changing || clicks > 1) return;
      clearFinished();
      list.classList.toggle("changing", (changing = true));
      await change();
      list.classList.toggle("changing", (changing = false));
    });
    return button;
  }

  const activate = (name) =>
    attempt(`Activating ${name}…`, `Activating ${name} failed.`, async () => {
      await server.request(`v1/models/${name}/activate`, { method: "POST" });
      return `${name} is now active.`;
    });

  const remove = (name) =>
    confirm(`Remove ${name} from the server? It can't be brought back.`) &&
    attempt(`Removing ${name}…`, `${name} wasn't removed.`, async () => {
      await server.request(`v1/models/${name}`, { method: "DELETE" });
      return `${name} was removed.`;
    });

  function commandsOf({ name, active, builtin, stray_nodes, error }) {
    if (stray_nodes.length) return [command("Activate again", name, "", () => activate(name))];
    if (active) return [element("span", "in-use", "✓ Active")];
    const removal = builtin ? [] : [command("Remove", name, "quiet", () => remove(name))];
    return error ? removal : [...removal, command("Activate", name, "", () => activate(name))];
  }

  function row(model) {
    const { name, builtin, classes, aus, stray_nodes, error: damage } = model;
    const facts = [
      builtin && "Built in",
      !server.access.aus_only && classes.join(", "),
      `${aus.length} action units`,
    ];
    const warnings = stray_nodes.map(({ node, model: other, error }) =>
      element(
        "p",
        "outcome failed",
        `The node ${node} runs ${other} instead. ${error ? withFullStop(error) : ""}`,
      ),
    );
    const commands = element("div", "commands", ...commandsOf(model));
    const about = damage
      ? element("p", "outcome failed", withFullStop(damage))
      : element("small", "", facts.filter(Boolean).join(" · "));
    return element("li", "", element("strong", "", name), commands, about, ...warnings);
  }

  async function store(file) {
    if (file.size > MAX_MEGABYTES * 2 ** 20) throw new Error(`A model may have at most ${MAX_MEGABYTES} MB.`);
    await relist();
    const taken = models.map(({ name }) => name);
    const name = freeName(file.name, taken);
    await server.request(`v1/models/${name}`, { method: "PUT", body: file });
    return `${file.name} was added as ${name}. Activate it to use it.`;
  }

  /** In turn, so that each file finds the names of those before it taken. */
  function upload(files) {
    open();
    for (const file of files) {
      const turn = uploads.then(() => store(file));
      uploads = turn.catch(() => {});
      attempt(`Checking ${file.name}…`, `${file.name} wasn't added.`, () => turn);
    }
  }

  /** Nodes and other people change the list too. */
  async function keepListing() {
    if (!dialog.open) return;
    const failure = await relist().catch((error) => error);
    showOutcome(
      byId("models-problem"),
      failure ? `This list may be out of date. ${failure.message}` : "",
      true,
    );
  }

  function open() {
    if (!dialog.open) dialog.showModal();
    keepListing();
  }

  byId("open-models").addEventListener("click", open);
  dialog.addEventListener("close", clearFinished);
  setInterval(keepListing, RELIST_MS);
  onFilesChosen(byId("model-file"), upload);
  return upload;
}
