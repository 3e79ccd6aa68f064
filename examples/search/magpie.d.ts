// What magpie takes from a plugin that adds a search API.

export interface Result {
  title: string
  /** A result without a web address is dropped. */
  url: string
  /** Tags are taken out. */
  text?: string
  age?: string
}

export interface SearchContext {
  /** Fires after 30 seconds. */
  abort: AbortSignal
  options: Record<string, any>
}

export interface SearchAPI {
  name: string
  /** Where the user gets a key. */
  keysURL?: string
  keyOptional?: boolean
  /** Its usual address. `execute` gets that, or the one that the user set. */
  url?: string
  /** An error whose `status` is 401, 402, 403 or 429 rests the key. */
  execute(input: { query: string; count: number; key: string; url: string }, ctx: SearchContext): Promise<Result[] | { results: Result[] }>
}

/** An API's id is up to 32 lower-case letters, digits and dashes. */
export type Plugin = (input: object, options?: Record<string, any>) => Promise<{ search: Record<string, SearchAPI> }>
