// The fetch that plugins get. It goes through the proxy of the account in
// scope, and never carries a credential to another site by a redirect.
import { savesInFlight } from "./accounts.ts"
import { withoutContext } from "./context.ts"
import { proxyInScope, throughProxy } from "./proxies.ts"
import { scopes } from "./scope.ts"
import { atStandIn, hasStandIn } from "./standin.ts"

type Input = string | URL | Request
type Init = Omit<BunFetchRequestInit, "proxy"> & { proxy?: unknown }

const bunFetch = fetch as (input: Input, init: Init) => Promise<Response>

const MAX_REDIRECTS = 10
const REDIRECTS = new Set([301, 302, 303, 307, 308])
const LOOPBACK = /^(localhost\.?|.+\.localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f\w\w:\w+\])$/
const PUBLIC_HEADER = /^(accept(-.+)?|user-agent|cache-control|content-type|range|if-.+|x-github-api-version)$/

export const proxyFor = (url: URL): string => (LOOPBACK.test(url.hostname) ? "direct" : proxyInScope())

export async function scopedFetch(input: Input, init?: Init): Promise<Response> {
  const scope = scopes.getStore()
  // A renewed token must be on disk before it is used, awaited or not.
  const saving = savesInFlight(scope?.account)
  if (saving) await saving
  try {
    const unchanged = scope?.prompt && init?.body === scope.prompt.text
    const given: Init = unchanged ? { ...init, body: scope.prompt?.bytes } : (init ?? {})
    const options = withoutContext(input, given)
    const response = await follow(scope && hasStandIn() ? await towardStandIn(input) : input, options)
    if (scope && response.status >= 400) scope.failure = { status: response.status, headers: response.headers }
    return response
  } catch (error) {
    if (scope) scope.failure = { status: 0, error }
    throw error
  }
}

async function towardStandIn(input: Input): Promise<Input> {
  const url = new URL(input instanceof Request ? input.url : input)
  const address = await atStandIn(url, LOOPBACK.test(url.hostname))
  if (!address) return input
  return input instanceof Request ? new Request(address, input) : address
}

// Each hop is sent from here, because each chooses its proxy anew.
async function follow(input: Input, init: Init): Promise<Response> {
  const request = input instanceof Request ? input : undefined
  let url = new URL(request?.url ?? String(input))
  if (!url.protocol.startsWith("http")) return bunFetch(input, init)
  if ((init.redirect ?? request?.redirect ?? "follow") !== "follow") return send(input, url, init)

  let next: Init = { ...init, redirect: "manual" }
  if (request?.body && init.body === undefined) next.body = await request.arrayBuffer()
  for (let hops = 0; ; hops++) {
    const response = await send(input, url, next)
    const location = REDIRECTS.has(response.status) && response.headers.get("location")
    if (!location) return hops === 0 ? response : Object.defineProperty(response, "redirected", { value: true })
    await response.body?.cancel()
    if (hops === MAX_REDIRECTS) throw new Error(`${url.host} redirected more than ${MAX_REDIRECTS} times`)

    const target = new URL(location, url)
    next = { method: request?.method, signal: request?.signal, ...next, headers: new Headers(next.headers ?? request?.headers) }
    if (!target.protocol.startsWith("http") || (carriesSecrets(url, next) && !sameSite(url, target))) {
      throw new Error(`${url.host} redirected to ${target.host || target.protocol}; a request with credentials or a body is not sent on to another site`)
    }
    const method = next.method?.toUpperCase()
    if (response.status === 303 ? method !== "HEAD" : response.status < 303 && method === "POST") {
      next = { ...next, method: "GET", body: undefined }
    }
    input = url = target
  }
}

// Vendors name their key headers freely, so any uncommon header counts as one.
function carriesSecrets(url: URL, init: Init): boolean {
  return init.body != null || url.username !== "" || [...new Headers(init.headers).keys()].some((name) => !PUBLIC_HEADER.test(name))
}

function sameSite(from: URL, to: URL): boolean {
  return from.origin === to.origin || (from.hostname === to.hostname && from.protocol === "http:" && to.protocol === "https:")
}

function send(input: Input, url: URL, init: Init): Promise<Response> {
  if (init.proxy !== undefined) return bunFetch(input, init)
  const proxy = proxyFor(url)
  if (!proxy) return throughProxy(() => bunFetch(input, init))
  return bunFetch(input, { ...init, proxy: proxy !== "direct" && proxy })
}
