// The tools that plugins give through OpenCode's tool hook.
import { describe } from "./errors.ts"
import { type Plugin, plugins } from "./plugins.ts"
import type { Call, Methods } from "./rpc.ts"
import { blame } from "./throws.ts"
import { describeShape, describeZod, isZod, type JSONSchema, type Zod } from "./zod.ts"

interface Tool {
  description?: unknown
  args?: unknown
  execute?(args: unknown, ctx: object): unknown
}

/** How a tool's arguments are shown and, if zod's, checked. magpie checks JSON Schema. */
interface Arguments {
  schema: JSONSchema
  parse?(args: Record<string, unknown>): Promise<unknown>
}

interface CallParams {
  spec: string
  name: string
  args: Record<string, unknown>
  agent: string
  directory: string
}

const toolsOf = (plugin: Plugin): Map<string, Tool | undefined> =>
  new Map(plugin.instances.flatMap((hooks) => Object.entries(hooks.tool ?? {}) as [string, Tool | undefined][]))

function argumentsOf({ args }: Tool): Arguments {
  if (isZod(args)) return { schema: describeZod(args), parse: (values) => parseWith(args, values, []) }
  const members = (args ?? {}) as Record<string, unknown>
  if (typeof members !== "object" || Array.isArray(members)) throw new Error("args must be a zod shape, a zod object or a JSON Schema")
  const fields = Object.entries(members)
  if (fields.every(([, field]) => isZod(field))) {
    const shape = members as Record<string, Zod>
    return { schema: describeShape(shape), parse: (values) => parseShape(shape, values) }
  }
  if (fields.some(([, field]) => isZod(field))) throw new Error("args mixes zod schemas with other values")
  if (typeof members.type === "string" || members.properties) return { schema: { type: "object", ...members } }
  return { schema: { type: "object", properties: members, required: Object.keys(members) } }
}

async function parseWith(zod: Zod, value: unknown, at: string[]): Promise<unknown> {
  const { success, data, error } = await zod.safeParseAsync(value)
  if (success) return data
  const faults = error?.issues.map(({ path, message }) => `${[...at, ...path].join(".") || "arguments"}: ${message}`)
  throw new Error(`invalid arguments: ${faults?.join("; ")}`)
}

async function parseShape(shape: Record<string, Zod>, values: Record<string, unknown>): Promise<unknown> {
  const parsed: Record<string, unknown> = {}
  for (const [name, field] of Object.entries(shape)) {
    const value = await parseWith(field, Object.hasOwn(values, name) ? values[name] : undefined, [name])
    if (value !== undefined) parsed[name] = value
  }
  return parsed
}

function describeTool(tool: Tool | undefined): object {
  try {
    if (typeof tool?.execute !== "function") throw new Error("it has no execute function")
    const { schema, parse } = argumentsOf(tool)
    if (schema.type !== "object") throw new Error("args must describe an object")
    // Through JSON here, so that a cycle fails this tool and not the whole list.
    return { description: String(tool.description ?? ""), schema: JSON.parse(JSON.stringify(schema)) as unknown, checksItself: !!parse }
  } catch (error) {
    return { error: describe(error) }
  }
}

function list(): object[] {
  return plugins.flatMap((plugin) => [...toolsOf(plugin)].map(([name, tool]) => ({ spec: plugin.spec, plugin: plugin.name, name, ...describeTool(tool) })))
}

async function run({ spec, name, args, agent, directory }: CallParams, call: Call): Promise<string> {
  const plugin = plugins.find((each) => each.spec === spec)
  const tool = plugin && toolsOf(plugin).get(name)
  if (!plugin || !tool?.execute) throw new Error(`the tool ${name} is gone`)
  const { parse } = argumentsOf(tool)
  const ctx = {
    agent,
    abort: call.signal,
    sessionID: "",
    messageID: crypto.randomUUID(),
    directory,
    worktree: directory,
    metadata(): void {},
    // The agent has asked its user about the call already, by its own rules.
    async ask(): Promise<void> {},
  }
  const checked = parse ? await parse(args) : args
  try {
    return asText(await tool.execute(checked, ctx)).toWellFormed()
  } catch (error) {
    throw call.signal.aborted ? error : blame(plugin, `the tool ${name}`, error)
  }
}

function asText(result: unknown): string {
  const output = (result as { output?: unknown } | null | undefined)?.output ?? result
  return typeof output === "string" ? output : (JSON.stringify(output) ?? "")
}

export const toolMethods: Methods = { tools: list, tool: run }
