// The dialog that asks for a token.

import { byId, showOutcome } from "./dom.js";

const dialog = byId("token-dialog");
let wasLocked = false;

function ask() {
  showOutcome(byId("token-outcome"), "");
  if (!dialog.open) dialog.showModal();
}

export function setUpToken(server) {
  byId("open-token").addEventListener("click", ask);
  byId("token-form").addEventListener("submit", async (event) => {
    event.preventDefault();
    const field = byId("token");
    try {
      if (!(await server.offerToken(field.value.trim())))
        throw new Error("The server doesn't know this token.");
      field.value = "";
      dialog.close();
    } catch (error) {
      showOutcome(byId("token-outcome"), error.message, true);
      field.select();
    }
  });
}

/** Asks once each time the server locks, so that the dialog can be closed. */
export function showToken({ state }) {
  const locked = state === "locked";
  if (locked && !wasLocked) ask();
  if (wasLocked && state === "online") dialog.close();
  wasLocked = locked;
}
