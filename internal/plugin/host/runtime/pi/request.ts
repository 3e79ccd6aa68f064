// Turns an Anthropic Messages request into pi's context and options.
import { askingFor, type Schema } from "./structured.ts"
import type { AssistantMessage, Context, Image, Message, Part, PiModel, Text } from "./types.ts"

interface Block {
  type: string
  text?: string
  thinking?: string
  signature?: string
  data?: string
  id?: string
  name?: string
  input?: unknown
  tool_use_id?: string
  content?: string | Block[]
  is_error?: boolean
  source?: { type: string; media_type?: string; data?: string; url?: string; content?: string | Block[] }
}

export interface MessagesRequest {
  model: string
  stream?: boolean
  system?: string | Block[]
  messages: { role: string; content: string | Block[] }[]
  tools?: { name: string; description?: string; input_schema?: unknown }[]
  tool_choice?: { type: string; name?: string }
  max_tokens?: number
  temperature?: number
  thinking?: { type: string; budget_tokens?: number }
  output_config?: { effort?: string; format?: { schema?: Schema } }
  output_format?: { schema?: Schema }
}

// pi signs text and tool calls too. Messages has no place for that, so such a
// signature rides in a redacted thinking block: after its text, before its call.
const CARRIER = "pi-signature:"
/** Stands in for a thinking block's signature when pi gave none. */
export const UNSIGNED = "pi-unsigned"

export function carrierOf(part: Part): string | undefined {
  const signature = part.type === "toolCall" ? part.thoughtSignature : part.type === "text" ? part.textSignature : undefined
  return signature && `${CARRIER}${part.type}:${Buffer.from(signature).toString("base64")}`
}

const blocksOf = (content: string | Block[] = []): Block[] => (typeof content === "string" ? [{ type: "text", text: content }] : content)

/** Names what the request asks for and pi cannot give. */
export function unsupported({ messages }: MessagesRequest): string | undefined {
  // One in an earlier turn or a tool's result becomes a note, or the conversation could never go on.
  const attached = blocksOf(messages.at(-1)?.content).find(isUnreadable)
  return attached && (attached.type === "image" ? "an image that is not inline" : "a PDF")
}

const isUnreadable = ({ type, source }: Block): boolean => source?.type !== undefined && (type === "image" ? !source.data : !["text", "content"].includes(source.type))

export const forcesCall = ({ tool_choice }: MessagesRequest): boolean => tool_choice?.type === "any" || tool_choice?.type === "tool"

/** The form that the reply's text must have. A forced call leaves no text. */
export function schemaOf(request: MessagesRequest): Schema | undefined {
  const format = request.output_config?.format ?? request.output_format
  return format && !forcesCall(request) ? (format.schema ?? { type: "object" }) : undefined
}

export function contextOf(request: MessagesRequest, model: PiModel): Context {
  const toolNames = new Map<string | undefined, string | undefined>()
  const messages = request.messages.flatMap(({ role, content }): Message[] => {
    const blocks = blocksOf(content)
    if (role === "assistant") {
      for (const block of blocks) toolNames.set(block.id, block.name)
      return [assistantMessage(blocks, model)]
    }
    const results = blocks
      .filter((block) => block.type === "tool_result")
      .map(({ tool_use_id: id = "", content, is_error }): Message => {
        return { role: "toolResult", toolCallId: id, toolName: toolNames.get(id) ?? "", content: blocksOf(content).flatMap(media), isError: is_error === true, timestamp: 0 }
      })
    const rest = blocks.flatMap(media)
    return rest.length > 0 ? [...results, { role: "user", content: rest, timestamp: 0 }] : results
  })
  // pi cannot force a call, so the model is asked for one and offered no other tool.
  const only = request.tool_choice?.name
  const demand = forcesCall(request) ? [`Answer by calling ${only ? `the tool ${only}` : "one of the tools"}.`] : []
  const context: Context = {
    systemPrompt: [...blocksOf(request.system).map(({ text }) => text), ...demand].join("\n\n") || undefined,
    messages,
    // A tool with no schema is one that Anthropic would run itself.
    tools: request.tools?.flatMap(({ name, description = "", input_schema }) => (input_schema && (!only || name === only) ? { name, description, parameters: input_schema } : [])),
  }
  const schema = schemaOf(request)
  return schema ? askingFor(schema, request.tool_choice?.type === "none" ? { ...context, tools: [] } : context) : context
}

function media({ type, text = "", source }: Block): (Text | Image)[] {
  if (type === "text") return [{ type, text }]
  if (!source) return []
  if (type === "image" && source.data) return [{ type, data: source.data, mimeType: source.media_type ?? "image/png" }]
  if (source.type === "text") return [{ type: "text", text: source.data ?? "" }]
  if (source.type === "content") return blocksOf(source.content).flatMap(media)
  return [{ type: "text", text: `[${type} not shown: this provider takes only text and inline images${source.url ? `; it is at ${source.url}` : ""}]` }]
}

function assistantMessage(blocks: Block[], model: PiModel): AssistantMessage {
  const content: Part[] = []
  let callSignature: string | undefined
  for (const block of blocks) {
    const { type, data = "", signature } = block
    if (type === "text") {
      content.push({ type, text: block.text ?? "" })
    } else if (type === "thinking") {
      content.push({ type, thinking: block.thinking ?? "", thinkingSignature: signature === UNSIGNED ? undefined : signature })
    } else if (type === "tool_use") {
      content.push({ type: "toolCall", id: block.id ?? "", name: block.name ?? "", arguments: block.input ?? {}, thoughtSignature: callSignature })
      callSignature = undefined
    } else if (type === "redacted_thinking" && data.startsWith(CARRIER)) {
      const [signs, encoded = ""] = data.slice(CARRIER.length).split(":")
      const carried = Buffer.from(encoded, "base64").toString()
      const last = content.at(-1)
      if (signs === "toolCall") callSignature = carried
      else if (last?.type === "text") last.textSignature = carried
    } else if (type === "redacted_thinking") {
      content.push({ type: "thinking", thinking: "", thinkingSignature: data, redacted: true })
    }
  }
  // pi replays signatures only to the model that made them. The gateway has
  // already dropped any other's, so the turn is given as this model's own.
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: 0 }
  return {
    role: "assistant",
    content,
    api: model.api,
    provider: model.provider,
    model: model.id,
    usage: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0, cost },
    stopReason: content.some((part) => part.type === "toolCall") ? "toolUse" : "stop",
    timestamp: 0,
  }
}

export function optionsOf(request: MessagesRequest): object {
  const { max_tokens, temperature, tool_choice, thinking, output_config } = request
  const budget = thinking?.budget_tokens
  const byBudget = budget === undefined || budget > 10_240 ? "high" : budget > 4096 ? "medium" : "low"
  const thinks = thinking ? thinking.type !== "disabled" : output_config?.effort !== undefined
  return {
    maxTokens: max_tokens,
    temperature,
    toolChoice: tool_choice?.type === "none" && !schemaOf(request) ? "none" : undefined,
    reasoning: thinks ? (output_config?.effort ?? byBudget) : undefined,
    // The gateway decides whether to try again, and where.
    maxRetries: 0,
  }
}
