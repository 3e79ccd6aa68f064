// Copies or saves a picture that a plugin's frame has drawn, which its sandbox cannot do.
import { make } from "./dom.js";

const mostBytes = 20 << 20;
const pngSignature = [0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a];

/** @param {Blob} blob */
async function isPNG(blob) {
  const start = new Uint8Array(await blob.slice(0, pngSignature.length).arrayBuffer());
  return pngSignature.every((byte, at) => start[at] === byte);
}

/**
 * @param {Blob} picture
 * @param {string} name
 */
function download(picture, name) {
  const stem = name.replace(/\.png$/i, "").replace(/[^\p{L}\p{N}_ -]+/gu, "-");
  const href = URL.createObjectURL(picture);
  make("a", { href, download: `${stem.slice(0, 100) || "image"}.png` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * @param {{what?: unknown, png?: unknown, name?: unknown}} request a stranger's input
 * @returns {Promise<{result?: unknown, error?: string, status?: number}>}
 */
export async function shareImage({ what, png, name }) {
  if (!(png instanceof Blob) || !(await isPNG(png))) return { error: "the picture must be a PNG", status: 400 };
  if (png.size > mostBytes) return { error: "a picture may have 20 MiB at most", status: 413 };
  if (!navigator.userActivation.isActive) return { error: "a picture is copied or saved only after a click or a key", status: 403 };
  const picture = new Blob([png], { type: "image/png" });
  if (what === "save") {
    download(picture, String(name ?? ""));
    return { result: { path: "" } }; // only the browser knows where it goes
  }
  try {
    await navigator.clipboard.write([new ClipboardItem({ [picture.type]: picture })]);
    return {};
  } catch (error) {
    return { error: String(error), status: 403 };
  }
}
