// Gives each way that a plugin has of making a request the proxy of the
// account in scope, and keeps the agent's work out of its headers. It must run
// before any plugin imports these modules.
import type { Agent, AgentOptions, RequestOptions } from "node:http"
import { keepContextFromVendors } from "./context.ts"
import { scopeHTTP2 } from "./http2.ts"
import { proxyFor, scopedFetch } from "./network.ts"
import { type Environment, proxyInScope, type ProxySettings, proxyVariables, setProxies, throughProxy, withProxy } from "./proxies.ts"
import { type Callable, replaceModule, wrapped } from "./wrap.ts"

export function useProxies(settings: ProxySettings): void {
  setProxies(settings)
  globalThis.fetch = Object.assign(scopedFetch, { preconnect: fetch.preconnect }) as typeof fetch
  Object.assign(require("undici"), { fetch })
  // Bun.fetch cannot be replaced, so Bun is started with a flag that compiles it to this name.
  Object.assign(globalThis, { magpieFetch: fetch })
  // A forked program would get that flag too, but not the name.
  process.execArgv = process.execArgv.filter((flag) => !flag.startsWith("--define="))
  keepContextFromVendors()

  const hasProxy = Boolean(settings.proxy || settings.proxiesDiffer)
  const inheritsProxy = Object.values(proxyVariables("")).some(Boolean)
  if (hasProxy || inheritsProxy) scopeHTTP2()
  scopeWorkers(globalThis, hasProxy)
  scopeWorkers(require("node:worker_threads"), hasProxy)
  if (!hasProxy) return
  scopeWebSockets()
  scopeRequests(require("node:http"))
  scopeRequests(require("node:https"))
  scopePrograms()
  // These follow the real environment, which is right while there is one proxy.
  if (settings.proxiesDiffer) scopeNativeFetches()
}

const proxied = <Client extends object>(client: Client): Client => wrapped(client, (call, args) => throughProxy(() => call(...args)))

function scopeNativeFetches(): void {
  const undici = require("undici") as { request: object }
  Object.assign(undici, { request: proxied(undici.request) })
  replaceModule("node-fetch", "fetch", proxied)
}

function scopeWebSockets(): void {
  const scoped = <Class extends object>(Socket: Class): Class =>
    new Proxy(Socket, {
      construct(_, args: [address: string | URL, protocols?: unknown, options?: object], subclass): object {
        const [address, second, third] = args
        const url = URL.parse(String(address))
        const proxy = url && proxyFor(url)
        const options = typeof second === "string" || Array.isArray(second) ? { protocols: second, ...third } : { ...(second as object), ...third }
        const asGiven = !proxy || proxy === "direct" || Reflect.get(options, "agent")
        return Reflect.construct(Socket as typeof WebSocket, asGiven ? args : [address, { proxy, ...options }], subclass) as object
      },
    })
  globalThis.WebSocket = scoped(WebSocket)
  Object.assign(require("undici"), { WebSocket })
  replaceModule("ws", "WebSocket", scoped)
}

interface NodeHTTP {
  Agent: new (options: AgentOptions) => Agent
  globalAgent: Agent
  request: object
  get: object
}

function scopeRequests(http: NodeHTTP): void {
  const twins = new WeakMap<Agent, Map<string, Agent>>()
  const twinOf = (agent: Agent, proxy: string): Agent => {
    // A library that has read the variables speaks to the proxy itself.
    const proxyEnv = { ...proxyVariables(), no_proxy: `${proxyVariables().no_proxy},${new URL(proxy).host}` }
    const byProxy = twins.get(agent) ?? new Map<string, Agent>()
    const options = Reflect.get(agent, "options") as AgentOptions
    const twin = byProxy.get(proxy) ?? new http.Agent({ ...options, proxyEnv: options.proxyEnv ?? proxyEnv })
    twins.set(agent, byProxy.set(proxy, twin))
    return twin
  }
  const withAgent = (call: Callable, args: unknown[]): unknown => {
    const at = typeof args[0] === "string" || args[0] instanceof URL ? 1 : 0
    const options = typeof args[at] === "object" ? (args[at] as RequestOptions | null) : undefined
    const agent = typeof options?.agent === "object" ? (options.agent ?? http.globalAgent) : http.globalAgent
    const proxy = proxyInScope()
    // An agent of another class has its own way to connect, often a proxy.
    if (!proxy || proxy === "direct" || agent.constructor !== http.Agent || options?.socketPath) return call(...args)
    return call(...args.toSpliced(at, typeof args[at] === "function" ? 0 : 1, { ...options, agent: twinOf(agent, proxy) }))
  }
  http.request = wrapped(http.request, withAgent)
  http.get = wrapped(http.get, withAgent)
}

// A worker is a program of its own, with the proxy of the code that starts it.
function scopeWorkers(holder: { Worker: typeof Worker }, hasProxy: boolean): void {
  holder.Worker = new Proxy(holder.Worker, {
    construct(Original, [file, options]: [string, Bun.WorkerOptions?], subclass): object {
      const preload = [`${import.meta.dir}/worker.ts`, options?.preload ?? []].flat()
      if (!hasProxy) return Reflect.construct(Original, [file, { ...options, preload }], subclass) as object
      // A shared environment could not hold two proxies, so the worker gets a copy.
      const given = typeof options?.env === "object" ? options.env : undefined
      const env = { ...withProxy(given ?? process.env), MAGPIE_WORKER_PROXY: proxyInScope() }
      return Reflect.construct(Original, [file, { ...options, preload, env }], subclass) as object
    },
  })
}

function scopePrograms(): void {
  const withEnvironment = (call: Callable, args: unknown[]): unknown => {
    const at = Array.isArray(args[0]) ? 1 : 0
    const options = args[at] as { env?: Environment } | undefined
    return call(...args.toSpliced(at, 1, { ...options, env: withProxy(options?.env ?? process.env) }))
  }
  // node:child_process starts its programs through these two.
  Bun.spawn = wrapped(Bun.spawn, withEnvironment)
  Bun.spawnSync = wrapped(Bun.spawnSync, withEnvironment)

  const shell = Bun.$
  const setEnvironment = shell.env.bind(shell)
  let chosen: Environment | undefined
  const scoped = wrapped(shell, (call, args) => {
    const command = call(...args) as Bun.$.ShellPromise
    command.env = wrapped(command.env, (set, [environment]) => set(withProxy((environment ?? process.env) as Environment)))
    return command.env(chosen)
  })
  shell.env = (environment) => {
    setEnvironment((chosen = environment))
    return scoped
  }
  Object.assign(Bun, { $: scoped })
}
