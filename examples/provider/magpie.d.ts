// What magpie takes from a provider plugin. To have a function checked against
// it, put `@type {import("./magpie").Plugin}` in its comment.

type Awaitable<T> = T | Promise<T>
type Inputs = Record<string, string>
type Limit = { signal: AbortSignal }
type ByLanguage = Record<string, string>

export type Auth =
  | { type: "api"; key: string; metadata?: Inputs }
  | { type: "oauth"; access: string; refresh: string; expires: number; accountId?: string; [extra: string]: unknown }

export type GetAuth = () => Promise<Auth | undefined>

export interface Prompt {
  type: "text" | "password" | "select"
  key: string
  message: string
  placeholder?: string
  options?: { label: string; value: string; hint?: string }[]
  when?: { key: string; op: "eq" | "neq"; value: string }
  /** Returns what is wrong with an answer, or nothing. */
  validate?(value: string): string | undefined
}

export type SignInResult =
  | { type: "success"; key: string; metadata?: Inputs }
  | { type: "success"; access: string; refresh: string; expires: number; accountId?: string }
  | { type: "failed"; error?: string }

export type Method = { label: string; prompts?: Prompt[] } & (
  | { type: "api"; placeholder?: string; keyless?: boolean; authorize?(inputs: Inputs | undefined, limit: Limit): Awaitable<SignInResult> }
  | {
      type: "oauth"
      authorize(inputs: Inputs | undefined, limit: Limit): Awaitable<{
        url: string
        instructions?: string
        method: "auto" | "code"
        /** The plugin has opened the page itself. */
        opened?: boolean
        callback(code: string | undefined, limit: Limit): Awaitable<SignInResult>
      }>
    }
)

export interface Loaded {
  baseURL?: string
  apiKey?: string
  headers?: Record<string, string>
  fetch?(url: string, init: { method: string; headers: Record<string, string>; body?: string; signal: AbortSignal }): Awaitable<Response>
}

export interface Usage {
  plan?: string
  user?: string
  balance?: string
  error?: string
  /** `used` is a percentage, and `span` is in seconds. */
  windows?: { name: string; used?: number; resetsAt?: string | number; span?: number; model?: string; balance?: number; unit?: string; family?: string; pool?: string }[]
  signIn?: "expired" | "kept" | "renewed"
}

export interface Switch {
  key: string
  label: string
  description?: string
  /** Asked before it is turned on. */
  confirm?: string
  default?: boolean
  labels?: ByLanguage
  descriptions?: ByLanguage
  confirms?: ByLanguage
}

export interface CheckIn {
  outcome: "claimed" | "done" | "ineligible" | "inactive" | "captcha" | "failed"
  credit?: number
  streak?: number
  message?: string
  /** When to try again. */
  until?: string | number
}

export interface SearchAPI {
  name: string
  keysURL?: string
  keyOptional?: boolean
  url?: string
  /** It uses a sign-in of this plugin's provider. */
  auth?: boolean | string
  execute(
    input: { query: string; count: number; key: string; url: string },
    ctx: { abort: AbortSignal; options: Record<string, any>; getAuth: GetAuth },
  ): Awaitable<{ title: string; url: string; text?: string; age?: string }[]>
}

/** A request that the plugin sent for no agent. */
export interface OwnCall {
  kind?: string
  model?: string
  input?: number
  output?: number
  cacheRead?: number
  cacheWrite?: number
  status?: number
  ms?: number
  error?: unknown
  account?: string
}

export interface Provider {
  id: string
  models: Record<string, Record<string, any>>
}

export interface Hooks {
  config?(config: { provider?: Record<string, object> }): unknown
  auth?: {
    provider: string
    methods: Method[]
    loader?(getAuth: GetAuth, provider: Provider): Awaitable<Loaded>
    usage?(getAuth: GetAuth, provider: Provider, limit: Limit): Awaitable<Usage>
    checkin?(getAuth: GetAuth, provider: Provider): Awaitable<CheckIn>
    options?: Switch[]
    /** false leaves an idle sign-in unrenewed. */
    keepAlive?: boolean
    /** What it returns is merged over the saved sign-in. */
    refresh?(auth: Auth, provider: Provider): Awaitable<Partial<Auth> | undefined>
    refreshLead?: number
    icon?: string
    maxConcurrency?: number
  }
  provider?: { id: string; models(provider: Provider, account: { auth?: Auth }): Awaitable<Provider["models"]> }
  search?: Record<string, SearchAPI>
  "chat.headers"?(input: { sessionID: string; caller?: { agent: string; name: string; via: string }; model: { providerID: string } }, output: { headers: Record<string, string> }): unknown
}

export interface Input {
  client: { auth: { set(request: { path: { id: string }; body: Auth }): Promise<unknown> } }
  /** magpie's config folder. */
  directory: string
  /** Absent under OpenCode. */
  magpie?: {
    option(provider: string, key: string): boolean
    options(provider: string): Record<string, boolean>
    usage(provider: string, call: OwnCall): Promise<unknown>
  }
}

export type Plugin = (input: Input, options?: Record<string, any>) => Promise<Hooks>
