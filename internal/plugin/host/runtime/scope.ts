// The scope says whose behalf plugin code runs on. It follows the code through
// awaits and timers, so the plugin need not pass anything along.
import { AsyncLocalStorage } from "node:async_hooks"

export interface Scope {
  provider: string
  /** A proxy's URL, "direct", or empty for the environment's. */
  proxy: string
  /** The account's key. A sign-in has none until it first saves. */
  account?: string
  /** Of the sign-in that the code last read or saved. */
  revision?: number
  /** While the refresh hook has this revision's token, the expiry that the code is shown instead. */
  renewing?: { revision: number; expires: number }
  /** A request's body in both forms, so that one passed on unchanged is not encoded again. */
  prompt?: { text: string; bytes: Uint8Array }
  /** The latest fetch that failed; its status is 0 if nothing answered. */
  failure?: { status: number; headers?: Headers; error?: unknown }
  /** It sends an agent's request, whose headers include some for the plugin alone. */
  relaying?: boolean
}

export const scopes = new AsyncLocalStorage<Scope>()
