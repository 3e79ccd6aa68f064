// Async gateway hooks. magpie calls each plugin's hook in turn and keeps the
// time and the statistics; this side runs one hook on its own copy of the body.
import { describeWithPlace, within } from "./errors.ts"
import { type Plugin, plugins } from "./plugins.ts"
import type { Call, Methods } from "./rpc.ts"
import { traceOf } from "./throws.ts"

type Body = Record<string, unknown>
type Hook = (value: unknown, ctx: object) => unknown

interface HookModule {
  onRequest?: Hook
  onResponse?: Hook
  onSignIn?: Hook
  /** Exports that are named like hooks, and that nothing calls. */
  strays?: string[]
  error?: string
}

interface Report {
  code: string
  bytes: number
}

interface Outcome {
  failure?: string
  reports: Report[]
}

const HOOKS = ["onRequest", "onResponse", "onSignIn"]
const LOAD_MS = 5000
const MOST_WAITING = 128
const WAITING_MS = 15 * 60_000
const MOST_REPORTS = 16
const REPORT_CODES = ["ready", "empty", "unbound", "unauthorized", "unavailable", "invalid", "skipped"]
// The agent's own choices, in each API's spelling.
const PROTECTED = ["model", "stream", "tools", "tool_choice", "toolConfig", "tool_config", "functions", "function_call"]

const modules = new Map<string, Promise<HookModule>>()
/** For each plugin, the contexts that wait for their reply, oldest first. */
const waiting = new Map<string, Map<string, { ctx: object; expiry: Timer }>>()

function moduleOf(plugin: Plugin | undefined): Promise<HookModule> {
  if (!plugin?.hooks) return Promise.resolve({ error: "it is no longer on" })
  const module = modules.get(plugin.spec) ?? importHooks(plugin.hooks).catch((error) => ({ error: describeWithPlace(error) }))
  modules.set(plugin.spec, module)
  return module
}

async function importHooks(file: string): Promise<HookModule> {
  const exported = Object.entries((await within(LOAD_MS, "loading", () => import(file))) as Record<string, unknown>)
  const hooks = exported.filter(([name, value]) => /^on[A-Z]/.test(name) && typeof value === "function")
  const served = hooks.filter(([name]) => HOOKS.includes(name))
  if (served.length === 0) throw new Error(`${file} has no named export onRequest, onResponse or onSignIn`)
  return { ...Object.fromEntries(served), strays: hooks.map(([name]) => name).filter((name) => !HOOKS.includes(name)) }
}

const { rawJSON } = JSON as unknown as { rawJSON(source: string): unknown }

// An integer too long for a number stays raw, so that it is written back exactly.
function parse(bytes: Buffer): Body {
  const text = bytes.toString()
  if (!/[:,[]\s*-?\d{16}/.test(text)) return JSON.parse(text) as Body
  return JSON.parse(text, (_key, value: unknown, parsed?: { source?: string }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(parsed?.source ?? "") ? rawJSON(parsed?.source ?? "") : value,
  ) as Body
}

// A message may quote the prompt, so only the error's class and stack are told.
const thrown = (error: unknown): string => `threw ${traceOf(error)}`

function reporter(reports: Report[]): (code: unknown, bytes?: unknown) => void {
  return (code, bytes) => {
    if (typeof code !== "string" || !REPORT_CODES.includes(code) || reports.length >= MOST_REPORTS) return
    reports.push({ code, bytes: typeof bytes === "number" && Number.isSafeInteger(bytes) && bytes > 0 ? bytes : 0 })
  }
}

function keep(spec: string, ticket: string, ctx: object): void {
  const kept = waiting.get(spec) ?? new Map()
  waiting.set(spec, kept)
  kept.set(ticket, { ctx, expiry: setTimeout(() => take(spec, ticket), WAITING_MS) })
  if (kept.size > MOST_WAITING) take(spec, kept.keys().next().value as string)
}

function take(spec: string, ticket: string): object | undefined {
  const entry = waiting.get(spec)?.get(ticket)
  waiting.get(spec)?.delete(ticket)
  clearTimeout(entry?.expiry)
  return entry?.ctx
}

const fingerprints = (body: Body): (string | undefined)[] => PROTECTED.map((name) => JSON.stringify(body[name]))

async function request({ spec, ticket, facts }: { spec: string; ticket: string; facts: object }, call: Call): Promise<Outcome> {
  const plugin = plugins.find((each) => each.spec === spec)
  const { onRequest, onResponse } = await moduleOf(plugin)
  const reports: Report[] = []
  const ctx = { ...facts, options: structuredClone(plugin?.options ?? {}), state: {}, signal: call.signal, report: reporter(reports) }
  if (onResponse) keep(spec, ticket, ctx)
  if (!onRequest) return { reports }

  const body = parse(call.body)
  const before = fingerprints(body)
  try {
    const result = await onRequest(body, ctx)
    if (result === undefined) return { reports }
    const text = JSON.stringify(result) as string | undefined
    if (!text?.startsWith("{")) return { reports, failure: "returned something other than an object" }
    const after = fingerprints(result as Body)
    const changed = PROTECTED.find((name, i) => before[i] !== after[i] && !Bun.deepEquals(parse(call.body)[name], (result as Body)[name]))
    if (changed) {
      take(spec, ticket)
      return { reports, failure: `changed ${changed}, so it was rolled back` }
    }
    call.emit("body", undefined, Buffer.from(text))
    return { reports }
  } catch (error) {
    return { reports, failure: thrown(error) }
  }
}

interface ResponseParams {
  spec: string
  ticket: string
  success: boolean
  /** The call's bytes are the request, this long, and then the reply. */
  requestBytes: number
}

async function response({ spec, ticket, success, requestBytes }: ResponseParams, call: Call): Promise<Outcome | null> {
  const { onResponse } = await moduleOf(plugins.find((each) => each.spec === spec))
  const kept = take(spec, ticket)
  if (!kept || !onResponse) return null
  const reports: Report[] = []
  try {
    const reply = call.body.length > requestBytes ? parse(call.body.subarray(requestBytes)) : null
    await onResponse(reply, { ...kept, request: parse(call.body.subarray(0, requestBytes)), success, signal: call.signal, report: reporter(reports) })
    return { reports }
  } catch (error) {
    return { reports, failure: thrown(error) }
  }
}

async function signIn({ spec, event }: { spec: string; event: object }, call: Call): Promise<Outcome | null> {
  const plugin = plugins.find((each) => each.spec === spec)
  const { onSignIn } = await moduleOf(plugin)
  if (!onSignIn) return null
  try {
    await onSignIn(event, { options: structuredClone(plugin?.options ?? {}), signal: call.signal })
    return { reports: [] }
  } catch (error) {
    return { reports: [], failure: thrown(error) }
  }
}

async function load({ spec }: { spec: string }): Promise<unknown> {
  const { onRequest, onResponse, onSignIn, strays, error } = await moduleOf(plugins.find((each) => each.spec === spec))
  return { onRequest: !!onRequest, onResponse: !!onResponse, onSignIn: !!onSignIn, strays, error }
}

export const hookMethods: Methods = { "hooks.load": load, "hooks.request": request, "hooks.response": response, "hooks.signIn": signIn }
