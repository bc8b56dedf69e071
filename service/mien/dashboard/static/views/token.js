// The dialog that asks for a token.

import { byId, showOutcome } from "./dom.js";

const WRONG = "The server doesn't know this token.";

const dialog = byId("token-dialog");
let wasLocked = false;

function ask(refused) {
  showOutcome(byId("token-outcome"), refused ? WRONG : "", refused);
  if (!dialog.open) dialog.showModal();
}

export function setUpToken(server) {
  byId("open-token").addEventListener("click", () => ask(server.tokenRefused));
  byId("token-form").addEventListener("submit", async (event) => {
    event.preventDefault();
    const field = byId("token");
    try {
      if (!(await server.offerToken(field.value.trim()))) throw new Error(WRONG);
      field.value = "";
      dialog.close();
    } catch (error) {
      showOutcome(byId("token-outcome"), error.message, true);
      field.select();
    }
  });
}

/** Asks once each time the server locks, so that the dialog can be closed. */
export function showToken({ state, tokenRefused }) {
  const locked = state === "locked";
  if (locked && !wasLocked) ask(tokenRefused);
  if (wasLocked && !locked && state !== "offline") dialog.close();
  if (state !== "offline") wasLocked = locked;
}
