// A picker's list of names: a hidden field of them between commas, shown as chips.

import { make, t } from "./dom.js";

/**
 * @param {Element} holder of the chips
 * @param {HTMLInputElement} field
 * @param {HTMLInputElement} box where the next name is typed
 */
export function mountChips(holder, field, box) {
  const names = () => field.value.split(",").filter(Boolean);
  const withName = (/** @type {string} */ name) => [...new Set([...names(), name])].filter(Boolean).join(",");
  let drawn = "";

  function draw() {
    if (drawn !== field.value) holder.replaceChildren(...names().map(chip));
    drawn = field.value;
  }

  /** @param {string} name */
  function chip(name) {
    const remove = make("button", { type: "button", "aria-label": t("js.removeItem", name) }, "×");
    remove.onclick = (event) => {
      event.preventDefault();
      field.value = names().filter((other) => other !== name).join(",");
      draw();
    };
    return make("span", { class: "chip" }, name, remove);
  }

  draw();
  document.addEventListener("magpie:refreshed", draw);
  field.form?.addEventListener("reset", () => setTimeout(draw));
  // A name that was typed and not picked is sent too: an empty list may mean "no limit".
  field.form?.addEventListener("formdata", ({ formData }) => formData.set(field.name, withName(box.value.trim())));
  return {
    names,
    /** @param {string} name */
    add(name) {
      field.value = withName(name);
      draw();
    },
  };
}
