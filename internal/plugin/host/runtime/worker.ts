// Runs first in a plugin's worker, whose clients would otherwise take their proxy
// from the environment that the host began with, and send every header on.
import { useProxies } from "./clients.ts"

useProxies({ proxy: process.env.MAGPIE_WORKER_PROXY ?? "", proxiesDiffer: false })
delete process.env.MAGPIE_WORKER_PROXY
