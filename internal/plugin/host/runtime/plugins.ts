// Loads the plugins, side by side, and runs their config hooks. A plugin that
// fails keeps its reason and leaves the others alone.
import { useProxies } from "./clients.ts"
import { describeWithPlace, SETUP_MS, within } from "./errors.ts"
import { magpieInput, type Switches, switchesOf } from "./extras.ts"
import { pluginInput } from "./input.ts"
import type { ProxySettings } from "./proxies.ts"
import { log } from "./rpc.ts"
import { describeSearches } from "./search.ts"
import { type Service, settlePort } from "./service.ts"
import { useStandIn } from "./standin.ts"
import type { Config, Hooks } from "./types.ts"

/** A plugin as magpie describes it. Its paths are absolute. */
export interface PluginSource {
  spec: string
  name: string
  root: string
  project: string
  server?: string[]
  pi?: boolean
  hooks?: string
  options?: Record<string, unknown>
  icon?: string
  maxConcurrency?: number
  service?: Service
}

export interface Plugin extends PluginSource {
  /** What each of its exported functions returned. */
  instances: Hooks[]
  exports: { name: string; isHooks: boolean; hooks: string[]; error?: string }[]
  error?: string
  /** It failed only after a long wait. */
  hung?: boolean
}

interface InitParams extends ProxySettings {
  directory: string
  plugins: PluginSource[]
  config?: Config
  prefer?: Record<string, string>
  switches?: Switches
  standIn?: string
  servesPages?: boolean
}

type PluginFunction = (input: object, options: unknown) => unknown

const HOOK_NAME = /^(config|auth|provider|tool|search|event|dispose|\w+(\.\w+)+)$/
const AUTH_MEMBERS = ["provider", "methods", "loader", "usage", "refresh", "refreshLead", "keepAlive", "checkin", "options", "icon", "maxConcurrency"]
const PROVIDER_MEMBERS = ["id", "models"]

/** Every plugin, in run order. Complete before any other method is called. */
export const plugins: Plugin[] = []
/** The user's OpenCode config, as the config hooks left it. */
export const config: Config = {}
/** The plugin that serves each provider id. */
export const servers = new Map<string, Plugin>()

export async function init(params: InitParams): Promise<unknown> {
  useProxies(params)
  useStandIn(params.standIn)
  Object.assign(config, params.config)
  plugins.push(...params.plugins.map((source) => ({ ...source, instances: [], exports: [] })))
  await Promise.all(plugins.map((plugin) => load(plugin, params)))

  chooseServers(params.prefer)
  for (const plugin of plugins) await configure(plugin)
  chooseServers(params.prefer)
  return plugins.map((plugin) => ({
    spec: plugin.spec,
    error: plugin.error,
    hung: plugin.hung,
    exports: plugin.exports,
    providers: providersOf(plugin),
    searches: describeSearches(plugin),
    port: plugin.instances.length > 0 ? plugin.service?.port : undefined,
  }))
}

/** The ids that a plugin signs in to, whether or not it serves them. */
export function providersOf(plugin: Plugin): string[] {
  return [...new Set(plugin.instances.flatMap((hooks) => hooks.auth?.provider ?? []))]
}

function fail(plugin: Plugin, reason: string, began: number): void {
  plugin.error = reason
  plugin.hung = performance.now() - began > SETUP_MS / 2
  plugin.instances = []
  log(`${plugin.name} did not load: ${reason}`)
}

async function load(plugin: Plugin, { directory, switches = {}, servesPages = false }: InitParams): Promise<void> {
  const began = performance.now()
  try {
    if (plugin.pi) {
      const { loadPiPackage } = await import("./pi/package.ts")
      plugin.instances = await within(SETUP_MS, "loading", () => loadPiPackage(plugin))
    } else if (plugin.server?.length) {
      if (plugin.service) plugin.options = { ...plugin.options, ...(await settlePort(plugin.service, servesPages)) }
      const input = pluginInput({ directory, config, serves: (id) => servers.has(id) })
      await loadServer(plugin, { ...input, magpie: magpieInput(switches) })
    }
  } catch (error) {
    fail(plugin, describeWithPlace(error), began)
  }
}

async function loadServer(plugin: Plugin, input: object): Promise<void> {
  const deadline = performance.now() + SETUP_MS
  const functions = await within(SETUP_MS, "loading", () => findFunctions(plugin.server ?? []))
  const left = Math.max(1, Math.round((deadline - performance.now()) / 1000)) * 1000

  // Helpers get exported by mistake, so one function's failure is not the plugin's.
  const outcomes = await Promise.all(
    [...functions].map(async ([run, name]) => {
      try {
        return { name, hooks: asHooks(await within(left, "loading", () => run(input, structuredClone(plugin.options)))) }
      } catch (error) {
        return { name, error: describeWithPlace(error) }
      }
    }),
  )
  plugin.exports = outcomes.map(({ name, hooks, error }) => ({ name, isHooks: hooks !== undefined, hooks: namesIn(hooks ?? {}), error }))
  plugin.instances = outcomes.flatMap(({ hooks }) => hooks ?? [])
  const failures = outcomes.flatMap(({ name, error }) => (error ? `${name}: ${error}` : []))
  if (failures[0] && !plugin.instances.some((hooks) => Object.keys(hooks).length > 0)) throw new Error(failures[0])
  for (const failure of failures) log(`${plugin.name}: skipped the export ${failure}`)
}

// The hooks, and the members of auth and provider that mean nothing here. magpie names those that it does not serve.
function namesIn(hooks: Hooks): string[] {
  const strays = membersOf(hooks.auth ?? {}).filter((name) => !AUTH_MEMBERS.includes(name))
  const options = hooks.auth?.options
  if (options && switchesOf(hooks.auth).length !== options.length) strays.push("options with a key that is repeated, not valid or past the 16th")
  const ofProvider = membersOf(hooks.provider ?? {}).filter((name) => !PROVIDER_MEMBERS.includes(name))
  return [...membersOf(hooks), ...strays.map((name) => `auth.${name}`), ...ofProvider.map((name) => `provider.${name}`)]
}

function membersOf(object: object): string[] {
  return Object.keys(object).filter((name) => Reflect.get(object, name) != null)
}

// Maps each function to its name, so that one exported twice is called once.
async function findFunctions(files: string[]): Promise<Map<PluginFunction, string>> {
  const serverOf = (value: unknown): unknown => (value as { server?: unknown } | undefined)?.server
  for (const file of files) {
    const module = (await import(file)) as Record<string, unknown>
    const exported = typeof serverOf(module.default) === "function" ? { default: module.default } : module
    const functions = new Map<PluginFunction, string>()
    for (const [name, value] of Object.entries(exported)) {
      const run = (typeof value === "function" ? value : serverOf(value)) as PluginFunction
      if (typeof run === "function" && !functions.has(run)) functions.set(run, name)
    }
    if (functions.size > 0) return functions
  }
  throw new Error(`${files[0]} exports no plugin: export a function that returns the hooks`)
}

// Returns nothing for a value that is plainly not a set of hooks.
function asHooks(value: unknown): Hooks | undefined {
  if (typeof value !== "object" || !value) return undefined
  const names = Object.keys(value)
  if (names.length > 0 && !names.some((name) => HOOK_NAME.test(name))) return undefined
  const { auth } = value as Hooks
  if (auth && (typeof auth.provider !== "string" || !/^[^\s/#]+$/.test(auth.provider))) {
    throw new Error("auth.provider must be the provider's id, with no space, / or # in it")
  }
  if (auth?.methods && !Array.isArray(auth.methods)) throw new Error("auth.methods must be a list")
  return value
}

function chooseServers(prefer: Record<string, string> = {}): void {
  servers.clear()
  for (const plugin of plugins) {
    for (const id of providersOf(plugin)) {
      const rival = servers.get(id)
      if (!rival || rival.spec !== prefer[id]) servers.set(id, plugin)
    }
  }
}

async function configure(plugin: Plugin): Promise<void> {
  // Plugins declare with ??=, so one that lost an id could otherwise describe
  // the winner's provider. It gets to write on a blank instead.
  const lost = providersOf(plugin).filter((id) => servers.get(id) !== plugin)
  const declared = lost.map((id) => [id, config.provider?.[id]] as const)
  for (const id of lost) delete config.provider?.[id]
  const began = performance.now()
  try {
    for (const hooks of plugin.instances) await within(SETUP_MS, "it", () => hooks.config?.(config))
  } catch (error) {
    fail(plugin, `the config hook: ${describeWithPlace(error)}`, began)
  }
  for (const [id, provider] of declared) {
    if (provider) (config.provider ??= {})[id] = provider
    else delete config.provider?.[id]
  }
}
