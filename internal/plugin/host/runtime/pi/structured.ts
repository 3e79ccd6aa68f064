// pi cannot ask a vendor for structured output. The model is offered a tool
// that takes the schema instead, and its call becomes the reply's text.
import type { AssistantMessage, Context, Part } from "./types.ts"

export interface Schema {
  type?: unknown
  $defs?: unknown
  definitions?: unknown
}

const TOOL = "give_structured_answer"

export function askingFor(schema: Schema, { systemPrompt, messages, tools = [] }: Context): Context {
  // A tool's arguments are an object, and references start at its root.
  const { $defs, definitions, ...value } = schema
  const parameters = schema.type === "object" ? schema : { type: "object", properties: { value }, required: ["value"], $defs, definitions }
  return {
    systemPrompt: [systemPrompt, `Give your final answer by calling the tool ${TOOL}, and write no other text.`].filter(Boolean).join("\n\n"),
    messages,
    tools: [...tools, { name: TOOL, description: "Gives the final answer, in the required form.", parameters }],
  }
}

/** The reply as the agent asked for it, or nothing if the model answered in prose. */
export function structured(schema: Schema, message: AssistantMessage): AssistantMessage | undefined {
  const calls = message.content.filter((part) => part.type === "toolCall")
  const answer = calls.find(({ name }) => name === TOOL)
  // The turn is not over while the agent has tools of its own to run.
  if (calls.some(({ name }) => name !== TOOL)) return { ...message, content: message.content.filter((part) => part.type !== "toolCall" || part.name !== TOOL) }
  if (!answer) return message.stopReason === "length" || isJSON(message.content) ? message : undefined
  const text = JSON.stringify(schema.type === "object" ? answer.arguments : Reflect.get(Object(answer.arguments) as object, "value")) as string | undefined
  return text === undefined ? undefined : { ...message, content: [...message.content.filter((part) => part.type === "thinking"), { type: "text", text }] }
}

function isJSON(parts: Part[]): boolean {
  try {
    JSON.parse(parts.map((part) => (part.type === "text" ? part.text : "")).join(""))
    return true
  } catch {
    return false
  }
}
