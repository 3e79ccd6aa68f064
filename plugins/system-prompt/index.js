import { checkOptions, flag, listOf, oneOf, text } from "../lib/options.js"
import { list } from "../lib/reply-text.js"

/**
 * @typedef {object} Options
 * @property {string} [system_prompt]
 * @property {boolean} [override]
 * @property {"append" | "prepend"} [position]
 * @property {string[]} [agents]
 * @property {string[]} [models]
 */

export const sharesRuntime = true

/** @param {Options} options */
export function onOptions(options) {
  checkOptions(options, {
    system_prompt: text,
    override: flag,
    position: oneOf("append", "prepend"),
    agents: listOf(text),
    models: listOf(text),
  })
}

/**
 * Adds the prompt at holder[key], which is missing, a string or a list of parts.
 * @param {Body} holder
 * @param {string} key
 * @param {Options} options
 * @param {string} [type] of a text part, in APIs whose parts have one
 */
function add(holder, key, { system_prompt: prompt, override, position }, type) {
  const existing = holder[key]
  const isList = Array.isArray(existing)
  if (!override && (isList ? existing.some((part) => part.text) : existing)) return
  if (isList && position !== "prepend") {
    existing.push({ type, text: prompt })
  } else if (isList) {
    // Claude's endpoints want Claude Code's attribution block first.
    const first = existing[0]?.text?.startsWith("x-anthropic-billing-header:") ? 1 : 0
    existing.splice(first, 0, { type, text: prompt })
  } else if (existing) {
    holder[key] = position === "prepend" ? `${prompt}\n${existing}` : `${existing}\n${prompt}`
  } else {
    holder[key] = prompt
  }
}

/**
 * The system and developer messages that a history begins with.
 * @param {any} messages
 */
function leadingPrompts(messages) {
  const found = []
  for (const message of list(messages)) {
    if (message.role !== "system" && message.role !== "developer") break
    found.push(message)
  }
  return found
}

/** @type {Record<Protocol, (body: Body, options: Options) => void>} */
const addTo = {
  anthropic: (body, options) => add(body, "system", options, "text"),
  chat(body, options) {
    const message = leadingPrompts(body.messages).at(options.position === "prepend" ? 0 : -1)
    if (message) add(message, "content", options, "text")
    else list(body.messages).unshift({ role: "system", content: options.system_prompt })
  },
  responses(body, options) {
    const item = body.instructions ? undefined : leadingPrompts(body.input).at(-1)
    // With prepend, instructions are the one place ahead of the items.
    const goesAhead = options.position === "prepend" && options.override
    if (item?.content == null || goesAhead) add(body, "instructions", options)
    else add(item, "content", options, "input_text")
  },
  gemini(body, options) {
    const instruction = body.system_instruction ?? (body.systemInstruction ??= {})
    instruction.parts = [instruction.parts ?? []].flat()
    add(instruction, "parts", options)
  },
}

/**
 * @param {Body} body
 * @param {Context<Options>} ctx
 */
function apply(body, { options, agent = "", protocol }) {
  if (!options.system_prompt) return
  if (options.agents?.length && !options.agents.includes(agent)) return
  addTo[protocol](body, options)
  return body
}

/**
 * @param {Body} body
 * @param {Context<Options>} ctx
 */
export function onRequest(body, ctx) {
  if (ctx.options.models?.length) return
  ctx.done()
  return apply(body, ctx)
}

/**
 * Which model answers is known only once a seat is tried.
 * @param {Body} body
 * @param {Context<Options>} ctx
 */
export function onProvider(body, ctx) {
  const { models } = ctx.options
  if (!models?.length || !ctx.provider) return
  const { id, model } = ctx.provider
  const parts = `${id}/${model}`.split("/")
  const names = parts.map((_, at) => parts.slice(at).join("/"))
  if (body.model?.startsWith("group/")) names.push(body.model)
  const matches = models.some((prefix) => names.some((name) => name.toLowerCase().startsWith(prefix.toLowerCase())))
  if (matches) return apply(body, ctx)
}
