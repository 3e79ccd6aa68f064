export const app = /** @type {HTMLElement} */ (document.getElementById("app"));

/**
 * Calls handle for each event that comes from within an element matching selector.
 * @template {keyof DocumentEventMap} K
 * @param {K} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[K]) => void} handle
 */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  });
}

/**
 * Makes an element. Strings among its children stay text.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function make(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/**
 * @param {string} selector
 * @param {ParentNode} root
 */
export const all = (selector, root = document) => /** @type {HTMLElement[]} */ ([...root.querySelectorAll(selector)]);

/** @param {string} html a fragment that the window's server rendered */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/**
 * Returns a message whose key begins with "js.".
 * @param {string} key
 * @param {(string | number)[]} args
 * @returns {string}
 */
export function t(key, ...args) {
  /** @type {string} */
  const text = JSON.parse(document.getElementById("messages")?.textContent ?? "{}")[key] ?? key;
  return text.replace(/\{(\d)\}/g, (_, i) => String(args[i]));
}

/**
 * Returns a test for lower-case text that holds every word of the query.
 * @param {string} query
 */
export function hasWordsOf(query) {
  const words = query.toLowerCase().split(/\s+/);
  return (text = "") => words.every((word) => text.includes(word));
}

/**
 * Puts an open popover under a rectangle, or above it where there is no room.
 * @param {HTMLElement} popover
 * @param {DOMRect} anchor
 * @param {"start" | "end"} align
 */
export function place(popover, anchor, align) {
  const margin = 8;
  const { offsetWidth: width, offsetHeight: height } = popover;
  const left = align === "start" && anchor.left + width + margin < innerWidth ? anchor.left : anchor.right - width;
  const fits = anchor.bottom + height + margin < innerHeight;
  popover.style.left = `${Math.max(margin, Math.min(left, innerWidth - width - margin))}px`;
  popover.style.top = `${fits ? anchor.bottom + 4 : Math.max(margin, anchor.top - height - 4)}px`;
}
