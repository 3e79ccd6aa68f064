import { isObject } from "../lib/options.js"

/** @typedef {[holder: any, key: string | number]} Place */

/** @param {string} path */
function segments(path) {
  return path.split(/(?<!\\)\./).map((segment) => segment.replaceAll("\\.", "."))
}

/**
 * The keys of holder that one segment of a path names.
 * @param {any} holder
 * @param {string} segment
 * @returns {(string | number)[]}
 */
function keysOf(holder, segment) {
  if (isObject(holder)) {
    if (segment === "*") return Object.keys(holder)
    return segment === "__proto__" ? [] : [segment]
  }
  if (!Array.isArray(holder)) return []
  if (segment === "*") return [...holder.keys()]
  if (!/^-?\d+$/.test(segment)) return []
  const index = Number(segment) + (segment.startsWith("-") ? holder.length : 0)
  return index >= 0 && index <= holder.length ? [index] : []
}

/** @param {Place} place */
export function read([holder, key]) {
  return Object.hasOwn(holder, key) ? holder[key] : undefined
}

/**
 * The places that a path names, whether or not they hold a value yet.
 * @param {Body} root
 * @param {string} path
 * @param {boolean} [create] makes the objects and lists on the way
 */
export function placesOf(root, path, create = false) {
  const steps = segments(path)
  /** @type {Place[]} */
  let places = [[{ root }, "root"]]
  steps.forEach((segment, depth) => {
    // What a new, empty parent could not hold must not leave that parent behind.
    const creatable = create && !steps.slice(depth).some((step) => /^(\*|-\d+|[1-9]\d*)$/.test(step))
    places = places.flatMap((place) => {
      if (creatable && (read(place) ?? null) === null) place[0][place[1]] = segment === "0" ? [] : {}
      const holder = read(place)
      return keysOf(holder, segment).map((key) => /** @type {Place} */ ([holder, key]))
    })
  })
  return places
}

/**
 * @param {Body} root
 * @param {string} path
 */
export function valuesOf(root, path) {
  return placesOf(root, path)
    .map(read)
    .filter((value) => value !== undefined)
}

/** @param {Place[]} places */
export function remove(places) {
  // Backwards, so that taking an item out of a list moves none still to come.
  for (const [holder, key] of places.toReversed()) {
    if (Array.isArray(holder)) holder.splice(Number(key), 1)
    else delete holder[key]
  }
}
