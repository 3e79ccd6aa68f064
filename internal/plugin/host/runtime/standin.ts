// While an author tries a plugin, a stand-in vendor answers for its providers.
import { log } from "./rpc.ts"

let standIn: string | undefined

export function useStandIn(url?: string): void {
  standIn = url
}

export const hasStandIn = (): boolean => Boolean(standIn)

/** The address to send to in place of url. A server that runs on this machine, such as the plugin's own, keeps its requests. */
export async function atStandIn(url: URL, isLoopback: boolean): Promise<string | undefined> {
  if (!url.protocol.startsWith("http")) return undefined
  if (isLoopback && (await isListening(url))) return undefined
  const reason = isLoopback ? `, since nothing listens at ${url.host}` : ""
  log(`the stand-in vendor answers for ${url.hostname}${url.pathname}${reason}`)
  return `${standIn}${url.pathname}${url.search}`
}

async function isListening(url: URL): Promise<boolean> {
  const hostname = url.hostname.replace(/^\[|\]$/g, "")
  const port = Number(url.port) || (url.protocol === "https:" ? 443 : 80)
  try {
    const socket = await Bun.connect({ hostname, port, socket: { data() {} } })
    socket.end()
    return true
  } catch {
    return false
  }
}
