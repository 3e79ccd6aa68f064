// Which proxy the code in scope must use. JavaScript reads it from process.env,
// which answers for the scope. Bun's own clients read the real environment,
// which is set for them as they start.
import { log } from "./rpc.ts"
import { scopes } from "./scope.ts"

export type Environment = Record<string, string | undefined>

const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()])
const LOOPBACK_HOSTS = "localhost,127.0.0.1,::1"
const STRAY = "a plugin's request was stopped: an account has a proxy of its own, and magpie cannot tell whose request this is; use the global fetch"

const real = process.env
const inherited: Environment = Object.fromEntries(PROXY_VARIABLES.map((name) => [name, real[name]]))
const isProxyVariable = (name: string | symbol): name is string => PROXY_VARIABLES.includes(name as string)

let ownProxy = ""
/** Where the real environment leads while proxies differ. */
let deadEnd: string | undefined

/** A proxy's URL, "direct", or empty for the environment's. */
export const proxyInScope = (): string => scopes.getStore()?.proxy ?? ownProxy

export function proxyVariables(proxy = proxyInScope()): Environment {
  if (!proxy) return inherited
  if (proxy === "direct") return {}
  return { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, http_proxy: proxy, https_proxy: proxy, NO_PROXY: LOOPBACK_HOSTS, no_proxy: LOOPBACK_HOSTS }
}

/** That environment, with the scope's proxy in place of any other. */
export function withProxy(environment: Environment): Environment {
  return { ...Object.fromEntries(Object.entries(environment).filter(([name]) => !isProxyVariable(name))), ...proxyVariables() }
}

export interface ProxySettings {
  /** For code that runs for no provider. */
  proxy: string
  /** Some provider or account has another. */
  proxiesDiffer: boolean
}

export function setProxies({ proxy, proxiesDiffer }: ProxySettings): void {
  ownProxy = proxy
  if (proxiesDiffer) {
    deadEnd = refuseStrays()
    scopeEnvironment()
  }
  setReal(deadEnd ?? ownProxy)
}

function setReal(proxy: string): void {
  const wanted = proxyVariables(proxy)
  // Windows ignores case in these names, so none is deleted after another is set.
  for (const name of PROXY_VARIABLES) delete real[name]
  for (const name of PROXY_VARIABLES) if (wanted[name] !== undefined) real[name] = wanted[name]
}

/** Starts one of Bun's own clients with the scope's proxy. */
export function throughProxy<T>(start: () => T): T {
  if (!deadEnd) return start()
  setReal(proxyInScope())
  try {
    return start()
  } finally {
    setReal(deadEnd)
  }
}

// Bun's fetch can be reached in ways that cannot be wrapped. Such a request
// could show the vendor the address that the proxy is there to hide.
function refuseStrays(): string {
  const refuse = (): Response => {
    log(STRAY)
    return new Response(STRAY, { status: 502 })
  }
  return Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: refuse }).url.origin
}

// For the libraries that look for a proxy themselves.
function scopeEnvironment(): void {
  const holderOf = (name: string | symbol): Environment => (isProxyVariable(name) ? proxyVariables() : real)
  const has = (name: string | symbol): boolean => Reflect.get(holderOf(name), name) !== undefined
  const write = (name: string | symbol, value?: string): boolean => {
    if (!isProxyVariable(name)) return value === undefined ? Reflect.deleteProperty(real, name) : Reflect.set(real, name, value)
    inherited[name] = value
    return true
  }
  process.env = new Proxy(real, {
    get: (_, name): unknown => Reflect.get(holderOf(name), name),
    has: (_, name) => has(name),
    set: (_, name, value) => write(name, String(value)),
    deleteProperty: (_, name) => write(name),
    ownKeys: () => [...new Set([...Object.keys(real), ...PROXY_VARIABLES])].filter(has),
    getOwnPropertyDescriptor: (_, name) => (has(name) ? Reflect.getOwnPropertyDescriptor(holderOf(name), name) : undefined),
  })
}
