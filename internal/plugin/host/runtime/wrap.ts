// Ways to put our own code around the clients that Bun gives to plugins.

export type Callable = (...args: unknown[]) => unknown

/** The same function, whose calls are made by `around`. */
export function wrapped<Target extends object>(target: Target, around: (call: Callable, args: unknown[], self: unknown) => unknown): Target {
  return new Proxy(target, { apply: (_, self, args: unknown[]) => around((...given) => Reflect.apply(target as Callable, self, given), args, self) })
}

/** For Bun's own modules that are one function: an import reads its members, and a require gets it. */
export function replaceModule(id: string, member: string, wrap: (original: object) => object): void {
  const exports = wrap(require(id) as object)
  Object.assign(exports, { default: exports, [member]: exports })
  Object.assign(require.cache, { [id]: { exports } })
}
