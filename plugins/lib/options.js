// Checks for a plugin's onOptions. Each error names the option at fault.

/** @typedef {(value: any, name: string) => void} Check */

/**
 * @param {any} value
 * @returns {value is Body}
 */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value)
}

/**
 * @param {string} what
 * @param {(value: any) => boolean} test
 * @returns {Check}
 */
export function must(what, test) {
  return (value, name) => {
    if (!test(value)) throw new Error(`${name} must be ${what}, not ${JSON.stringify(value) ?? "missing"}`)
  }
}

export const text = must("a string", (value) => typeof value === "string")
export const flag = must("true or false", (value) => typeof value === "boolean")
export const object = must("an object", isObject)

/** @param {string[]} words */
export function oneOf(...words) {
  return must(`one of ${words.join(", ")}`, (value) => words.includes(value))
}

/**
 * @param {Check} check
 * @returns {Check}
 */
export function listOf(check) {
  return (value, name) => {
    must("a list", Array.isArray)(value, name)
    for (let i = 0; i < value.length; i++) check(value[i], `${name}[${i}]`)
  }
}

/** @type {Check} */
export function pattern(value, name) {
  text(value, name)
  try {
    regex(value, "")
  } catch {
    throw new Error(`${name} is not a valid regular expression: ${value}`)
  }
}

/**
 * Compiles a user's pattern, in Unicode mode if it uses a Unicode class.
 * @param {string} source
 * @param {string} flags
 */
export function regex(source, flags) {
  return new RegExp(source, /\\p\{/i.test(source) && !flags.includes("u") ? flags + "u" : flags)
}

/**
 * Refuses unknown options too: a misspelt one would silently do nothing.
 * @param {Body} options
 * @param {Record<string, Check>} checks
 */
export function checkOptions(options, checks) {
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(checks, name)) {
      throw new Error(`${name} is not an option; there are ${Object.keys(checks).join(", ")}`)
    }
    if (value !== null) checks[name](value, name)
  }
}
