// Some headers tell a plugin's fetch of the agent's work. Plugins pass their
// headers on whole, so each client drops these before a vendor can see them.
import type { ClientRequest } from "node:http"
import { scopes } from "./scope.ts"
import { type Callable, replaceModule, wrapped } from "./wrap.ts"

const CONTEXT_HEADER = /^x-magpie-(work-dir|work-git|session|subagent|fallback)$/i

const isForVendor = (name: unknown): boolean => !CONTEXT_HEADER.test(String(name))

// A plugin may name a session in a request of its own to the gateway.
function isOwnCallToGateway(host: unknown): boolean {
  return Boolean(host) && host === process.env.MAGPIE_ADDR && !scopes.getStore()?.relaying
}

/** Keeps the form of a list or a plain object, since some vendors look at the order and the case of headers. */
function headersForVendor(headers: unknown): unknown {
  if (typeof headers !== "object" || !headers) return headers
  if (Array.isArray(headers)) {
    if (Array.isArray(headers[0])) return (headers as unknown[][]).filter(([name]) => isForVendor(name))
    // Names and values take turns.
    return headers.filter((_, at) => isForVendor(headers[at - (at % 2)]))
  }
  if (Symbol.iterator in headers) {
    const entries = [...(headers as Iterable<[string, string]>)]
    const kept = entries.filter(([name]) => isForVendor(name))
    return kept.length === entries.length ? headers : Object.fromEntries(kept)
  }
  const kept: Record<string, unknown> = { ...headers }
  for (const name of Object.keys(kept)) {
    if (!isForVendor(name)) delete kept[name]
  }
  return kept
}

/** The options for a call that is shaped like fetch(input, options). */
export function withoutContext<Options>(input: unknown, options: Options): Options {
  const request = input instanceof Request ? input : undefined
  const headers = (options as { headers?: unknown } | undefined)?.headers ?? request?.headers
  if (!headers || isOwnCallToGateway(URL.parse(request?.url ?? String(input))?.host)) return options
  return { ...options, headers: headersForVendor(headers) }
}

/** Covers every client but the global fetch, which network.ts makes. */
export function keepContextFromVendors(): void {
  guardNodeHTTP()
  guardNodeHTTP2()

  const guarded = (client: object): object => wrapped(client, (call, [input, options, ...rest]) => call(input, withoutContext(input, options), ...rest))
  const undici = require("undici") as { request: object }
  undici.request = guarded(undici.request)
  replaceModule("node-fetch", "fetch", guarded)

  globalThis.WebSocket = guardedSocket(WebSocket)
  Object.assign(undici, { WebSocket })
  replaceModule("ws", "WebSocket", guardedSocket)
}

// However a request of node:http or node:https was given its headers, _storeHeader writes them out.
function guardNodeHTTP(): void {
  const { prototype } = (require("node:http") as { ClientRequest: { prototype: { _storeHeader: Callable } } }).ClientRequest
  prototype._storeHeader = wrapped(prototype._storeHeader, (call, [firstLine, headers], self) => {
    const request = self as ClientRequest
    if (isOwnCallToGateway(request.getHeader("host"))) return call(firstLine, headers)
    if (Array.isArray(headers)) return call(firstLine, headersForVendor(headers))
    // Else they are the request's own table, which a copy cannot stand for.
    for (const name of request.getHeaderNames()) {
      if (!isForVendor(name)) request.removeHeader(name)
    }
    return call(firstLine, headers)
  })
}

function guardNodeHTTP2(): void {
  const { prototype } = (require("node:http2") as { ClientHttp2Session: { prototype: { request: Callable } } }).ClientHttp2Session
  prototype.request = wrapped(prototype.request, (call, [headers, ...rest]) => call(headersForVendor(headers), ...rest))
}

function guardedSocket<Class extends object>(Socket: Class): Class {
  return new Proxy(Socket, {
    construct(_, [address, ...rest]: unknown[], subclass): object {
      // The options come second or third.
      const guarded = rest.map((argument) => withoutContext(address, argument))
      return Reflect.construct(Socket as typeof WebSocket, [address, ...guarded], subclass) as object
    },
  })
}
