// The web search APIs that plugins add through the search hook.
import { type AccountCall, inScopeOf, readAuth } from "./accounts.ts"
import { describe, hideSecrets } from "./errors.ts"
import { type Plugin, plugins, providersOf } from "./plugins.ts"
import type { Call, Methods } from "./rpc.ts"
import { blameUnlessUnreachable } from "./throws.ts"
import type { SearchAPI } from "./types.ts"

/** For an API that asks for a sign-in, the call also names an account. */
interface SearchParams extends Partial<AccountCall> {
  input: { spec: string; id: string; query: string; count: number; key: string; url: string }
}

const SEARCH_ID = /^[a-z0-9][a-z0-9-]{0,31}$/

function apisOf(plugin: Plugin): Map<string, SearchAPI | undefined> {
  return new Map(plugin.instances.flatMap((hooks) => Object.entries(hooks.search ?? {})))
}

/** See host.SearchAPI. */
export function describeSearches(plugin: Plugin): object[] {
  return [...apisOf(plugin)].map(([id, api]) => {
    if (!SEARCH_ID.test(id)) return { id, error: "an id is up to 32 lower-case letters, digits and dashes" }
    if (typeof api?.execute !== "function") return { id, error: "it has no execute function" }
    const described = { id, name: String(api.name ?? id), keysURL: api.keysURL?.toString() }
    if (!api.auth) return { ...described, needsKey: !api.keyOptional }
    const own = providersOf(plugin)
    const provider = typeof api.auth === "string" ? api.auth : own[0]
    // A search must not read the sign-ins that another plugin keeps.
    if (!provider || !own.includes(provider)) return { id, error: "auth must name a provider that this plugin signs in to" }
    return { ...described, provider }
  })
}

const plainText = (value: unknown): string => String(value ?? "").replaceAll(/<\/?[a-z][^<>]*>/gi, "")

function pagesIn(answer: unknown): object[] {
  const results: unknown = Array.isArray(answer) ? answer : Reflect.get(Object(answer) as object, "results")
  if (!Array.isArray(results)) throw new Error("execute must return a list of results, or { results }")
  const pages: object[] = []
  for (const result of results) {
    const { url, title, text, age } = Object(result) as Record<string, unknown>
    if (typeof url === "string") pages.push({ url, title: plainText(title), text: plainText(text), age: plainText(age) })
  }
  return pages
}

async function execute({ input, account }: SearchParams, call: Call): Promise<object> {
  const { spec, id, query, count, key } = input
  const plugin = plugins.find((each) => each.spec === spec)
  const api = plugin && apisOf(plugin).get(id)
  if (!plugin || !api?.execute) throw new Error(`the search API ${id} is gone`)
  hideSecrets(key)
  const usualURL = typeof api.url === "string" && URL.canParse(api.url) ? api.url : ""
  const ctx = {
    abort: call.signal,
    options: structuredClone(plugin.options ?? {}),
    getAuth: async () => account && readAuth(account.key),
  }
  try {
    return { pages: pagesIn(await api.execute({ query, count, key, url: input.url || usualURL }, ctx)) }
  } catch (error) {
    const { status } = Object(error) as { status?: unknown }
    if (Number.isInteger(status)) return { status, failure: describe(error) }
    throw blameUnlessUnreachable(plugin, `the search ${id}`, error)
  }
}

function search(params: SearchParams, call: Call): Promise<object> {
  if (!params.account) return execute(params, call)
  return inScopeOf(params as AccountCall, () => execute(params, call))
}

export const searchMethods: Methods = { search }
