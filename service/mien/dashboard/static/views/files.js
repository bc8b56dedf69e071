// Files that are dropped on the page or chosen: models go to the server, and videos and photos are analysed.

import { byId } from "./dom.js";
import { showBanner } from "./masthead.js";

export function onFilesChosen(input, take) {
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = ""; // or the same file couldn't be chosen again
    if (files.length) take(files);
  });
}

export function setUpFiles(server, { onModels, onMedia }) {
  const dialog = byId("models-dialog");
  const isModel = ({ name, type }) =>
    /\.mien$/i.test(name) || (dialog.open && !/^(image|video)\//.test(type));

  async function take(files) {
    if (!server.mayChange) {
      const cause = server.access ? "That needs the server's full token." : "The server isn't answering.";
      return showBanner(`${files[0].name} wasn't opened.`, cause);
    }
    const models = files.filter(isModel);
    const [first, ...others] = files.filter((file) => !isModel(file));
    if (models.length) onModels(models);
    else dialog.close();
    if (first) await onMedia(first);
    if (others.length) showBanner(`Only ${first.name} was opened.`, "Drop videos and photos one at a time.");
  }

  byId("open-file").addEventListener("click", () => byId("media-file").click());
  onFilesChosen(byId("media-file"), take);
  // Left alone, a browser leaves the page to show a file that is dropped on it.
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    const files = [...event.dataTransfer.files];
    if (!files.length) return;
    event.preventDefault();
    take(files);
  });
}
