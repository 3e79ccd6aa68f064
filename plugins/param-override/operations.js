import { isObject, must, object, oneOf, pattern, regex, text } from "../lib/options.js"
import { checkConditions, conditionList, hold } from "./conditions.js"
import { placesOf, read, remove, valuesOf } from "./paths.js"

/**
 * @typedef {object} Operation
 * @property {string} mode
 * @property {string} path
 * @property {any} value
 * @property {string} from
 * @property {string} to
 * @property {boolean} [keep_origin]
 * @property {any} [conditions]
 * @property {string} [logic]
 */

/** @typedef {import("../lib/options.js").Check} Check */
/** @typedef {{ needs: Record<string, Check>, run(body: Body, op: Operation, ctx: Context): void }} Mode */

const given = must("given", (value) => value !== undefined)

/**
 * A mode that replaces each value at the path; undefined leaves it be.
 * @param {(old: any, op: Operation) => any} change
 * @param {Record<string, Check>} needs
 * @returns {Mode}
 */
function editing(change, needs) {
  return {
    needs: { path: text, ...needs },
    run(body, op) {
      for (const place of placesOf(body, op.path)) {
        const value = change(read(place), op)
        if (value !== undefined) place[0][place[1]] = value
      }
    },
  }
}

/**
 * @param {(old: string, op: Operation) => string} change
 * @param {Record<string, Check>} [needs]
 */
function editingText(change, needs = { value: text }) {
  return editing((old, op) => (typeof old === "string" ? change(old, op) : undefined), needs)
}

/** @param {boolean} atStart */
function joining(atStart) {
  return editing(
    (old, op) => {
      const value = structuredClone(op.value)
      if (Array.isArray(old)) return atStart ? [value].flat().concat(old) : old.concat(value)
      if (typeof old === "string" && typeof value !== "object") return atStart ? value + old : old + value
      if (isObject(old) && isObject(value)) return { ...old, ...value, ...(op.keep_origin ? old : {}) }
    },
    { value: given },
  )
}

/**
 * @param {Body} body
 * @param {string} path
 * @param {any} value
 * @param {boolean} [keep]
 */
function set(body, path, value, keep) {
  for (const place of placesOf(body, path, true)) {
    if (!keep || read(place) === undefined) place[0][place[1]] = structuredClone(value)
  }
}

/** @param {any} value of a prune_objects operation */
function pruneRule(value) {
  const rule = typeof value === "string" ? { type: value } : value
  const conditions = [...conditionList(rule.conditions), ...conditionList(rule.where)]
  if (rule.type !== undefined) conditions.push({ path: "type", value: rule.type })
  return { conditions, logic: rule.logic || "AND", recursive: rule.recursive ?? true }
}

/**
 * @param {any} node
 * @param {ReturnType<typeof pruneRule>} rule
 */
function prune(node, rule) {
  if (typeof node !== "object" || node === null) return
  const matches = Object.keys(node).filter((key) => isObject(node[key]) && hold(rule.conditions, rule.logic, [node[key]]))
  remove(matches.map((key) => [node, key]))
  if (rule.recursive) Object.values(node).forEach((child) => prune(child, rule))
}

/** @type {Record<string, Mode>} */
export const modes = {
  set: { needs: { path: text, value: given }, run: (body, op) => set(body, op.path, op.value, op.keep_origin) },
  delete: { needs: { path: text }, run: (body, op) => remove(placesOf(body, op.path)) },
  copy: {
    needs: { from: text, to: text },
    run(body, op) {
      const found = valuesOf(body, op.from)
      if (found.length === 1) set(body, op.to, found[0])
    },
  },
  move: {
    needs: { from: text, to: text },
    run(body, op) {
      const found = valuesOf(body, op.from)
      if (found.length !== 1 || op.from === op.to) return
      // A value may move into a new object that takes its own place.
      const intoItself = op.to.startsWith(op.from + ".")
      if (!intoItself && placesOf(body, op.to, true).length === 0) return
      remove(placesOf(body, op.from))
      set(body, op.to, found[0])
    },
  },
  prepend: joining(true),
  append: joining(false),
  trim_prefix: editingText((old, { value }) => (old.startsWith(value) ? old.slice(value.length) : old)),
  trim_suffix: editingText((old, { value }) => (old.endsWith(value) ? old.slice(0, old.length - value.length) : old)),
  ensure_prefix: editingText((old, { value }) => (old.startsWith(value) ? old : value + old)),
  ensure_suffix: editingText((old, { value }) => (old.endsWith(value) ? old : old + value)),
  trim_space: editingText((old) => old.trim(), {}),
  to_lower: editingText((old) => old.toLowerCase(), {}),
  to_upper: editingText((old) => old.toUpperCase(), {}),
  replace: editingText((old, { from, to }) => (from ? old.split(from).join(to ?? "") : old), { from: text }),
  regex_replace: editingText((old, { from, to }) => old.replace(regex(from, "g"), replacement(to ?? "")), { from: pattern }),
  return_error: {
    needs: { value: must("a message, or an object with one", (value) => typeof (value?.message ?? value) === "string") },
    run: (_, { value }, ctx) => ctx.reject(value.status_code ?? 400, value.message ?? value),
  },
  prune_objects: {
    needs: {
      value(value, name) {
        must("a type, or an object that says what to prune", (rule) => rule && pruneRule(rule).conditions.length)(value, name)
        checkConditions(pruneRule(value), name)
      },
    },
    run(body, op) {
      for (const node of op.path ? valuesOf(body, op.path) : [body]) prune(node, pruneRule(op.value))
    },
  },
}

/**
 * Spells ${1} and ${name} as JavaScript does.
 * @param {string} template
 */
function replacement(template) {
  return template.replace(/\$\{(\w+)\}/g, (_, group) => {
    if (group === "0") return "$&"
    return /^\d+$/.test(group) ? "$" + group.padStart(2, "0") : `$<${group}>`
  })
}

/** @type {Check} */
export function checkOperation(op, name) {
  object(op, name)
  oneOf(...Object.keys(modes))(op.mode, `${name}.mode`)
  for (const [field, check] of Object.entries(modes[op.mode].needs)) check(op[field], `${name}.${field}`)
  checkConditions(op, name)
}
