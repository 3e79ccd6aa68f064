// A model has three forms: as it is declared, as plugins see it, and as magpie
// lists it. This file converts from each to the next.
import type { Model, ModelConfig, ProviderConfig } from "./types.ts"

export type API = "anthropic" | "responses" | "gemini" | "chat"

/** What a request needs to know of its model. magpie keeps it and sends it back. */
export interface Route {
  npm: string
  url?: string
  headers?: Record<string, string>
}

/** See host.Model. */
export interface ListedModel {
  id: string
  wireId: string
  name: string
  apis: API[]
  context: number
  output: number
  reasoning: boolean
  images: boolean
  levels: string[]
  price?: { input: number; output: number; cacheRead: number; cacheWrite: number }
  free: boolean
  rate: number
  rateWas: number
  serviceTiers: string[]
  decides: boolean
  noTemperature: boolean
  noText: boolean
  searches: boolean
  route: Route
}

const DEFAULT_PACKAGE = "@ai-sdk/openai-compatible"
const MODALITIES = ["text", "audio", "image", "video", "pdf"]
const EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"]

const APIS: Record<string, API> = {
  "@ai-sdk/anthropic": "anthropic",
  "@ai-sdk/google-vertex/anthropic": "anthropic",
  "@ai-sdk/openai": "responses",
  "@ai-sdk/azure": "responses",
  "@ai-sdk/google": "gemini",
}

/** Where each AI SDK package sends requests when it is not told. */
export const DEFAULT_BASES: Record<string, string> = {
  "@ai-sdk/anthropic": "https://api.anthropic.com/v1",
  "@ai-sdk/openai": "https://api.openai.com/v1",
  "@ai-sdk/google": "https://generativelanguage.googleapis.com/v1beta",
  "@ai-sdk/github-copilot": "https://api.githubcopilot.com",
  "@ai-sdk/cerebras": "https://api.cerebras.ai/v1",
  "@ai-sdk/deepinfra": "https://api.deepinfra.com/v1/openai",
  "@ai-sdk/deepseek": "https://api.deepseek.com/v1",
  "@ai-sdk/groq": "https://api.groq.com/openai/v1",
  "@ai-sdk/mistral": "https://api.mistral.ai/v1",
  "@ai-sdk/perplexity": "https://api.perplexity.ai",
  "@ai-sdk/togetherai": "https://api.together.xyz/v1",
  "@ai-sdk/xai": "https://api.x.ai/v1",
  "@openrouter/ai-sdk-provider": "https://openrouter.ai/api/v1",
}

function apiOf(npm: string, model: string): API {
  if (npm !== "@ai-sdk/github-copilot") return APIS[npm] ?? "chat"
  return Number(/^gpt-(\d+)/.exec(model)?.[1]) >= 5 && !model.startsWith("gpt-5-mini") ? "responses" : "chat"
}

/** Lays a provider's declared models over the catalogue's. Every object is new. */
export function declaredModels(providerID: string, catalog: ProviderConfig, own: ProviderConfig): Record<string, Model> {
  const models: Record<string, Model> = {}
  for (const key of new Set([...Object.keys(catalog.models ?? {}), ...Object.keys(own.models ?? {})])) {
    const declared = own.models?.[key]
    const listed = catalog.models?.[declared?.id ?? key]
    if (declared?.disabled || own.blacklist?.includes(key) || own.whitelist?.includes(key) === false) continue
    models[key] = toModel(providerID, key, {
      ...listed,
      ...declared,
      limit: { ...listed?.limit, ...declared?.limit },
      provider: {
        npm: declared?.provider?.npm ?? own.npm ?? listed?.provider?.npm ?? catalog.npm,
        api: declared?.provider?.api ?? own.api ?? listed?.provider?.api ?? catalog.api,
      },
    })
  }
  return models
}

function toModel(providerID: string, key: string, declared: ModelConfig): Model {
  const { cost, free, rate, rateWas, serviceTiers, decides, searches, also } = declared
  const outputs = declared.modalities?.output ?? ["text"]
  const inputs = declared.modalities?.input ?? (declared.attachment ? ["text", "image"] : ["text"])
  return {
    id: key,
    providerID,
    name: declared.name ?? key,
    api: { id: declared.id ?? key, url: declared.provider?.api, npm: declared.provider?.npm ?? DEFAULT_PACKAGE },
    limit: { context: 0, output: 0, ...declared.limit },
    capabilities: {
      reasoning: declared.reasoning ?? false,
      toolcall: declared.tool_call ?? true,
      attachment: declared.attachment ?? inputs.includes("image"),
      temperature: declared.temperature ?? true,
      input: Object.fromEntries(MODALITIES.map((kind) => [kind, inputs.includes(kind)])),
      output: Object.fromEntries(MODALITIES.map((kind) => [kind, outputs.includes(kind)])),
    },
    cost: { input: cost?.input ?? 0, output: cost?.output ?? 0, cache: { read: cost?.cache_read ?? 0, write: cost?.cache_write ?? 0 } },
    variants: { ...declared.variants },
    headers: { ...declared.headers },
    options: { ...declared.options },
    release_date: declared.release_date ?? "",
    status: declared.status ?? "active",
    free,
    rate,
    rateWas,
    serviceTiers,
    decides,
    searches,
    also,
  }
}

/** What a listed model takes from its provider. */
export interface Defaults {
  npm?: string
  api?: string
  decide?: boolean
  /** The models that the hook was given, to tell its copies of them. */
  given: Model[]
}

export function listModels(models: Record<string, Model | undefined>, defaults: Defaults): ListedModel[] {
  const originals = new Map(defaults.given.map((model) => [model.api, model.id]))
  return Object.entries(models).flatMap(([key, model]) => {
    if (typeof model !== "object" || !model || model.status === "deprecated" || (model as ModelConfig).disabled) return []
    // `{ ...original, id }` names a new model, though it still holds the original's `api`.
    const renamed = originals.has(model.api) && originals.get(model.api) !== model.id
    return listModel(key, String((renamed ? model.id : model.api?.id) || model.id || key), model, defaults)
  })
}

function listModel(id: string, wireId: string, model: Model, defaults: Defaults): ListedModel {
  const npm = String(model.api?.npm || defaults.npm || DEFAULT_PACKAGE)
  const url = model.api?.url || defaults.api
  // Some hooks list their models in the form that they declare them in.
  const declared = model as ModelConfig
  const capabilities = model.capabilities ?? toModel("", id, declared).capabilities
  const reasoning = Boolean(capabilities?.reasoning)
  const outputs = declared.modalities?.output
  const writesText = Array.isArray(outputs) ? outputs.includes("text") : capabilities?.output?.text !== false
  const packages = [npm, ...(Array.isArray(model.also) ? model.also.map(String) : [])]
  const { input, output, cache } = model.cost ?? {}
  const price = { input: amount(input), output: amount(output), cacheRead: amount(cache?.read), cacheWrite: amount(cache?.write) }
  return {
    id,
    wireId,
    name: String(model.name || id),
    apis: [...new Set(packages.map((each) => apiOf(each, wireId)))],
    context: count(model.limit?.context),
    output: count(model.limit?.output),
    reasoning,
    images: Boolean(capabilities?.input?.image ?? capabilities?.attachment),
    levels: EFFORTS.filter((level) => reasoning && model.variants?.[level] && !model.variants[level].disabled),
    price: price.input || price.output ? price : undefined,
    free: model.free === true,
    rate: amount(model.rate),
    rateWas: amount(model.rateWas),
    serviceTiers: Array.isArray(model.serviceTiers) ? model.serviceTiers.map(String) : [],
    decides: defaults.decide === true && (model.decides === true || id.startsWith("jev-")),
    noTemperature: capabilities?.temperature === false || declared.temperature === false,
    noText: !writesText,
    searches: model.searches === true,
    route: { npm, url, headers: Object.keys(model.headers ?? {}).length > 0 ? model.headers : undefined },
  }
}

/** Reads 0.5, "0.5", "x0.5" and "0.5×" alike; anything else is 0. */
function amount(value: unknown): number {
  const number = typeof value === "string" ? Number(/\d*\.?\d+/.exec(value)?.[0]) : Number(value)
  return number > 0 && Number.isFinite(number) ? number : 0
}

export function count(value: unknown): number {
  return Math.min(Math.floor(amount(value)), Number.MAX_SAFE_INTEGER)
}
