// Errors that nothing catches, as from a timer or a promise that was not awaited.
// They are told like any other throw, so their messages stay out of the log.
import { realpathSync } from "node:fs"
import { sep } from "node:path"
import { stackOf } from "./errors.ts"
import { type Plugin, plugins, servers } from "./plugins.ts"
import { log } from "./rpc.ts"
import { scopes } from "./scope.ts"
import { blame, traceOf } from "./throws.ts"

export function reportUncaught(what: string, error: unknown): void {
  const plugin = pluginInStack(error) ?? servers.get(scopes.getStore()?.provider ?? "")
  if (plugin) blame(plugin, what, error)
  else log(`${what}: ${traceOf(error)}`)
}

/** The plugin that has the innermost of the error's frames. */
function pluginInStack(error: unknown): Plugin | undefined {
  const roots = plugins.map((plugin) => ({ plugin, root: realPath(plugin.root) }))
  // One plugin may lie in another's folder.
  roots.sort((a, b) => b.root.length - a.root.length)
  for (const frame of stackOf(error)) {
    const found = roots.find(({ root }) => frame.includes(root + sep) || frame.includes(`${root}:`))
    if (found) return found.plugin
  }
  return undefined
}

// A stack names files with their symbolic links resolved.
function realPath(path: string): string {
  try {
    return realpathSync(path)
  } catch {
    return path // it was removed while its code runs
  }
}
