// The host's view of the sign-ins. magpie owns them: each call brings its
// account's, and every change goes back to be saved.
import { hideSecrets } from "./errors.ts"
import { askMagpie } from "./rpc.ts"
import { type Scope, scopes } from "./scope.ts"
import type { Auth } from "./types.ts"

/** A sign-in at one moment. Revisions only rise; `auth` is absent once signed out. */
export interface Saved {
  key: string
  revision: number
  auth?: Auth
}

/** The parameters of every call made for an account. */
export interface AccountCall {
  provider: string
  proxy: string
  account: Saved
  /** The refresh hook is still exchanging this token. */
  renewing?: boolean
}

// Another process may renew a token, so an older copy is read again.
const TRUSTED_MS = 1000
const FRESH_MS = 24 * 3_600_000

const known = new Map<string, Saved & { at: number }>()
const saving = new Map<string | undefined, Promise<unknown>>()

// A call that left magpie before a save must not bring the spent token back.
function remember(saved: Saved): Saved {
  const had = known.get(saved.key)
  if (had && had.revision > saved.revision) return had
  if (had?.revision !== saved.revision) hideSecrets(saved.auth?.key, saved.auth?.access, saved.auth?.refresh)
  known.set(saved.key, { ...saved, at: performance.now() })
  return saved
}

export function inScopeOf<T>({ provider, proxy, account, renewing }: AccountCall, work: () => T): T {
  const scope: Scope = { provider, proxy, account: account.key, revision: remember(account).revision }
  if (renewing) scope.renewing = { revision: account.revision, expires: Date.now() + FRESH_MS }
  return scopes.run(scope, work)
}

export function revisionOf(key: string): number | undefined {
  return known.get(key)?.revision
}

export function savesInFlight(key: string | undefined): Promise<unknown> | undefined {
  return saving.get(key)
}

export async function readAuth(key: string): Promise<Auth | undefined> {
  await saving.get(key)
  const had = known.get(key)
  const saved = had && performance.now() - had.at < TRUSTED_MS ? had : remember(await askMagpie<Saved>("auth.get", { key }))
  const scope = scopes.getStore()
  const auth = structuredClone(saved.auth)
  if (scope?.account !== key) return auth
  scope.revision = saved.revision
  // A plugin that also renews in its fetch would spend the refresh token again.
  if (auth && scope.renewing?.revision === saved.revision) auth.expires = scope.renewing.expires
  return auth
}

/**
 * Saves a sign-in, or with none removes it. In an account's scope that account
 * is meant if `provider` is its own, or a variant of that id which no plugin
 * serves, such as "github-copilot-enterprise".
 */
export function writeAuth(provider: string, isServed: boolean, auth?: Auth): Promise<void> {
  hideSecrets(auth?.key, auth?.access, auth?.refresh)
  const current = scopes.getStore()
  const scope = current?.provider === provider || (!isServed && provider.startsWith(`${current?.provider}-`)) ? current : undefined
  const key = scope?.account
  if (auth && scope?.renewing && auth.expires === scope.renewing.expires) auth = { ...auth, expires: known.get(key ?? "")?.auth?.expires }
  const params = { provider: scope?.provider ?? provider, key, revision: scope?.revision, auth: structuredClone(auth), signingIn: scope && !key }
  const write = async (): Promise<void> => {
    const saved = remember(await askMagpie<Saved>("auth.set", params))
    if (scope) Object.assign(scope, { account: saved.key, revision: saved.revision })
  }
  const written = saving.get(key)?.then(write) ?? write()
  const settled: Promise<unknown> = written.catch(() => {}).then(() => saving.get(key) === settled && saving.delete(key))
  saving.set(key, settled)
  return written
}
