// Runs first in a plugin's worker, whose fetch would otherwise take its proxy
// from the environment that the host began with, not from the worker's own.
const bunFetch = fetch

function proxiedFetch(input: string | Request | URL, init?: BunFetchRequestInit): Promise<Response> {
  const { protocol } = new URL(input instanceof Request ? input.url : input)
  const name = protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY"
  return bunFetch(input, { proxy: process.env[name] ?? process.env[name.toLowerCase()] ?? false, ...init })
}

// Bun.fetch is compiled to magpieFetch here too.
Object.assign(globalThis, { fetch: proxiedFetch, magpieFetch: proxiedFetch })

export {}
