// Sends a gateway request through an account's fetch and streams the reply
// back, never further ahead of its reader than one window.
import { type AccountCall, inScopeOf } from "./accounts.ts"
import { describe, signInOf, stackOf, within } from "./errors.ts"
import { NO_BYTES } from "./frames.ts"
import type { API, Route } from "./models.ts"
import { plugins, servers } from "./plugins.ts"
import { baseOf, headerRecord, type Loaded, providerFor } from "./providers.ts"
import { type Call, type Methods } from "./rpc.ts"
import { type Scope, scopes } from "./scope.ts"
import { blame, blameUnlessUnreachable } from "./throws.ts"
import type { RequestOptions } from "./types.ts"

interface FetchParams extends AccountCall {
  method: string
  /** With its query, relative to the base. */
  path: string
  headers: Record<string, string>
  session: string
  caller: object
  model: { id: string; wireId: string; api: API; route: Route }
  /** How many bytes of the reply may be unread. */
  window: number
}

const KEY_HEADERS: Partial<Record<API, string>> = { anthropic: "x-api-key", gemini: "x-goog-api-key" }
// Every plugin's chat.headers runs for every request, so a stuck one must not hold them.
const HEADERS_MS = 5000
const ANTHROPIC_VERSION = "2023-06-01"
const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true })

export const requestMethods: Methods = {
  fetch: (params: FetchParams, call: Call) =>
    inScopeOf(params, async () => {
      const scope = Object.assign(scopes.getStore() ?? {}, { relaying: true }) as Scope
      const { plugin } = providerFor(params.provider)
      const fail = (error: unknown): never => {
        throw call.signal.aborted ? error : blameUnlessUnreachable(plugin, "fetch", error)
      }
      const response = await send(params, call).catch(asRefusal).catch(fail)
      delete scope.prompt
      call.emit("head", { status: response.status, headers: [...response.headers], revision: scope.revision })
      if (!response.body) return
      // A vendor's stream that breaks off has no frame in the plugin.
      await relay(response.body, call, params.window).catch((error) => {
        if (stackOf(error).length > 0) fail(error)
        throw error
      })
    }),
}

async function send(params: FetchParams, call: Call): Promise<Response> {
  const loaded = await providerFor(params.provider).load(params.account.key)
  const init: RequestOptions & { timeout: boolean } = {
    method: params.method,
    headers: await headersFor(params, loaded),
    body: takeBody(call, loaded),
    signal: call.signal,
    // Bun gives up on a silent vendor sooner than the gateway does.
    timeout: false,
  }
  call.signal.throwIfAborted()
  const response = await (loaded.options.fetch ?? fetch)(addressOf(params, loaded), init)
  if (typeof response?.status !== "number" || !response.headers) throw new Error("the plugin's fetch did not return a Response")
  return response
}

// A refused sign-in is an answer, not a network failure worth trying again.
function asRefusal(error: unknown): Response {
  if (signInOf(error) !== "expired") throw error
  return Response.json({ type: "error", error: { type: "authentication_error", message: describe(error) } }, { status: 401, headers: { "x-magpie-sign-in": "expired" } })
}

function addressOf({ provider, model, path }: FetchParams, { options }: Loaded): string {
  const base = baseOf(options, model.route)
  if (!base) throw new Error(`${provider} has no address: set provider.${provider}.api under "config" in plugins.json`)
  const lacksVersion = model.api === "anthropic" && !base.endsWith("/v1") && baseOf({}, model.route)?.endsWith("/v1")
  return base + (lacksVersion ? "/v1" : "") + path
}

/** The chat.headers hooks that ran out of time, and have not finished a call since. */
const overdue = new Set<object>()

async function headersFor(params: FetchParams, { options, info }: Loaded): Promise<Record<string, string>> {
  const { provider: providerID, session: sessionID, model } = params
  const keyHeader = KEY_HEADERS[model.api]
  const credential: Record<string, string> = !options.apiKey ? {} : keyHeader ? { [keyHeader]: options.apiKey } : { authorization: `Bearer ${options.apiKey}` }
  const version = model.api === "anthropic" && { "anthropic-version": ANTHROPIC_VERSION }

  const output = { headers: {} }
  for (const plugin of plugins) {
    for (const hooks of plugin.instances) {
      if (!hooks["chat.headers"]) continue
      // A hook that hangs holds up its own plugin's requests, but no other's more than once.
      if (overdue.has(hooks) && servers.get(providerID) !== plugin) continue
      const input = {
        sessionID,
        agent: "magpie",
        caller: params.caller,
        model: { ...info.models[model.id], id: model.id, providerID, api: { id: model.wireId, url: model.route.url, npm: model.route.npm } },
        // Other plugins' hooks run too, so the account's key is not among the options.
        provider: { id: providerID, source: info.source, info, options: {} },
        message: { sessionID, role: "user", model: { providerID, modelID: model.id } },
      }
      let settled = false
      const run = async (): Promise<void> => {
        try {
          await hooks["chat.headers"]?.(input, output)
        } finally {
          settled = true
          overdue.delete(hooks)
        }
      }
      try {
        await within(HEADERS_MS, "it", run)
      } catch (error) {
        if (!settled) overdue.add(hooks)
        blame(plugin, "chat.headers", error)
      }
    }
  }
  return { ...version, ...credential, ...headerRecord(options.headers), ...headerRecord(model.route.headers), ...params.headers, ...headerRecord(output.headers) }
}

// The call outlives its prompt by the length of the reply, so it lets go of it.
function takeBody(call: Call, { options }: Loaded): RequestOptions["body"] {
  const bytes = call.body
  call.body = NO_BYTES
  if (bytes.length === 0) return undefined
  if (!options.fetch) return bytes
  try {
    const text = utf8.decode(bytes)
    Object.assign(scopes.getStore() ?? {}, { prompt: { text, bytes } })
    return text
  } catch {
    return bytes
  }
}

async function relay(body: ReadableStream<Uint8Array | string>, call: Call, window: number): Promise<void> {
  const reader = body.getReader()
  let room = window
  let resume = (): void => {}
  call.onEvent = (_, read) => {
    room += read as number
    resume()
  }
  const stop = (): void => {
    reader.cancel().catch(() => {})
    resume()
  }
  if (call.signal.aborted) return stop()
  call.signal.addEventListener("abort", stop)

  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    let bytes = typeof next.value === "string" ? Buffer.from(next.value) : next.value
    while (bytes.length > 0 && !call.signal.aborted) {
      if (room === 0) {
        await new Promise<void>((resolve) => (resume = resolve))
        continue
      }
      const piece = bytes.subarray(0, room)
      call.emit("chunk", undefined, piece)
      room -= piece.length
      bytes = bytes.subarray(piece.length)
    }
  }
}
