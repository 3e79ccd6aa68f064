// What plugins throw, made fit to show: short, and free of secrets.

/** How long a plugin may take to load, or to answer a hook that sets it up. */
export const SETUP_MS = 20_000

const MESSAGE_LIMIT = 500
const SHORTEST_SECRET = 6
// A renewal's error may quote the token before the current one.
const SECRETS_KEPT = 4096
const secrets = new Set<string>()

/** Keeps these values out of every later message. */
export function hideSecrets(...values: unknown[]): void {
  for (const value of values) {
    if (typeof value !== "string" || value.length < SHORTEST_SECRET) continue
    secrets.delete(value)
    secrets.add(value)
  }
  for (const oldest of secrets) {
    if (secrets.size <= SECRETS_KEPT) break
    secrets.delete(oldest)
  }
}

export function withoutSecrets(text: string): string {
  for (const secret of secrets) text = text.replaceAll(secret, "[secret]")
  return text
}

export function describe(error: unknown): string {
  // Bun reports a file's syntax errors together, under a message that names none.
  if (error instanceof AggregateError && error.errors.length > 0) return describe(error.errors[0])
  const { message, position } = Object(error) as { message?: unknown; position?: { file?: string; line?: number } }
  const text = typeof message === "string" ? message : typeof error === "string" ? error : Bun.inspect(error)
  const place = position?.line ? `${position.file}:${position.line}: ` : ""
  return withoutSecrets(place + text).slice(0, MESSAGE_LIMIT).toWellFormed() || "an error with no message"
}

const FRAME = /^\s+at (?:async )?((?:.+ \()?((?:\/|[A-Za-z]:\\|file:).+?):\d+:\d+\)?)$/
const MOST_FRAMES = 8

/** The frames of an error's stack that are in plugins' files, as `name (file:line:column)`. */
export function stackOf(error: unknown): string[] {
  const { stack, message } = Object(error) as { stack?: unknown; message?: unknown }
  if (typeof stack !== "string") return []
  // The message comes first, and may quote a stack from the prompt.
  const lines = stack.replace(String(message), "").split("\n")
  const frames: string[] = []
  for (const line of lines) {
    const [, frame, file] = FRAME.exec(line) ?? []
    if (!frame || file?.startsWith(import.meta.dir)) continue
    frames.push(frame.replace(/^<anonymous> \((.+)\)$/, "$1"))
  }
  return frames.slice(0, MOST_FRAMES)
}

/** The message, and the place in a plugin's files that it came from. */
export function describeWithPlace(error: unknown): string {
  const [frame] = stackOf(error)
  return describe(error) + (frame ? `, at ${frame}` : "")
}

/** What a plugin threw, once magpie has been told of it. */
export class PluginError extends Error {
  readonly signIn?: string

  constructor(
    thrown: unknown,
    /** Says where, and quotes nothing. */
    readonly trace: string,
  ) {
    super(describe(thrown))
    this.signIn = signInOf(thrown)
  }
}

/** What an error says of the account's sign-in, as X-Magpie-Sign-In does. */
export function signInOf(error: unknown): string | undefined {
  const { signIn } = Object(error) as { signIn?: unknown }
  return typeof signIn === "string" ? signIn : undefined
}

/** Gives up on work that has not ended in time. */
export async function within<T>(ms: number, what: string, work: () => T | Promise<T>): Promise<T> {
  const late = Promise.withResolvers<never>()
  const timer = setTimeout(() => late.reject(new Error(`${what} did not finish in ${ms / 1000} s`)), ms)
  try {
    return await Promise.race([work(), late.promise])
  } finally {
    clearTimeout(timer)
  }
}
