// What magpie gives an async hook.

/** A request or an unstreamed reply, in the agent's own API. */
export type Body = Record<string, any>

export type ReportCode = "ready" | "empty" | "unbound" | "unauthorized" | "unavailable" | "invalid" | "skipped"

export interface HookContext<Options = Body, State = Body> {
  protocol: "anthropic" | "chat" | "responses" | "gemini"
  model: string
  stream: boolean
  path: string
  /** These three are empty when magpie does not know them. */
  agent: string
  session: string
  cwd: string
  /** The latest user text, without tool results, images and the agent's reminders. */
  query: string
  kind: "subagent" | ""
  /** `name` is the gateway key's, or else the agent's id. */
  caller: { agent: string; name: string; via: string }
  origin: "local" | "magpie-key" | "gateway-key" | "remote"
  options: Options
  /** Shared by this request's onRequest and onResponse. */
  state: State
  /** Aborts when the hook's time is up, or the agent hangs up. */
  signal: AbortSignal
  /** Counts an outcome in `magpie plugin`. */
  report(code: ReportCode, bytes?: number): undefined
  /** In onResponse: the request as the hooks left it, and whether the reply is whole. */
  request?: Body
  success?: boolean
}

/** Called once when an account needs the user, until it has worked again. */
export type OnSignIn<Options = Body> = (
  event: { provider: string; providerName: string; account: string; state: "signed-out" | "ending"; endsAt?: string },
  ctx: { options: Options; signal: AbortSignal },
) => unknown
