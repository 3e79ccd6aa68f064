// Follows a sign-in while its dialog is open, and abandons it when that closes.

import { all } from "./dom.js";
import { load } from "./live.js";
import { post } from "./server.js";

/** @param {HTMLElement} steps */
export async function mount(steps) {
  const dialog = steps.closest("dialog");
  if (!dialog) return;
  const { flow } = steps.dataset;
  dialog.addEventListener("close", () => steps.hasAttribute("data-done") || post(`/providers/-/signin-cancel?id=${flow}`));
  while (steps.isConnected && !steps.hasAttribute("data-done")) {
    const seen = steps.dataset.version;
    await load(dialog, `${dialog.dataset.source}&after=${seen}`);
    if (steps.dataset.version === seen) await new Promise((resolve) => setTimeout(resolve, 500));
    else all("input:not([type=hidden]), .tile, .primary", steps).at(0)?.focus();
  }
}
