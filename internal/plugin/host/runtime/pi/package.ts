// Loads a pi package with pi's own loader, and presents each provider that it
// registers as the hooks of an OpenCode plugin. The rest of the host then
// needs to know nothing of pi.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { readAuth, writeAuth } from "../accounts.ts"
import { SETUP_MS } from "../errors.ts"
import { declaredModels } from "../models.ts"
import type { PluginSource } from "../plugins.ts"
import { log } from "../rpc.ts"
import { scopes } from "../scope.ts"
import type { Auth, Hooks, ModelConfig, SignInMethod } from "../types.ts"
import { converse } from "./dialogs.ts"
import { answer } from "./reply.ts"
import type { Credential, EventHandler, Interaction, ModelRuntime, Pi, PiModel, PiProvider } from "./types.ts"

const PI = "@earendil-works/pi-coding-agent"
// Requests are handed to pi as Anthropic Messages; pi knows the real address.
const API = { npm: "@ai-sdk/anthropic", api: "pi:" }
const REFRESH_MS = 60_000
const LEVELS = ["minimal", "low", "medium", "high", "xhigh", "max"]

export async function loadPiPackage(plugin: PluginSource): Promise<Hooks[]> {
  const pi = await importPi(plugin)
  // pi also loads what it finds under these two folders; here there is nothing.
  const nowhere = join(process.cwd(), "no-pi-extensions")
  const { extensions, errors, runtime } = await pi.discoverAndLoadExtensions([plugin.root], nowhere, nowhere)
  const named = runtime.pendingProviderRegistrations
  const native = runtime.pendingNativeProviderRegistrations ?? []
  const ids = new Set([...native.map(({ provider }) => provider.id), ...named.map(({ name }) => name)])
  if (ids.size === 0) throw new Error(errors[0]?.error ?? "it registers no provider, and magpie uses nothing else of a pi package")
  for (const { error } of errors) log(`${plugin.name}: ${error}`)

  const createRuntime = async (id: string, account?: string): Promise<ModelRuntime> => {
    // pi stores one list a provider, which would hand an account another's.
    const modelsStorePath = account && join(process.env.PI_CODING_AGENT_DIR ?? "", `models-store.${encodeURIComponent(account)}.json`)
    const models = await pi.ModelRuntime.create({ credentials: credentialsOf(id, account), modelsStorePath, allowModelNetwork: false, refreshOnCreate: false })
    for (const { provider } of native) if (provider.id === id) models.registerNativeProvider(provider)
    for (const { name, config } of named) if (name === id) models.registerProvider(id, config)
    return models
  }
  const onSessionStart = extensions.flatMap(({ handlers }) => handlers.get("session_start") ?? [])
  return Promise.all([...ids].map(async (id) => hooksFor(id, await createRuntime(id), (account) => createRuntime(id, account), pi, onSessionStart)))
}

// A package may bring a pi of its own that is too old to run a provider alone.
async function importPi({ root, project }: PluginSource): Promise<Pi & Required<Pick<Pi, "ModelRuntime">>> {
  for (const folder of [project, root, dirname(root)]) {
    let path: string
    try {
      path = Bun.resolveSync(PI, folder)
    } catch {
      continue
    }
    const pi = (await import(path)) as Pi
    if (pi.ModelRuntime) return { ...pi, ModelRuntime: pi.ModelRuntime }
  }
  throw new Error(`it needs ${PI} 1.0 or later, which \`magpie plugin update\` installs`)
}

/** Some vendors tell one installation from the user's others by a lasting UUID. */
function getDeviceId(): string {
  const file = join(process.env.PI_CODING_AGENT_DIR ?? "", "magpie-device-id")
  if (!existsSync(file)) {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 })
    writeFileSync(file, crypto.randomUUID())
  }
  return readFileSync(file, "utf8").trim()
}

const toCredential = (auth: Auth): Credential => ({ ...auth, type: auth.type === "api" ? "api_key" : auth.type })
const toAuth = (credential: Credential): Auth => ({ ...credential, type: credential.type === "api_key" ? "api" : credential.type })

/** pi's view of one account. Renewing is magpie's job, so to pi it never expires. */
function credentialsOf(id: string, account: string | undefined): object {
  const read = async (provider: string): Promise<Credential | undefined> => {
    const auth = account && provider === id ? await readAuth(account) : undefined
    return auth && toCredential(auth.type === "oauth" ? { ...auth, expires: Number.MAX_SAFE_INTEGER } : auth)
  }
  return {
    read,
    list: async () => [await read(id)].flatMap((credential) => (credential ? { providerId: id, type: credential.type } : [])),
    async modify(provider: string, edit: (current?: Credential) => Promise<Credential | undefined>) {
      const current = account && provider === id ? await readAuth(account) : undefined
      const next = current && (await edit(toCredential(current)))
      if (next) await writeAuth(id, true, toAuth(next))
      return read(provider)
    },
    delete: async () => {},
  }
}

function hooksFor(id: string, signedOut: ModelRuntime, create: (account?: string) => Promise<ModelRuntime>, pi: Pi, onSessionStart: EventHandler[]): Hooks {
  const provider = signedOut.getProvider(id) as PiProvider
  const { oauth, apiKey } = provider.auth
  const methods: SignInMethod[] = []
  for (const [type, label, way] of [["oauth", oauth?.loginLabel ?? oauth?.name, oauth], ["api", apiKey?.name, apiKey]] as const) {
    if (!way?.login) continue
    const ownLogin = way.login.bind(way)
    const login = (interaction: Interaction): Promise<Credential> => ownLogin(interaction, { getDeviceId, agentName: "magpie" })
    methods.push({ type, label, converse: async (dialogue) => toAuth(await converse(dialogue, login, pi, onSessionStart)) })
  }

  // One runtime an account, so that each has a list of its own.
  const accounts = new Map<string | undefined, { runtime: Promise<ModelRuntime>; models: readonly PiModel[] }>()
  const inScope = () => {
    const key = scopes.getStore()?.account
    const account = accounts.get(key) ?? { runtime: create(key), models: [] }
    accounts.set(key, account)
    return account
  }
  // A native provider is one object for every account, so they take turns to refresh it.
  let turn: Promise<unknown> = Promise.resolve()
  const refreshed = (allowNetwork: boolean): Promise<readonly PiModel[]> => {
    const listed = turn.then(async () => {
      const account = inScope()
      const runtime = await account.runtime
      const { errors, aborted } = await runtime.refresh({ allowNetwork, force: true, providers: [id], signal: AbortSignal.timeout(SETUP_MS) })
      if (errors.has(id) || aborted) throw errors.get(id) ?? new Error("pi did not list the models in time")
      return (account.models = await runtime.getAvailable(id))
    })
    turn = listed.catch(() => {})
    return listed
  }
  const find = async (model: string): Promise<PiModel | undefined> => {
    const named = (each: PiModel): boolean => each.id === model
    return inScope().models.find(named) ?? (await refreshed(true)).find(named)
  }

  return {
    config(config) {
      ;(config.provider ??= {})[id] = { name: provider.name, ...API, models: declare(signedOut.getModels(id)) }
    },
    auth: {
      provider: id,
      methods,
      refresh: oauth && (async (auth) => toAuth(await oauth.refresh(toCredential(auth), AbortSignal.timeout(REFRESH_MS)))),
      async loader() {
        // pi fits a provider's models, their address included, to the sign-in.
        await refreshed(false)
        const runtime = await inScope().runtime
        return { fetch: (url, init) => answer(url, init, runtime, find) }
      },
    },
    provider: { id, models: async () => declaredModels(id, {}, { ...API, models: declare(await refreshed(true)) }) },
    "chat.headers"(input, output) {
      const { sessionID, model } = input as { sessionID: string; model: { providerID: string } }
      if (model.providerID === id) output.headers["x-magpie-session"] = sessionID
    },
  }
}

function declare(models: readonly PiModel[]): Record<string, ModelConfig> {
  return Object.fromEntries(
    models.map(({ id, name, reasoning, input, cost, contextWindow, maxTokens, thinkingLevelMap: map = {} }) => {
      // pi offers the two highest levels only where a model maps them.
      const levels = LEVELS.filter((level) => map[level] !== null && (map[level] !== undefined || !["xhigh", "max"].includes(level)))
      const model: ModelConfig = {
        name,
        reasoning,
        modalities: { input },
        limit: { context: contextWindow, output: maxTokens },
        cost: { input: cost?.input, output: cost?.output, cache_read: cost?.cacheRead, cache_write: cost?.cacheWrite },
        variants: Object.fromEntries(levels.map((level) => [level, {}])),
      }
      return [id, model]
    }),
  )
}
