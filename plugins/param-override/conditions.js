import { isObject, listOf, object, oneOf, text } from "../lib/options.js"
import { valuesOf } from "./paths.js"

/** @typedef {{ path: string, mode?: string, value?: any, invert?: boolean, pass_missing_key?: boolean }} Condition */

/** @param {any} value */
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value))

/**
 * @param {(found: number, wanted: number) => boolean} compare
 * @returns {(found: any, wanted: any) => boolean}
 */
const numeric = (compare) => (found, wanted) => typeof found === "number" && compare(found, Number(wanted))

/** @type {Record<string, (found: any, wanted: any) => boolean>} */
const tests = {
  full: (found, wanted) => asText(found) === asText(wanted),
  prefix: (found, wanted) => asText(found).startsWith(asText(wanted)),
  suffix: (found, wanted) => asText(found).endsWith(asText(wanted)),
  contains: (found, wanted) => asText(found).includes(asText(wanted)),
  gt: numeric((found, wanted) => found > wanted),
  gte: numeric((found, wanted) => found >= wanted),
  lt: numeric((found, wanted) => found < wanted),
  lte: numeric((found, wanted) => found <= wanted),
}

/**
 * An object of paths and values is short for conditions that test equality.
 * @param {any} conditions
 * @returns {Condition[]}
 */
export function conditionList(conditions) {
  if (!isObject(conditions)) return conditions ?? []
  return Object.entries(conditions).map(([path, value]) => ({ path, value }))
}

/**
 * @param {Body} rule something with conditions and logic
 * @param {string} name
 */
export function checkConditions({ conditions, logic }, name) {
  if (logic) oneOf("AND", "OR")(String(logic).toUpperCase(), `${name}.logic`)
  listOf((condition, at) => {
    object(condition, at)
    text(condition.path, `${at}.path`)
    if (condition.mode) oneOf(...Object.keys(tests))(condition.mode, `${at}.mode`)
  })(conditionList(conditions), `${name}.conditions`)
}

/**
 * @param {Condition[]} conditions
 * @param {string} logic
 * @param {Body[]} scopes where paths are looked up, in order
 */
export function hold(conditions, logic, scopes) {
  /** @param {Condition} condition */
  const holds = ({ path, mode, value, invert, pass_missing_key }) => {
    const found = scopes.map((scope) => valuesOf(scope, path)).find((values) => values.length)
    if (!found) return Boolean(pass_missing_key)
    return found.some((each) => tests[mode || "full"](each, value)) !== Boolean(invert)
  }
  if (conditions.length === 0) return true
  return logic.toUpperCase() === "AND" ? conditions.every(holds) : conditions.some(holds)
}
