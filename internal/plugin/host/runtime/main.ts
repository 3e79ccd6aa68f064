// The plugin host: one process that loads every plugin and answers magpie's
// calls. Each area lists its own methods; docs/plugins/host.md describes them.
import { extraMethods } from "./extras.ts"
import { hookMethods } from "./hooks.ts"
import { isolatePlugins } from "./isolation.ts"
import { init } from "./plugins.ts"
import { providerMethods } from "./providers.ts"
import { requestMethods } from "./requests.ts"
import { serve } from "./rpc.ts"
import { searchMethods } from "./search.ts"
import { signInMethods } from "./signin.ts"
import { toolMethods } from "./tools.ts"
import { usageMethods } from "./usage.ts"

const exit = isolatePlugins()
await serve({
  init,
  ...providerMethods,
  ...signInMethods,
  ...requestMethods,
  ...usageMethods,
  ...hookMethods,
  ...toolMethods,
  ...searchMethods,
  ...extraMethods,
})
exit(0)
