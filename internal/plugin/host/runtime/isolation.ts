// Plugins share this process, so one plugin's mistake must not end it or
// write into the link to magpie.
import { Console } from "node:console"
import { Readable } from "node:stream"
import { describeWithPlace } from "./errors.ts"
import { log } from "./rpc.ts"

/** Returns the one way left to end the process. */
export function isolatePlugins(): (code: number) => never {
  const exit = process.exit.bind(process)
  process.exit = (code) => {
    throw new Error(`the plugin called process.exit(${code ?? ""})`)
  }
  process.on("uncaughtException", (error) => log(`uncaught error: ${describeWithPlace(error)}`))
  process.on("unhandledRejection", (error) => log(`unhandled rejection: ${describeWithPlace(error)}`))
  if (!process.argv.includes("--private-link")) leaveStandardStreamsToTheLink()
  return exit
}

function leaveStandardStreamsToTheLink(): void {
  Object.defineProperty(process, "stdin", { value: Readable.from([]) })
  Object.defineProperty(process, "stdout", { value: process.stderr })
  Object.assign(console, new Console(process.stderr))
}
