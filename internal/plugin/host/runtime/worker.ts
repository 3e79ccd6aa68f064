// Runs first in a plugin's worker, whose clients would otherwise take their proxy
// from the environment that the host began with, not from the worker's own.
import { useProxies } from "./clients.ts"

useProxies({ proxy: process.env.MAGPIE_WORKER_PROXY ?? "", proxiesDiffer: false })
delete process.env.MAGPIE_WORKER_PROXY

// Bun.fetch may be compiled to magpieFetch here too.
Object.assign(globalThis, { magpieFetch: fetch })
