// Plugins share this process, so one plugin's mistake must not end it or
// write into the link to magpie.
import { Console } from "node:console"
import { Readable } from "node:stream"
import { reportUncaught } from "./uncaught.ts"

/** Returns the one way left to end the process. */
export function isolatePlugins(): (code: number) => never {
  const exit = process.exit.bind(process)
  process.exit = (code) => {
    throw new Error(`the plugin called process.exit(${code ?? ""})`)
  }
  process.on("uncaughtException", (error) => reportUncaught("uncaught error", error))
  process.on("unhandledRejection", (error) => reportUncaught("unhandled rejection", error))
  if (!process.argv.includes("--private-link")) leaveStandardStreamsToTheLink()
  return exit
}

function leaveStandardStreamsToTheLink(): void {
  Object.defineProperty(process, "stdin", { value: Readable.from([]) })
  Object.defineProperty(process, "stdout", { value: process.stderr })
  Object.assign(console, new Console(process.stderr))
}
