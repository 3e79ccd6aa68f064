// Leads from what a plugin threw to its line. magpie logs the error's class and
// stack, which quote nothing, and shows the message only to the user who asks.
import { describe, PluginError, stackOf } from "./errors.ts"
import { writeFrame } from "./frames.ts"
import { scopes } from "./scope.ts"

interface Culprit {
  spec: string
  name: string
}

const NETWORK_CODE = /^(ECONN\w+|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|EPIPE|E(HOST|NET)UNREACH|Connection\w+|FailedToOpenSocket|UND_ERR_\w+|ERR_(HTTP2|SOCKET)_\w+)$/
const MOST_CAUSES = 4

const classOf = (error: unknown): string => (error instanceof Error ? error.constructor.name : typeof error)

/** The class and the stack, on one line. */
export function traceOf(error: unknown): string {
  return [classOf(error), ...stackOf(error).map((frame) => `at ${frame}`)].join(" ")
}

/** Tells magpie what a plugin's hook threw, and returns the error to pass on. */
export function blame({ spec, name }: Culprit, hook: string, error: unknown): PluginError {
  if (error instanceof PluginError) return error
  writeFrame({ event: "threw", params: { spec, plugin: name, hook, class: classOf(error), message: describe(error), stack: stackOf(error) } })
  return new PluginError(error, `${hook} threw ${traceOf(error)}`)
}

/** Whether the vendor could not be reached, which is no mistake of the plugin's. */
export function isUnreachable(error: unknown): boolean {
  const failure = scopes.getStore()?.failure
  let cause = error
  for (let depth = 0; cause && depth < MOST_CAUSES; depth++) {
    const { code = "", name, cause: next } = Object(cause) as { code?: unknown; name?: unknown; cause?: unknown }
    // fetch also rejects an address or a header that is not valid.
    if (String(code).startsWith("ERR_INVALID")) return false
    if (cause === failure?.error || NETWORK_CODE.test(String(code)) || name === "TimeoutError" || name === "AbortError") return true
    cause = next
  }
  // A plugin may put a failed fetch in words of its own.
  return failure?.status === 0 && classOf(error) === "Error"
}

/** blame, for a failure that may be the network's. */
export function blameUnlessUnreachable(culprit: Culprit, hook: string, error: unknown): unknown {
  return isUnreachable(error) ? error : blame(culprit, hook, error)
}
