// Chooses the port of a page's service, which the plugin's own code listens on.

export interface Service {
  port: number
  /** The option through which the plugin can be given another port. */
  option?: string
}

// The process that this one replaces may hold the port a little longer.
const RELEASE_MS = 1000
const RELEASE_STEP_MS = 50

/** Returns the port that it could listen on, or nothing. Port 0 stands for any. */
function tryPort(port: number): number | undefined {
  try {
    const listener = Bun.listen({ hostname: "127.0.0.1", port, socket: { data() {} } })
    const chosen = listener.port
    listener.stop(true)
    return chosen
  } catch {
    return undefined
  }
}

async function becomesFree(port: number): Promise<boolean> {
  for (let waited = 0; waited < RELEASE_MS; waited += RELEASE_STEP_MS) {
    if (tryPort(port)) return true
    await Bun.sleep(RELEASE_STEP_MS)
  }
  return false
}

/**
 * Settles the service's port, and returns the options that tell the plugin of it.
 * A process that serves no pages leaves the declared port to the one that does.
 */
export async function settlePort(service: Service, servesPages: boolean): Promise<Record<string, number>> {
  const isGateways = process.env.MAGPIE_ADDR?.endsWith(`:${service.port}`)
  if (!service.option) {
    if (isGateways) throw new Error(`magpie.page.service asks for the port ${service.port}, which is the gateway's`)
    if (servesPages) await becomesFree(service.port)
    return {}
  }
  const stays = servesPages && !isGateways && (await becomesFree(service.port))
  if (!stays) service.port = tryPort(0) ?? service.port
  return { [service.option]: service.port }
}
