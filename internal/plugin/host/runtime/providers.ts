// The providers that plugins serve: what each declares, and for each account
// its loader's result, its models and its renewal.
import { type AccountCall, inScopeOf, readAuth, revisionOf } from "./accounts.ts"
import { describe, hideSecrets, SETUP_MS, signInOf, within } from "./errors.ts"
import { switchesOf } from "./extras.ts"
import { writeFrame } from "./frames.ts"
import { count, DEFAULT_BASES, type Defaults, declaredModels, type ListedModel, listModels, type Route } from "./models.ts"
import { config, type Plugin, plugins, providersOf, servers } from "./plugins.ts"
import { askMagpie, log, type Methods } from "./rpc.ts"
import { scopes } from "./scope.ts"
import { blameUnlessUnreachable } from "./throws.ts"
import type { Auth, AuthHook, Hooks, LoaderResult, Model, ProviderConfig, ProviderInfo } from "./types.ts"

const DEFAULT_LEAD_MS = 5 * 60_000
const MAX_CONCURRENCY = 1000
const FELL_BACK = Symbol.for("magpie.fellBack")

/** An account's loader result, and the provider as the loader left it. */
export interface Loaded {
  options: LoaderResult
  info: ProviderInfo
}

export class Provider {
  readonly auth: AuthHook
  readonly #modelsHook: Hooks["provider"]
  readonly #declared: ProviderConfig
  #catalog?: ProviderConfig
  readonly #loaded = new Map<string, { revision?: number; running: boolean; result: Promise<Loaded> }>()

  constructor(
    readonly id: string,
    readonly plugin: Plugin,
  ) {
    this.auth = plugin.instances.findLast((hooks) => hooks.auth?.provider === id)?.auth as AuthHook
    // A plugin that lost the id to another has no say in its models.
    const contributors = [...plugins.filter((other) => !providersOf(other).includes(id)), plugin]
    this.#modelsHook = contributors.flatMap((each) => each.instances).findLast((hooks) => hooks.provider?.id === id)?.provider
    this.#declared = config.provider?.[id] ?? {}
  }

  /** A fresh copy each time, since loaders change the one they are given. */
  async info(): Promise<ProviderInfo> {
    const catalog = (this.#catalog ??= this.plugin.pi ? {} : ((await askMagpie<ProviderConfig | null>("catalog", { id: this.id })) ?? {}))
    return {
      id: this.id,
      name: String(this.#declared.name ?? catalog.name ?? this.id),
      source: "custom",
      env: [],
      options: { ...this.#declared.options },
      models: declaredModels(this.id, catalog, this.#declared),
    }
  }

  async describe(): Promise<unknown> {
    this.#catalog = undefined
    const info = await this.info()
    const models = listModels(info.models, this.#defaults(info))
    const limit = [this.auth.maxConcurrency, this.plugin.maxConcurrency].find((n) => Number.isInteger(n) && Number(n) >= 1 && Number(n) <= MAX_CONCURRENCY)
    return {
      id: this.id,
      name: info.name,
      plugin: this.plugin.spec,
      pi: this.plugin.pi,
      icon: [this.auth.icon, this.plugin.icon].find(isIcon),
      host: hostOf(info.options, models),
      methods: (this.auth.methods ?? []).map((method) => ({ type: String(method.type), label: this.labelOf(method, info) })),
      maxConcurrency: limit,
      searches: this.#declared.searches === true,
      usage: typeof this.auth.usage === "function",
      renews: typeof this.auth.refresh === "function",
      onlyOnNeed: this.auth.keepAlive === false,
      checksIn: typeof this.auth.checkin === "function",
      switches: switchesOf(this.auth),
      refreshLeadMs: typeof this.auth.refreshLead === "number" ? count(this.auth.refreshLead) : DEFAULT_LEAD_MS,
      models,
    }
  }

  labelOf({ type, label }: { type: string; label?: string }, { name }: ProviderInfo): string {
    if (type === "api" && (!label || /^api[ -]?key$/i.test(String(label).trim()))) return `${name} API key`
    return String(label || `Sign in to ${name}`)
  }

  /** Runs the loader once for an account, and again when its sign-in has changed. */
  load(key: string): Promise<Loaded> {
    const had = this.#loaded.get(key)
    if (had?.running) return had.revision === revisionOf(key) ? had.result : had.result.then(() => this.load(key))
    if (had && had.revision === revisionOf(key)) return had.result
    const scope = scopes.getStore()
    const entry = { revision: revisionOf(key), running: true, result: this.#runLoader(key) }
    this.#loaded.set(key, entry)
    entry.result.then(
      // What the loader itself saved is no reason to run it again.
      () => Object.assign(entry, { running: false, revision: scope?.revision }),
      () => this.#loaded.delete(key),
    )
    return entry.result
  }

  async #runLoader(key: string): Promise<Loaded> {
    const info = await this.info()
    const auth = await readAuth(key)
    const result = await within(SETUP_MS, "the loader", () => this.auth.loader?.(() => readAuth(key), info))
    const given = Object.fromEntries(Object.entries(result ?? {}).filter(([, value]) => value != null))
    const options: LoaderResult = { ...info.options, ...(auth?.type === "api" && { apiKey: auth.key }), ...given }
    options.headers = { ...headerRecord(info.options.headers), ...headerRecord(result?.headers) }
    hideSecrets(options.apiKey)
    // magpie clears it from vendors' errors and from what plugins print.
    if (options.apiKey) writeFrame({ event: "secret", params: options.apiKey })
    return { options, info }
  }

  /** An account's models. With `fellBack`, an earlier list is better than this one. */
  async accountModels(key: string): Promise<unknown> {
    const info = await this.info()
    const defaults = this.#defaults(info)
    let signIn: string | undefined
    const report = (hook: string, error: unknown): undefined => {
      log(`${this.id}: ${hook}: ${describe(error)}`)
      blameUnlessUnreachable(this.plugin, hook, error)
      signIn ??= signInOf(error)
    }
    // The loader knows the account's address, and plans zero their prices in it.
    const loaded = await this.load(key).catch((error) => report("the loader", error))
    for (const [id, model] of Object.entries(info.models)) model.cost = loaded?.info.models[id]?.cost ?? model.cost
    const listed = await this.#askForModels(key, info).catch((error) => report("the models hook", error))
    const models = listModels(listed?.models ?? info.models, defaults)
    return { models, fellBack: listed?.fellBack ?? true, host: hostOf(loaded?.options ?? {}, models), signIn, revision: scopes.getStore()?.revision }
  }

  async #askForModels(key: string, info: ProviderInfo): Promise<{ models: Record<string, Model | undefined>; fellBack: boolean }> {
    const hook = this.#modelsHook
    if (!hook?.models) return { models: info.models, fellBack: false }
    const scope = scopes.getStore()
    delete scope?.failure
    const given = Object.entries(info.models)
    const auth = await readAuth(key)
    const models = await within(SETUP_MS, "it", () => hook.models?.(info, { auth }))
    if (typeof models !== "object" || !models || Array.isArray(models)) throw new Error("it must return an object of models, keyed by id")
    const unchanged = Object.keys(models).length === given.length && given.every(([id, model]) => models[id] === model)
    return { models, fellBack: Reflect.get(models, FELL_BACK) === true || (unchanged && scope?.failure !== undefined) }
  }

  #defaults(info: ProviderInfo): Defaults {
    const { npm = this.#catalog?.npm, api = this.#catalog?.api, decide } = this.#declared
    return { npm, api, decide, given: Object.values(info.models) }
  }
}

const providers = new Map<string, Provider>()

export function providerFor(id: string): Provider {
  let provider = providers.get(id)
  if (!provider) {
    const plugin = servers.get(id)
    if (!plugin) throw new Error(`no loaded plugin serves ${id}; \`magpie plugin\` says why`)
    providers.set(id, (provider = new Provider(id, plugin)))
  }
  return provider
}

export function baseOf({ baseURL }: LoaderResult, route: Route): string | undefined {
  return (baseURL ? String(baseURL) : route.url || DEFAULT_BASES[route.npm])?.replace(/\/+$/, "")
}

function hostOf(options: LoaderResult, models: ListedModel[]): string | undefined {
  return URL.parse(baseOf(options, models[0]?.route ?? { npm: "" }) ?? "")?.hostname
}

/** Lower-case names, so that a later header replaces an earlier one. */
export function headerRecord(headers: LoaderResult["headers"]): Record<string, string> {
  const entries = headers instanceof Headers ? [...headers] : Object.entries(headers ?? {})
  return Object.fromEntries(entries.flatMap(([name, value]) => (value == null ? [] : [[name.toLowerCase(), String(value)]])))
}

const ICON = /^(https:\/\/|data:image\/(png|jpeg|gif|webp|x-icon|vnd\.microsoft\.icon|svg\+xml)[;,])/
// One of the window's own logos, such as "openai".
const ICON_NAME = /^[a-z0-9-]{1,64}$/
// A megabyte, in base64.
const ICON_LIMIT = 1_400_000

function isIcon(icon: unknown): boolean {
  return typeof icon === "string" && icon.length <= ICON_LIMIT && (ICON.test(icon) || ICON_NAME.test(icon))
}

export const providerMethods: Methods = {
  async providers() {
    const described = [...servers].map(([id, plugin]) =>
      providerFor(id)
        .describe()
        .catch((error) => ({ id, plugin: plugin.spec, error: `the provider ${id} is declared wrongly: ${describe(error)}` })),
    )
    return Promise.all(described)
  },

  models: (call: AccountCall) => inScopeOf(call, () => providerFor(call.provider).accountModels(call.account.key)),

  refresh: (call: AccountCall) =>
    inScopeOf(call, async () => {
      const provider = providerFor(call.provider)
      try {
        const renewed = await provider.auth.refresh?.(call.account.auth as Auth, await provider.info())
        return typeof renewed === "object" ? renewed : null
      } catch (error) {
        throw signInOf(error) ? error : blameUnlessUnreachable(provider.plugin, "refresh", error)
      }
    }),
}
