// Reads an account's allowance through its usage hook, and puts the answer in
// the one form that magpie takes (provider.Quota).
import { type AccountCall, inScopeOf, readAuth } from "./accounts.ts"
import { describe, SETUP_MS, signInOf, within } from "./errors.ts"
import { count } from "./models.ts"
import { providerFor } from "./providers.ts"
import type { Call, Methods } from "./rpc.ts"
import { scopes } from "./scope.ts"
import { blameUnlessUnreachable } from "./throws.ts"

type Fields = Record<string, unknown>

const SIGN_IN_AGAIN = /\b(sign|log)[ -]?in again|\bre-?(authenticate|login)/i
// In seconds this is the year 5138; in milliseconds, 1973.
const MILLISECONDS_FROM = 1e11

export const usageMethods: Methods = {
  usage: (call: AccountCall, { signal }: Call) =>
    inScopeOf(call, async () => {
      const provider = providerFor(call.provider)
      const info = await provider.info()
      const limit = { signal: AbortSignal.any([signal, AbortSignal.timeout(SETUP_MS)]) }
      const read = () => provider.auth.usage?.(() => readAuth(call.account.key), info, limit)
      const failed = (error: unknown): Fields => {
        if (!signInOf(error)) blameUnlessUnreachable(provider.plugin, "usage", error)
        return { error: describe(error), signIn: signInOf(error) }
      }
      const usage = fields(await within(SETUP_MS, "the usage hook", read).catch(failed))
      const error = usage.error ? describe(usage.error) : undefined
      const implied = !error ? "renewed" : SIGN_IN_AGAIN.test(error) ? "expired" : "kept"
      return { quota: { ...quotaOf(usage), error }, signIn: text(usage.signIn) || implied, revision: scopes.getStore()?.revision }
    }),
}

function quotaOf(usage: Fields): Fields {
  const resets = fields(usage.resets)
  return {
    plan: text(usage.plan),
    user: text(usage.user),
    until: time(usage.until),
    renew: text(usage.renew),
    balance: text(usage.balance),
    windows: Array.isArray(usage.windows) ? usage.windows.filter(Boolean).map((each) => windowOf(fields(each))) : [],
    resets: usage.resets
      ? { count: count(resets.count), until: time(resets.until), byWindow: Boolean(resets.byWindow), fiveHour: count(resets.fiveHour), weekly: count(resets.weekly) }
      : undefined,
  }
}

function windowOf(window: Fields): Fields {
  const amount = number(window.amount)
  const limit = number(window.limit)
  const resetSecs = number(window.resetSecs)
  const balance = number(window.balance)
  const stated = number(window.used) ?? (amount !== undefined && limit ? (100 * amount) / limit : undefined)
  const used = balance !== undefined && balance <= 0 ? Math.max(100, stated ?? 0) : stated
  return {
    name: text(window.name),
    used,
    usedUnknown: used === undefined,
    resetsAt: time(window.resetsAt) ?? (resetSecs ? time(Date.now() + resetSecs * 1000) : undefined),
    span: count(window.span),
    display: text(window.display) ?? (balance === undefined ? undefined : `${balance} ${text(window.unit) ?? ""}`.trim()),
    balance,
    amount,
    limit,
    unit: text(window.unit),
    pool: text(window.pool),
    family: text(window.family),
    unlimited: Boolean(window.unlimited),
    model: text(window.model),
    models: texts(window.models),
    notModels: texts(window.notModels),
    aside: Boolean(window.aside),
    runsOutAt: time(window.runsOutAt),
    runsOut: number(window.runsOut),
  }
}

const fields = (value: unknown): Fields => Object(value) as Fields
const text = (value: unknown): string | undefined => (typeof value === "string" || typeof value === "number" ? String(value) : undefined)
const texts = (value: unknown): string[] => (Array.isArray(value) ? value.map(String) : [])

function number(value: unknown): number | undefined {
  const parsed = Number(text(value) || Number.NaN)
  return Number.isFinite(parsed) ? parsed : undefined
}

export function time(value: unknown): string | undefined {
  const epoch = number(value)
  const date = new Date(epoch === undefined ? (value as string) : epoch < MILLISECONDS_FROM ? epoch * 1000 : epoch)
  return date.getTime() > 0 && date.getUTCFullYear() < 10_000 ? date.toISOString() : undefined
}
