// input.magpie, and the other things that magpie offers a provider's plugin
// beyond OpenCode: switches that the user sets, and a daily check-in.
import { type AccountCall, inScopeOf, readAuth } from "./accounts.ts"
import { describe, signInOf, within } from "./errors.ts"
import { count } from "./models.ts"
import { servers } from "./plugins.ts"
import { providerFor } from "./providers.ts"
import { askMagpie, log, type Methods } from "./rpc.ts"
import { scopes } from "./scope.ts"
import { blameUnlessUnreachable } from "./throws.ts"
import type { AuthHook } from "./types.ts"
import { time } from "./usage.ts"

/** What the user has set, by provider and key. */
export type Switches = Record<string, Record<string, boolean> | undefined>

const SWITCH_KEY = /^[a-z0-9_-]{1,40}$/
const MOST_SWITCHES = 16
const CHECK_IN_MS = 2 * 60_000
const OUTCOMES = ["claimed", "done", "ineligible", "inactive", "captcha", "failed"]

/** See plugin.Label. */
function labelOf(title: unknown, byLanguage: unknown): object {
  const translations = Object.entries(Object(byLanguage) as object).filter(([, text]) => typeof text === "string")
  return { title: typeof title === "string" ? title : "", titles: Object.fromEntries(translations) }
}

/** See host.Switch. */
interface Described {
  key: string
  default: boolean
  label: object
  description: object
  confirm: object
}

/** The sound ones among auth.options. */
export function switchesOf(auth: AuthHook | undefined): Described[] {
  const switches: Described[] = []
  for (const declared of Array.isArray(auth?.options) ? auth.options : []) {
    const key = declared?.key
    if (typeof key !== "string" || !SWITCH_KEY.test(key)) continue
    if (switches.some((other) => other.key === key)) continue
    switches.push({
      key,
      default: declared.default === true,
      label: labelOf(declared.label ?? key, declared.labels),
      description: labelOf(declared.description, declared.descriptions),
      confirm: labelOf(declared.confirm, declared.confirms),
    })
  }
  return switches.slice(0, MOST_SWITCHES)
}

export function magpieInput(saved: Switches): object {
  const options = (provider: string): Record<string, boolean> => {
    const instances = servers.get(provider)?.instances ?? []
    const auth = instances.findLast((hooks) => hooks.auth?.provider === provider)?.auth
    const defaults = switchesOf(auth).map((each) => [each.key, each.default] as const)
    return { ...Object.fromEntries(defaults), ...saved[provider] }
  }
  return {
    options,
    option: (provider: string, key: string): boolean => options(provider)[key] === true,
    usage: (provider: string, call: Record<string, unknown> = {}): Promise<unknown> =>
      recordCall(provider, call).catch((error) => log(`${provider}: a call was not recorded: ${describe(error)}`)),
  }
}

// The error's text may quote the prompt, so only the fact is passed on.
async function recordCall(provider: string, call: Record<string, unknown>): Promise<void> {
  const scope = scopes.getStore()
  const inScope = scope?.provider === provider ? scope.account : undefined
  const counts = ["input", "output", "cacheRead", "cacheWrite", "status", "ms"].map((name) => [name, count(call[name])])
  await askMagpie("usage.record", {
    ...Object.fromEntries(counts),
    provider: String(provider),
    account: String(call.account ?? inScope ?? ""),
    kind: String(call.kind ?? ""),
    model: String(call.model ?? ""),
    failed: Boolean(call.error),
  })
}

async function checkIn({ provider: id, account }: AccountCall): Promise<object> {
  const provider = providerFor(id)
  const info = await provider.info()
  try {
    const answer = await within(CHECK_IN_MS, "the check-in", () => provider.auth.checkin?.(() => readAuth(account.key), info))
    const { outcome, credit, streak, message, until } = Object(answer) as Record<string, unknown>
    return {
      outcome: OUTCOMES.includes(outcome as string) ? outcome : "failed",
      credit: Number.isFinite(Number(credit)) ? Number(credit) : undefined,
      streak: count(streak),
      message: message ? describe(message) : undefined,
      until: time(until),
    }
  } catch (error) {
    blameUnlessUnreachable(provider.plugin, "checkin", error)
    return { outcome: "failed", message: describe(error), signIn: signInOf(error), revision: scopes.getStore()?.revision }
  }
}

export const extraMethods: Methods = { checkIn: (call: AccountCall) => inScopeOf(call, () => checkIn(call)) }
