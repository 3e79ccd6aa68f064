// The window's end of the bridge. It puts a plugin's page or panel in a sandboxed
// frame and answers it. Whatever comes from the frame is a stranger's input.

import { make } from "./dom.js";
import { shareImage } from "./plugin-image.js";
import { send } from "./server.js";

/**
 * @typedef {{url: string, bridge: string, permissions: string[], panel: boolean, context: object, service?: string, keepAlive?: boolean}} Setup
 * @typedef {{result?: unknown, error?: string, status?: number}} Answer
 */

const greetingPatience = 10_000;
const hiddenLife = 10 * 60_000;
const tallestPanel = 2400;
const colours = ["bg", "fg", "accent", "card", "fg-2", "muted", "faint", "line", "accent-soft", "accent-fg", "green", "red", "amber"];
const systemDark = matchMedia("(prefers-color-scheme: dark)");

function currentTheme() {
  const { lang, dataset } = document.documentElement;
  // A variable holds both its light and its dark value; an element's colour is the one in use.
  const probe = document.body.appendChild(make("span", { hidden: "" }));
  const style = getComputedStyle(probe);
  /** @type {Record<string, string>} */
  const tokens = { font: style.getPropertyValue("--font"), code: style.getPropertyValue("--code") };
  for (const name of colours) {
    probe.style.color = `var(--${name})`;
    tokens[name] = style.color;
  }
  probe.remove();
  return { dark: dataset.theme === "dark" || (dataset.theme !== "light" && systemDark.matches), lang, tokens };
}

/**
 * @param {Setup} setup
 * @param {unknown} what
 * @param {string} body JSON
 * @returns {Promise<Answer>}
 */
async function answer({ bridge, permissions }, what, body) {
  if (what !== "read" && what !== "options" && what !== "save") return { error: "the bridge has no such call", status: 404 };
  try {
    const name = what === "read" && JSON.parse(body).name;
    if (what === "read" && !permissions.includes(name)) return { error: `cannot read "${name}": it is not in magpie.permissions`, status: 403 };
    const reply = await send(`${bridge}/${what}`, body);
    return { ...(await reply.json()), status: reply.status };
  } catch {
    return { error: "magpie did not answer" };
  }
}

/**
 * Tells whether an address is one of the page's own files, and so not its service's.
 * @param {Setup} setup
 * @param {string} address
 */
function isOwnFile(setup, address) {
  const folder = new URL(".", new URL(setup.url, location.href)).href;
  if (!URL.canParse(address)) return false;
  const file = new URL(address);
  if (!file.href.startsWith(folder)) return false;
  const path = (file.origin + file.pathname).slice(folder.length);
  // An escaped character could hide the service's name.
  return /^[\w./-]+$/.test(path) && !path.includes("_magpie");
}

/**
 * Shows the frame until it fails or leaves the page.
 * @param {HTMLElement} host
 * @param {Setup} setup
 * @param {string} [src]
 */
function start(host, setup, src = setup.url) {
  const frame = make("iframe", { sandbox: "allow-scripts", referrerpolicy: "no-referrer", title: host.dataset.title ?? "", src });
  if (setup.service) frame.name = location.origin + setup.service;
  const ended = new AbortController();
  const { signal } = ended;
  /** @type {MessagePort | undefined} */
  let port;
  let theme = "";
  /** @type {number | undefined} */
  let patience;
  let ungreeted = 0; // documents loaded, less greetings
  /** @type {number | undefined} */
  let hiddenEnd;

  function awaitGreeting() {
    clearTimeout(patience);
    patience = setTimeout(() => fail("it did not load _magpie/bridge.js within 10 seconds"), greetingPatience);
  }

  function end() {
    ended.abort();
    clearTimeout(hiddenEnd);
    clearTimeout(patience);
    port?.close();
    frame.remove();
  }

  /** @param {unknown} reason */
  function fail(reason) {
    console.warn(`${frame.title} stopped working: ${reason}`);
    end();
    host.dataset.state = "stopped";
  }

  /** @param {MessageEvent} event */
  async function receive({ data, target }) {
    if (data?.type === "failed") fail(data.reason);
    if (data?.type === "height") {
      if (setup.panel) frame.style.height = `${Math.min(Math.max(Number(data.height) || 0, 0), tallestPanel)}px`;
      host.dataset.state = "ready";
    }
    if (data?.type === "image" && target instanceof MessagePort) {
      target.postMessage({ type: "answer", id: data.id, ...(await shareImage(data)) });
    }
    if (data?.type === "ask" && target instanceof MessagePort) {
      target.postMessage({ type: "answer", id: data.id, ...(await answer(setup, data.what, String(data.body))) });
    }
  }

  /**
   * A document may lie about where it is. So one that claims to be the page's own
   * file gets no bridge, and that file is opened in a new frame.
   * @param {MessageEvent} event
   */
  function reopen({ data }) {
    if (signal.aborted || data?.type !== "at" || !isOwnFile(setup, String(data.address))) return;
    end();
    start(host, setup, String(data.address));
  }

  /**
   * Each document that the frame loads greets the window with a port of its own.
   * @param {MessageEvent} event
   */
  function welcome({ source, data, ports }) {
    if (source !== frame.contentWindow || data !== "magpie:hello" || !ports[0]) return;
    // Only the first document gets the bridge. What follows it in the frame may be the service's.
    if (setup.service && port) {
      ports[0].onmessage = reopen;
      return;
    }
    ungreeted--;
    clearTimeout(patience);
    port?.close();
    port = ports[0];
    port.onmessage = receive;
    theme = JSON.stringify(currentTheme());
    port.postMessage({ type: "welcome", theme: JSON.parse(theme), context: setup.context, panel: setup.panel });
    if (host.dataset.picked) port.postMessage({ type: "action", action: JSON.parse(host.dataset.picked) });
    delete host.dataset.picked;
  }

  function followWindow() {
    if (!host.isConnected) return end();
    const now = JSON.stringify(currentTheme());
    if (now !== theme) port?.postMessage({ type: "theme", theme: JSON.parse((theme = now)) });
  }

  function noteLoad() {
    ungreeted++;
    // A link may lead the frame to a missing file, or to a site that the window's policy blocks.
    if (ungreeted > 0 && !setup.service) awaitGreeting();
    if (setup.service && port) host.dataset.state = "ready";
  }

  // A page that nobody looks at gives its memory and connections back.
  function followVisibility() {
    clearTimeout(hiddenEnd);
    if (!document.hidden) return;
    hiddenEnd = setTimeout(() => {
      end();
      document.addEventListener("visibilitychange", () => host.isConnected && start(host, setup), { once: true });
    }, hiddenLife);
  }

  awaitGreeting();
  frame.addEventListener("load", noteLoad, { signal });
  if (!setup.panel && !setup.keepAlive) document.addEventListener("visibilitychange", followVisibility, { signal });
  addEventListener("message", welcome, { signal });
  systemDark.addEventListener("change", followWindow, { signal });
  document.addEventListener("magpie:refreshed", followWindow, { signal });
  delete host.dataset.state;
  host.append(frame);
}

/** @param {HTMLElement} host */
export function mount(host) {
  /** @type {Setup} */
  const setup = JSON.parse(host.dataset.keep ?? "");
  // A menu item is passed on once, and not again when the page is reloaded.
  if (host.dataset.picked) history.replaceState(null, "", location.pathname);
  host.parentElement?.addEventListener("click", ({ target }) => {
    const retry = target instanceof Element && target.closest("[data-retry]");
    if (retry && host.isConnected && host.dataset.state === "stopped") start(host, setup);
  });
  start(host, setup);
}
