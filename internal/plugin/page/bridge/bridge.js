// Gives a plugin's page the global `magpie`, its only way to the window. The
// window decides what is answered, so nothing here needs to be trusted.

/**
 * @typedef {{dark: boolean, lang: string, tokens: Record<string, string>}} Theme
 * @typedef {{id: string, name: string}} Row
 * @typedef {{id: string, provider?: Row, agent?: Row}} Action
 * @typedef {{type: "welcome", theme: Theme, context: {provider?: Row}, panel: boolean}
 *   | {type: "theme", theme: Theme}
 *   | {type: "action", action: Action}
 *   | {type: "answer", id: number, result?: unknown, error?: string, status?: number}} Message
 */

(() => {
  if ("magpie" in window) return;
  const root = document.documentElement;
  const { port1: port, port2: windowPort } = new MessageChannel();

  const sheet = Object.assign(document.createElement("link"), { rel: "stylesheet", href: "_magpie/base.css" });
  const styled = new Promise((resolve) => (sheet.onload = sheet.onerror = resolve));
  document.head.prepend(sheet);

  // To the sandbox even the page's own scripts are another origin's. Unless they
  // are loaded with CORS, their uncaught rejections are reported to nobody.
  const parsing = new MutationObserver((changes) => {
    for (const node of changes.flatMap((change) => [...change.addedNodes])) {
      if (node instanceof HTMLScriptElement) node.crossOrigin ??= "anonymous";
    }
  });
  parsing.observe(root, { childList: true, subtree: true });
  addEventListener("DOMContentLoaded", () => parsing.disconnect());

  /**
   * Keeps listeners. One that throws does not keep the others from running.
   * @template T
   */
  class Listeners {
    /** @type {Set<(value: T) => void>} */
    all = new Set();

    /** @param {(value: T) => void} listener */
    add = (listener) => {
      this.all.add(listener);
      return () => void this.all.delete(listener);
    };

    /** @param {T} value */
    tell(value) {
      for (const listener of this.all) queueMicrotask(() => listener(value));
    }
  }

  /** @type {Listeners<Theme>} */
  const themeListeners = new Listeners();
  /** @type {Listeners<Action>} */
  const actionListeners = new Listeners();
  /** @type {Listeners<boolean>} */
  const visibilityListeners = new Listeners();
  /** @type {Action[]} picked before the page had a listener */
  const waitingActions = [];

  /** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
  const asked = new Map();
  let lastId = 0;

  /**
   * @param {"read" | "options" | "save"} what
   * @param {unknown} input
   * @returns {Promise<any>}
   */
  const ask = (what, input) =>
    new Promise((resolve, reject) => {
      port.postMessage({ type: "ask", id: ++lastId, what, body: JSON.stringify(input ?? null) });
      asked.set(lastId, { resolve, reject });
    });

  /**
   * @param {"copy" | "save"} what
   * @param {BlobPart} png its bytes, or those in base64, which may be a data: URL
   * @param {string} [name]
   * @returns {Promise<any>}
   */
  const share = (what, png, name) =>
    new Promise((resolve, reject) => {
      const bytes = typeof png === "string" ? Uint8Array.from(atob(png.replace(/^data:[^,]*,/, "")), (char) => char.charCodeAt(0)) : png;
      port.postMessage({ type: "image", id: ++lastId, what, png: new Blob([bytes]), name });
      asked.set(lastId, { resolve, reject });
    });

  /** @type {(theme: Theme) => void} */
  let becomeReady;

  const magpie = {
    /** @type {Promise<Theme>} */
    ready: new Promise((resolve) => (becomeReady = resolve)),
    /** @type {Theme} */
    theme: { dark: false, lang: "en", tokens: {} },
    /** @type {{provider?: Row}} */
    context: {},
    // The frame's name carries it, so that a launcher need not wait for the window.
    service: window.name,
    image: {
      /** @param {BlobPart} png */
      copy: (png) => share("copy", png),
      /**
       * @param {BlobPart} png
       * @param {string} [name]
       */
      save: (png, name) => share("save", png, name),
    },
    get visible() {
      return !document.hidden;
    },
    onTheme: themeListeners.add,
    onVisibility: visibilityListeners.add,
    /** @param {(action: Action) => void} listener */
    onAction(listener) {
      const stop = actionListeners.add(listener);
      for (const action of waitingActions.splice(0)) actionListeners.tell(action);
      return stop;
    },
    options: {
      get: () => ask("options", null),
      /** @param {Record<string, unknown>} options */
      set: (options) => ask("save", options),
    },
    /**
     * @param {string} name
     * @param {Record<string, unknown>} [params]
     */
    read: (name, params) => ask("read", { name, params }),
  };

  /** @param {Theme} theme */
  function paint(theme) {
    magpie.theme = theme;
    root.lang = theme.lang;
    root.dataset.theme = root.style.colorScheme = theme.dark ? "dark" : "light";
    for (const [name, value] of Object.entries(theme.tokens)) root.style.setProperty(`--magpie-${name}`, value);
  }

  const reportHeight = () => port.postMessage({ type: "height", height: Math.ceil(root.getBoundingClientRect().height) });

  function followHeight() {
    new ResizeObserver(reportHeight).observe(root);
    // A frame that is scrolled out of sight is told of no resizing.
    new MutationObserver(reportHeight).observe(root, { subtree: true, childList: true, characterData: true });
  }

  /** @param {MessageEvent<Message>} event */
  port.onmessage = async ({ data }) => {
    switch (data.type) {
      case "welcome":
        magpie.context = data.context;
        root.dataset.magpie = data.panel ? "panel" : "page";
        paint(data.theme);
        await styled;
        if (data.panel) followHeight();
        reportHeight();
        becomeReady(magpie.theme);
        break;
      case "theme":
        paint(data.theme);
        themeListeners.tell(data.theme);
        break;
      case "action":
        if (actionListeners.all.size) actionListeners.tell(data.action);
        else waitingActions.push(data.action);
        break;
      case "answer":
        if (data.error) asked.get(data.id)?.reject(Object.assign(new Error(data.error), { status: data.status }));
        else asked.get(data.id)?.resolve(data.result);
        asked.delete(data.id);
    }
  };

  /** @param {unknown} reason */
  const fail = (reason) => port.postMessage({ type: "failed", reason: String(reason) });
  // Browsers report an observer that resizes what it watches, which is harmless.
  addEventListener("error", (event) => event.message.startsWith("ResizeObserver loop") || fail(event.message));
  addEventListener("unhandledrejection", (event) => fail(event.reason));
  document.addEventListener("visibilitychange", () => visibilityListeners.tell(magpie.visible));

  Object.assign(window, { magpie });
  port.postMessage({ type: "at", address: location.href });
  parent.postMessage("magpie:hello", new URL(location.href).origin, [windowPort]);
})();
