// What magpie's in-process engine gives a module. See docs/plugins/middleware.md.

/** A request body, reply or event, in the agent's own API. */
type Body = Record<string, any>

type Protocol = "anthropic" | "chat" | "responses" | "gemini"

interface Context<Options = Body, State = Body> {
  protocol: Protocol
  /** The model and streaming mode that the agent asked for. */
  model: string
  stream: boolean
  path: string
  agent?: string
  options: Options
  /** This middleware's own, for this request. */
  state: State
  /** The seat being tried, from onProvider on. */
  provider?: { id: string; name: string; model: string; account?: string }
  /** The subscription being tried, from onAccount on. */
  account?: Account
  /** `name` is the gateway key's, or else the agent's id. */
  caller: { agent: string; name: string; via: "local" | "gateway-key" | "remote" }
  /** The reply's HTTP status, in onResponse. */
  status?: number
  /** Ends the request with an error, in onRequest. */
  reject(status?: number, message?: string): undefined
  /** In onEvent: lets the events that follow pass unseen for as long as they differ from this one only in their text. */
  skipSimilar(): undefined
  /** Calls no more of this module's hooks for this request. The running hook's result still counts. */
  done(): undefined
}

/** What onAccount is given. It returns `{ skip: true }` to pass the account over. */
interface Account {
  /** Stands for the account, and differs for each middleware. */
  ref: string
  provider: string
  /** The provider's. */
  name: string
  kind: string
  model: string
}

/** One way to serve a request, as a routing sees it. */
interface Seat {
  key: string
  account: boolean
  known: boolean
  learns: boolean
  used: number
  soon: number[]
  pace: number
  weight: number
  resting: boolean
  tokens: number
}

declare const console: Record<"log" | "info" | "debug" | "warn" | "error", (...values: unknown[]) => void>
declare function structuredClone<T>(value: T): T
/** Makes a function that lists where the words stand in a text, in any case, as [start, end]. */
declare function wordFinder(words: string[]): (text: string) => number[][]
