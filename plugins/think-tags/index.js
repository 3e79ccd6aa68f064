import { checkOptions, oneOf } from "../lib/options.js"
import { StreamRewriter, list, rewriteReply } from "../lib/reply-text.js"
import { Stripper } from "./stripper.js"

/** @typedef {{ mode?: "strip" | "to_content" }} Options */
/** @typedef {Context<Options, { stream?: StreamRewriter, thinking?: boolean[] }>} TagContext */

const open = "<think>\n"
const close = "\n</think>\n\n"

const newStripper = () => new Stripper()

/** @param {Options} options */
export function onOptions(options) {
  checkOptions(options, { mode: oneOf("strip", "to_content") })
}

/**
 * Removes and returns the reasoning of a Chat message or delta.
 * @param {Body} message
 * @returns {string}
 */
function takeReasoning(message) {
  const reasoning = message.reasoning_content || message.reasoning
  if (typeof reasoning !== "string") return ""
  delete message.reasoning_content
  delete message.reasoning
  return reasoning
}

/**
 * @param {Body} event
 * @param {TagContext} ctx
 */
export function onEvent(event, { options, state, protocol }) {
  if (options.mode !== "to_content") return (state.stream ??= new StreamRewriter(newStripper)).rewrite(event, protocol)
  if (protocol !== "chat") return
  const thinking = (state.thinking ??= [])
  for (const choice of list(event.choices)) {
    const index = choice.index ?? 0
    const delta = (choice.delta ??= {})
    let lead = takeReasoning(delta)
    if (lead && !thinking[index]) {
      lead = open + lead
      thinking[index] = true
    }
    if (thinking[index] && (delta.content || delta.tool_calls?.length || choice.finish_reason)) {
      lead += close
      thinking[index] = false
    }
    if (lead) delta.content = lead + (delta.content ?? "")
  }
  return event
}

/**
 * @param {Body} reply
 * @param {TagContext} ctx
 */
export function onResponse(reply, { options, protocol }) {
  if (options.mode !== "to_content") return rewriteReply(reply, protocol, newStripper)
  if (protocol !== "chat") return
  for (const { message = {} } of list(reply.choices)) {
    const reasoning = takeReasoning(message)
    if (reasoning) message.content = open + reasoning + close + (message.content ?? "")
  }
  return reply
}
