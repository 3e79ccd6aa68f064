// What plugins hand to the host and get from it, in OpenCode's shapes. The
// values come from other people's code, so nearly everything is optional.

export type Awaitable<T> = T | Promise<T>
export type Inputs = Record<string, string>

/** A sign-in as plugin-auth.json keeps it. */
export interface Auth {
  type: string
  key?: string
  refresh?: string
  access?: string
  expires?: number
  [extra: string]: unknown
}

export type GetAuth = () => Promise<Auth | undefined>

/** The fields that magpie reads on a model and OpenCode ignores. */
interface ModelExtras {
  free?: boolean
  rate?: number | string
  rateWas?: number | string
  serviceTiers?: string[]
  decides?: boolean
  searches?: boolean
  /** Further SDK packages whose APIs it speaks. */
  also?: string[]
}

/** A model as a config hook, or the catalogue, declares it. */
export interface ModelConfig extends ModelExtras {
  id?: string
  name?: string
  limit?: Model["limit"]
  reasoning?: boolean
  tool_call?: boolean
  attachment?: boolean
  temperature?: boolean
  modalities?: { input?: string[]; output?: string[] }
  cost?: { input?: number; output?: number; cache_read?: number; cache_write?: number }
  variants?: Model["variants"]
  provider?: { npm?: string; api?: string }
  headers?: Record<string, string>
  options?: Record<string, unknown>
  release_date?: string
  status?: string
  disabled?: boolean
}

export interface ProviderConfig {
  name?: string
  npm?: string
  api?: string
  options?: LoaderResult
  models?: Record<string, ModelConfig | undefined>
  whitelist?: string[]
  blacklist?: string[]
  searches?: boolean
  decide?: boolean
}

export interface Config {
  provider?: Record<string, ProviderConfig | undefined>
}

/** A model as the loader and the models hook see it. */
export interface Model extends ModelExtras {
  id?: string
  providerID?: string
  name?: string
  api?: { id?: string; url?: string; npm?: string }
  limit?: { context?: number; input?: number; output?: number }
  capabilities?: { reasoning?: boolean; toolcall?: boolean; attachment?: boolean; temperature?: boolean; input?: Record<string, boolean>; output?: Record<string, boolean> }
  cost?: { input?: number; output?: number; cache?: { read?: number; write?: number } }
  variants?: Record<string, { disabled?: boolean } | undefined>
  headers?: Record<string, string>
  options?: Record<string, unknown>
  release_date?: string
  status?: string
}

export interface ProviderInfo {
  id: string
  name: string
  source: string
  env: string[]
  options: LoaderResult
  models: Record<string, Model>
}

export interface RequestOptions {
  method: string
  headers: Record<string, string>
  body?: string | Uint8Array
  signal: AbortSignal
}

export interface LoaderResult {
  baseURL?: string
  apiKey?: string
  headers?: Record<string, string> | Headers
  fetch?: (url: string, init: RequestOptions) => Awaitable<Response>
}

export interface Choice {
  label: string
  value: string
  hint?: string
}

export interface Question {
  type: "text" | "password" | "select"
  message: string
  placeholder?: string
  options?: Choice[]
  /** An empty answer will do. */
  optional?: boolean
  /** The sign-in can end without an answer. */
  spare?: boolean
  validate?: (value: string) => Awaitable<string | undefined>
}

export interface Prompt extends Question {
  key: string
  when?: { key: string; op: "eq" | "neq"; value: string }
  condition?: (inputs: Inputs) => Awaitable<boolean>
}

/** How a sign-in talks to the user, in the terminal or the window. */
export interface Dialogue {
  signal: AbortSignal
  /** Aborting `withdrawn` takes the question back. */
  ask(question: Question, withdrawn?: AbortSignal): Promise<string>
  tell(notice: { url?: string; message?: string }): void
}

export interface SignInResult {
  type: string
  provider?: string
  error?: unknown
  [field: string]: unknown
}

export interface Limit {
  signal: AbortSignal
}

export interface Authorization {
  url?: string
  instructions?: string
  method?: "auto" | "code"
  /** The plugin has opened the page itself. */
  opened?: boolean
  callback(code: string | undefined, limit: Limit): Awaitable<SignInResult | undefined>
}

export interface SignInMethod {
  type: string
  label?: string
  placeholder?: string
  prompts?: Prompt[]
  keyless?: boolean
  authorize?(inputs: Inputs | undefined, limit: Limit): Awaitable<Authorization | SignInResult | undefined>
  /** The host's own: a method that leads the whole dialogue, as pi's do. */
  converse?(dialogue: Dialogue): Promise<Auth>
}

export interface Switch {
  key: string
  default?: boolean
  label?: string
  description?: string
  confirm?: string
  labels?: unknown
  descriptions?: unknown
  confirms?: unknown
}

export interface SearchAPI {
  name?: string
  keysURL?: string
  keyOptional?: boolean
  url?: unknown
  auth?: string | boolean
  execute?(input: { query: string; count: number; key: string; url: string }, ctx: object): unknown
}

export interface AuthHook {
  provider: string
  methods?: SignInMethod[]
  loader?(getAuth: GetAuth, provider: ProviderInfo): Awaitable<LoaderResult | null | undefined>
  usage?(getAuth: GetAuth, provider: ProviderInfo, limit: Limit): unknown
  checkin?(getAuth: GetAuth, provider: ProviderInfo): unknown
  options?: Switch[]
  keepAlive?: boolean
  refresh?(auth: Auth, provider: ProviderInfo): Awaitable<Partial<Auth> | null | undefined>
  refreshLead?: number
  icon?: string
  maxConcurrency?: number
}

export interface Hooks {
  config?(config: Config): unknown
  auth?: AuthHook
  provider?: {
    id: string
    models?(provider: ProviderInfo, account: { auth?: Auth }): Awaitable<Record<string, Model | undefined> | undefined>
  }
  "chat.headers"?(input: unknown, output: { headers: Record<string, string> }): unknown
  tool?: Record<string, unknown>
  search?: Record<string, SearchAPI | undefined>
}
