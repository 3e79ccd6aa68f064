// Calls in both directions: magpie's to the method table, and the host's own
// to magpie, which keeps the sign-ins and the catalogue.
import { describe, PluginError, signInOf } from "./errors.ts"
import { type Frame, readFrames, writeFrame } from "./frames.ts"

/** One of magpie's calls, from its arrival to its answer. */
export class Call {
  readonly #controller = new AbortController()
  /** Receives what magpie adds to the call while it runs. */
  onEvent?: (event: string, params: unknown) => void

  constructor(
    readonly id: number,
    /** The bytes that came with the call. */
    public body: Buffer,
  ) {}

  /** Aborts when magpie gives the call up. */
  get signal(): AbortSignal {
    return this.#controller.signal
  }

  abort(): void {
    this.#controller.abort()
  }

  /** Tells magpie something ahead of the answer. */
  emit(event: string, params?: unknown, body?: Uint8Array): void {
    writeFrame({ id: this.id, event, params, bytes: body?.length }, body)
  }
}

/** A method declares its own parameters; what it returns is sent as JSON. */
export type Method = (params: never, call: Call) => unknown
export type Methods = Record<string, Method>

const running = new Map<number, Call>()
const asked = new Map<number, PromiseWithResolvers<unknown>>()
let lastAsked = 0

/** Answers magpie's calls until it closes the link. */
export function serve(methods: Methods): Promise<void> {
  const table: Methods = { ...methods, ping: () => null }
  return readFrames((frame, body) => {
    const id = frame.id ?? 0
    if (frame.method) void answer(table[frame.method], frame, new Call(id, body))
    else if (frame.event === "abort") running.get(id)?.abort()
    else if (frame.event) running.get(id)?.onEvent?.(frame.event, frame.params)
    else settle(id, frame)
  })
}

async function answer(method: Method | undefined, frame: Frame, call: Call): Promise<void> {
  running.set(call.id, call)
  try {
    if (!method) throw new Error(`the plugin host has no method ${frame.method}`)
    writeFrame({ id: call.id, result: (await method(frame.params as never, call)) ?? null })
  } catch (error) {
    const trace = error instanceof PluginError ? error.trace : undefined
    writeFrame({ id: call.id, error: { message: describe(error), signIn: signInOf(error), trace } })
  } finally {
    running.delete(call.id)
  }
}

export function askMagpie<Result>(method: string, params: unknown): Promise<Result> {
  const reply = Promise.withResolvers<unknown>()
  writeFrame({ id: ++lastAsked, method, params })
  asked.set(lastAsked, reply)
  return reply.promise as Promise<Result>
}

function settle(id: number, { result, error }: Frame): void {
  const reply = asked.get(id)
  asked.delete(id)
  if (error) reply?.reject(new Error(error.message))
  else reply?.resolve(result)
}

/** Puts a line in magpie's log, as `plugin: …` or `plugin [level]: …`. */
export function log(message: string, level?: string): void {
  writeFrame({ event: "log", params: { level, message } })
}
