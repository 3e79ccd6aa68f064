// node:http2 knows nothing of proxies, so its connections are tunnelled here.
import type { ClientHttp2Session, SecureClientSessionOptions } from "node:http2"
import { connect as connectPlain, isIP, type Socket } from "node:net"
import { Duplex } from "node:stream"
import { connect as connectTLS } from "node:tls"
import { proxyFor } from "./network.ts"
import { proxyVariables } from "./proxies.ts"

const LONGEST_ANSWER = 16 << 10

const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "")
const portOf = (url: URL): number => Number(url.port) || (url.protocol === "https:" ? 443 : 80)
const serverNameOf = (url: URL): string | undefined => (isIP(hostOf(url)) ? undefined : hostOf(url))

function environmentProxy(url: URL): string | undefined {
  const variable = (name: string): string | undefined => proxyVariables("")[name] || proxyVariables("")[name.toLowerCase()]
  const spares = (entry: string): boolean => entry === "*" || `.${url.hostname}`.endsWith(`.${entry.replace(/^\*?\./, "")}`)
  if (variable("NO_PROXY")?.split(/[\s,]+/).some(spares)) return undefined
  return variable(url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY")
}

/** A stream to the target that can be written to at once. It holds that back until the proxy has connected. */
function tunnel(proxy: URL, target: URL): Duplex {
  const address = { host: hostOf(proxy), port: portOf(proxy) }
  const socket: Socket = proxy.protocol === "https:" ? connectTLS({ ...address, servername: serverNameOf(proxy) }) : connectPlain(address)
  const connected = Promise.withResolvers<void>()
  const stream = new Duplex({
    read: () => void socket.resume(),
    write: (bytes: Buffer, _, done) => void connected.promise.then(() => socket.write(bytes, done)),
    final: (done) => void socket.end(done),
    destroy(error, done) {
      socket.destroy()
      done(error)
    },
  })

  let answer: Buffer | undefined = Buffer.alloc(0)
  socket.on("data", (bytes: Buffer) => {
    if (!answer) {
      const wantsMore = stream.push(bytes)
      if (!wantsMore) socket.pause()
      return
    }
    answer = Buffer.concat([answer, bytes])
    const end = answer.indexOf("\r\n\r\n")
    if (end < 0 && answer.length < LONGEST_ANSWER) return
    const status = /^HTTP\/\S+ (\d+)/.exec(answer.toString("latin1"))?.[1]
    if (end < 0 || status !== "200") {
      stream.destroy(Object.assign(new Error(`the proxy answered ${status}`), { code: "ECONNREFUSED" }))
      return
    }
    const early = answer.subarray(end + 4)
    answer = undefined
    if (early.length > 0) stream.push(early)
    connected.resolve()
  })
  socket.on("end", () => stream.push(null))
  socket.on("error", (error) => stream.destroy(error))

  const authority = `${target.hostname}:${portOf(target)}`
  const login = Buffer.from(`${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`).toString("base64")
  const authorization = proxy.username ? `Proxy-Authorization: Basic ${login}\r\n` : ""
  socket.write(`CONNECT ${authority} HTTP/1.1\r\nHost: ${authority}\r\n${authorization}\r\n`)
  return stream
}

export function scopeHTTP2(): void {
  const http2 = require("node:http2") as { connect(authority: string | URL, ...rest: unknown[]): ClientHttp2Session }
  const connect = http2.connect
  http2.connect = (authority, ...rest) => {
    const options = (typeof rest[0] === "object" ? rest[0] : undefined) as SecureClientSessionOptions | undefined
    const url = new URL(authority)
    const proxy = proxyFor(url) || environmentProxy(url)
    // A plugin that makes the connection itself has chosen its way.
    if (!proxy || proxy === "direct" || options?.createConnection) return connect(authority, ...rest)
    const createConnection = (): Duplex => {
      const socket = tunnel(new URL(proxy.includes("://") ? proxy : `http://${proxy}`), url)
      if (url.protocol !== "https:") return socket
      return connectTLS({ servername: serverNameOf(url), ...options, host: hostOf(url), socket, ALPNProtocols: ["h2"] })
    }
    const listener = rest.find((argument) => typeof argument === "function")
    return connect(authority, { ...options, createConnection }, listener)
  }
}
