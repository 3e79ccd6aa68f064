// Answers an Anthropic Messages request from pi's stream of events.
import { describe } from "../errors.ts"
import { scopes } from "../scope.ts"
import type { RequestOptions } from "../types.ts"
import { carrierOf, contextOf, forcesCall, type MessagesRequest, optionsOf, schemaOf, UNSIGNED, unsupported } from "./request.ts"
import { structured } from "./structured.ts"
import type { AssistantMessage, ModelRuntime, Part, PiEvent, PiModel } from "./types.ts"

type Event = { type: string; [field: string]: unknown }

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
}

export async function answer(url: string, init: RequestOptions, runtime: ModelRuntime, find: (id: string) => Promise<PiModel | undefined>): Promise<Response> {
  if (!url.split("?")[0]?.endsWith("/messages")) return failure(404, "a pi provider answers only /messages")
  const request = JSON.parse(init.body as string) as MessagesRequest
  const lacking = unsupported(request)
  if (lacking) return lacks(lacking)
  const model = await find(request.model)
  if (!model) return failure(404, `pi has no model ${request.model}`)

  delete scopes.getStore()?.failure
  const options = { ...optionsOf(request), signal: init.signal, sessionId: init.headers["x-magpie-session"] || undefined }
  const events = runtime.streamSimple(model, contextOf(request, model), options)[Symbol.asyncIterator]()
  const next = async (): Promise<PiEvent | undefined> => (await events.next()).value as PiEvent | undefined

  // The status waits for the first content, so that a refusal keeps its own.
  const [forced, schema] = [forcesCall(request), schemaOf(request)]
  const whole = !request.stream || forced || schema
  let first = await next()
  while (first && first.type !== "done" && first.type !== "error" && (whole || first.type.endsWith("start"))) first = await next()
  if (!first) return failure(502, "pi's stream ended with no reply")
  if (first.type === "error") return refusal(first.error)
  if (first.type === "done" && forced && !first.message.content.some((part) => part.type === "toolCall")) {
    return lacks("forcing a tool call, and the model made none when asked")
  }
  if (first.type === "done" && schema) {
    const message = structured(schema, first.message)
    if (!message) return lacks("structured output, and the model answered in prose when asked for it")
    first = { type: "done", message }
  }
  if (first.type === "done" && !request.stream) {
    return Response.json({ ...envelope(model), content: first.message.content.flatMap(blocksOf), ...ending(first.message), usage: usageOf(first.message) })
  }
  return new Response(serverSentEvents(translate(model, first, next)), { headers: { "content-type": "text/event-stream" } })
}

function errorOf(status: number, message: string): Event {
  return { type: "error", error: { type: ERROR_TYPES[status] ?? "api_error", message } }
}

function failure(status: number, message: string, headers?: Record<string, string>): Response {
  return Response.json(errorOf(status, message), { status, headers })
}

// At these words the gateway tries another provider, and rests none.
const lacks = (what: string): Response => failure(400, `a pi provider does not support ${what}`)

// pi keeps only the text of a vendor's error. Its status is that of the fetch
// that failed, or else the one that the text opens with.
function statusOf({ errorMessage = "" }: AssistantMessage): number {
  return scopes.getStore()?.failure?.status || Number(/^\D{0,40}\b([45]\d\d)\b/.exec(errorMessage)?.[1] ?? 502)
}

const reasonOf = (failed: AssistantMessage): string => describe(failed.errorMessage ?? `pi's stream ended as ${failed.stopReason}`)

function refusal(failed: AssistantMessage): Response {
  const wait = scopes.getStore()?.failure?.headers?.get("retry-after")
  return failure(statusOf(failed), reasonOf(failed), wait ? { "retry-after": wait } : undefined)
}

const envelope = (model: PiModel): object => ({ id: `msg_${crypto.randomUUID().replaceAll("-", "")}`, type: "message", role: "assistant", model: model.id })

function ending({ stopReason, content }: AssistantMessage): object {
  const calls = content.some((part) => part.type === "toolCall")
  return { stop_reason: stopReason === "length" ? "max_tokens" : calls ? "tool_use" : "end_turn", stop_sequence: null }
}

function usageOf({ usage }: AssistantMessage): object {
  return { input_tokens: usage.input, output_tokens: usage.output, cache_read_input_tokens: usage.cacheRead, cache_creation_input_tokens: usage.cacheWrite }
}

/** A finished part as Messages blocks. */
function blocksOf(part: Part): Event[] {
  const data = carrierOf(part)
  const carrier = data ? [{ type: "redacted_thinking", data }] : []
  switch (part.type) {
    case "text":
      return part.text ? [{ type: "text", text: part.text }, ...carrier] : []
    case "toolCall":
      return [...carrier, { type: "tool_use", id: part.id, name: part.name, input: part.arguments ?? {} }]
    case "thinking":
      if (part.redacted) return [{ type: "redacted_thinking", data: part.thinkingSignature }]
      return [{ type: "thinking", thinking: part.thinking, signature: part.thinkingSignature || UNSIGNED }]
  }
}

/** Writes pi's parts, which may overlap, as blocks that follow one another. */
class Blocks {
  #index = 0
  /** The part whose text is going out. */
  #open?: number
  readonly #closed = new Set<number>();

  *delta(at: number, parts: Part[], text: string): Generator<Event> {
    const part = parts[at]
    if (!text || !part || part.type === "toolCall" || (part.type === "thinking" && part.redacted)) return
    if (this.#open !== at) {
      yield* this.#closeOpen(parts)
      this.#open = at
      yield this.#start({ type: part.type, [part.type]: "" })
    }
    yield this.#add({ type: `${part.type}_delta`, [part.type]: text })
  }

  /** Ends a part, sending whatever of it no delta has. */
  *end(at: number, parts: Part[]): Generator<Event> {
    const part = parts[at]
    if (this.#open === at) yield* this.#closeOpen(parts)
    if (!part || this.#closed.has(at)) return
    yield* this.#closeOpen(parts)
    this.#closed.add(at)
    for (const block of blocksOf(part)) yield* this.#whole(block)
  }

  *#closeOpen(parts: Part[]): Generator<Event> {
    const part = this.#open === undefined ? undefined : parts[this.#open]
    if (!part) return
    this.#closed.add(this.#open as number)
    this.#open = undefined
    const [block, carrier] = blocksOf(part)
    if (block?.type === "thinking") yield this.#add({ type: "signature_delta", signature: block.signature })
    yield this.#stop()
    if (carrier) yield* this.#whole(carrier)
  }

  *#whole(block: Event): Generator<Event> {
    const { type, text, thinking, signature, input } = block
    if (type === "text") yield* [this.#start({ type, text: "" }), this.#add({ type: "text_delta", text })]
    else if (type === "tool_use") yield* [this.#start({ ...block, input: {} }), this.#add({ type: "input_json_delta", partial_json: JSON.stringify(input) })]
    else if (type === "thinking") yield* [this.#start({ type, thinking: "" }), this.#add({ type: "thinking_delta", thinking }), this.#add({ type: "signature_delta", signature })]
    else yield this.#start(block)
    yield this.#stop()
  }

  #start = (block: Event): Event => ({ type: "content_block_start", index: this.#index, content_block: block })
  #add = (delta: Event): Event => ({ type: "content_block_delta", index: this.#index, delta })
  #stop = (): Event => ({ type: "content_block_stop", index: this.#index++ })
}

// Each value is the events that one of pi's becomes.
async function* translate(model: PiModel, first: PiEvent, next: () => Promise<PiEvent | undefined>): AsyncGenerator<Event[]> {
  yield [{ type: "message_start", message: { ...envelope(model), content: [], stop_reason: null, usage: { input_tokens: 0, output_tokens: 0 } } }]
  const blocks = new Blocks()
  for (let event: PiEvent | undefined = first; event; event = await next()) {
    if (event.type === "error") return yield [errorOf(statusOf(event.error), reasonOf(event.error))]
    if (event.type === "done") {
      const { content } = event.message
      const rest = content.flatMap((_, at) => [...blocks.end(at, content)])
      return yield [...rest, { type: "message_delta", delta: ending(event.message), usage: usageOf(event.message) }, { type: "message_stop" }]
    }
    // A call goes out whole, once its signature is known; until then, signs of life do.
    if (event.type === "toolcall_delta") yield [{ type: "ping" }]
    else if (event.type === "text_delta" || event.type === "thinking_delta") yield [...blocks.delta(event.contentIndex, event.partial.content, event.delta ?? "")]
    else if (event.type !== "start" && event.type.endsWith("_end")) yield [...blocks.end(event.contentIndex, event.partial.content)]
  }
  yield [errorOf(502, "pi's stream ended before the reply did")]
}

function serverSentEvents(batches: AsyncGenerator<Event[]>): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await batches.next()
      if (done) controller.close()
      else controller.enqueue(Buffer.from(value.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("")))
    },
  })
}
