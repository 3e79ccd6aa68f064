// What magpie takes from an agent plugin, and gives to it.

type Format = "json" | "yaml" | "toml" | "env"

/** The `agent` export. */
export interface Agent {
  id: string
  name?: string
  /** The file that magpie edits; ~ and $VAR expand. */
  config: string
  format?: Format
  /** The key path of the model in that file, and what goes before the model's id. */
  model?: string
  prefix?: string
  /** A command on PATH, and a folder: signs that the agent is installed. */
  bin?: string
  dir?: string
  /** Words of its User-Agent. */
  ua?: string[]
  icon?: string
  notice?: string
  library?: { instructions?: string; mcp?: string; mcpFormat?: string; skills?: string }
  aliases?: string[]
  /** A second file, which is only read. */
  base?: string
  /** Key paths whose members go beside the user's own. */
  merge?: string[]
  /** A second file that gets the model, and further values by key path. */
  startup?: { config: string; format?: Format; model: string; keys?: Record<string, unknown> }
  /** For `magpie run`. Values expand {url} and {config}, and those of env also {key}. */
  launch?: { env?: Record<string, string>; args?: Record<string, string>; model?: string; plain?: string[] }
}

export interface Model {
  id: string
  name: string
  context?: number
  output?: number
  images?: boolean
  efforts?: string[]
  native_endpoints?: string[]
  /** US dollars a token, as decimal strings. */
  pricing?: { prompt?: string; completion?: string; input_cache_read?: string; input_cache_write?: string }
}

/** The argument of `connect`, which returns the other keys to write, by key path. */
export interface ConnectInput {
  gateway: { url: string; v1: string; key: string }
  model: Model
  models: Model[]
  agent: { id: string; config: string }
  base?: Record<string, any>
}

/** The `own` export, which lists the models that the agent reaches without magpie. */
export type Own = (input: { config: Record<string, any>; base?: Record<string, any>; model: string }) => { value: string; model: string; direct: string }[]
