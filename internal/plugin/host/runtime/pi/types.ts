// The parts of pi that the host uses. pi is installed with the package that
// needs it, so its own type definitions are not at hand.
import type { Awaitable } from "../types.ts"

export interface PiModel {
  id: string
  name: string
  api: string
  provider: string
  baseUrl: string
  reasoning: boolean
  thinkingLevelMap?: Record<string, string | null | undefined>
  input: string[]
  cost?: { input: number; output: number; cacheRead: number; cacheWrite: number }
  contextWindow: number
  maxTokens: number
}

export interface Credential {
  type: string
  [field: string]: unknown
}

export interface AuthPrompt {
  type: "text" | "secret" | "select" | "manual_code"
  message: string
  placeholder?: string
  options?: { id: string; label: string; description?: string }[]
  signal?: AbortSignal
}

export interface AuthEvent {
  message?: string
  links?: { url: string }[]
  url?: string
  instructions?: string
  userCode?: string
  verificationUri?: string
}

export interface Interaction {
  signal: AbortSignal
  prompt(prompt: AuthPrompt): Promise<string>
  notify(event: AuthEvent): void
}

export interface LoginOptions {
  getDeviceId(): string
  agentName: string
}

export interface PiProvider {
  id: string
  name: string
  auth: {
    apiKey?: { name: string; login?(interaction: Interaction, options: LoginOptions): Promise<Credential> }
    oauth?: {
      name: string
      loginLabel?: string
      login(interaction: Interaction, options: LoginOptions): Promise<Credential>
      refresh(credential: Credential, signal: AbortSignal): Promise<Credential>
    }
  }
}

export type Text = { type: "text"; text: string; textSignature?: string }
export type Image = { type: "image"; data: string; mimeType: string }
export type Thinking = { type: "thinking"; thinking: string; thinkingSignature?: string; redacted?: boolean }
export type ToolCall = { type: "toolCall"; id: string; name: string; arguments: unknown; thoughtSignature?: string }
export type Part = Text | Thinking | ToolCall

export interface AssistantMessage {
  role: "assistant"
  content: Part[]
  api: string
  provider: string
  model: string
  usage: { input: number; output: number; cacheRead: number; cacheWrite: number; totalTokens: number; cost: object }
  stopReason: string
  errorMessage?: string
  timestamp: number
}

export type Message =
  | AssistantMessage
  | { role: "user"; content: (Text | Image)[]; timestamp: number }
  | { role: "toolResult"; toolCallId: string; toolName: string; content: (Text | Image)[]; isError: boolean; timestamp: number }

export interface Context {
  systemPrompt?: string
  messages: Message[]
  tools?: { name: string; description: string; parameters: unknown }[]
}

export type PiEvent =
  | { type: "start" }
  | { type: `${"text" | "thinking" | "toolcall"}_${"start" | "delta" | "end"}`; contentIndex: number; delta?: string; partial: AssistantMessage }
  | { type: "done"; message: AssistantMessage }
  | { type: "error"; error: AssistantMessage }

export interface ModelRuntime {
  registerProvider(id: string, config: unknown): void
  registerNativeProvider(provider: PiProvider): void
  getProvider(id: string): PiProvider | undefined
  getModels(provider: string): readonly PiModel[]
  getAvailable(provider: string): Promise<readonly PiModel[]>
  refresh(options: { allowNetwork: boolean; providers: string[]; force: boolean; signal: AbortSignal }): Promise<{ aborted: boolean; errors: ReadonlyMap<string, Error> }>
  streamSimple(model: PiModel, context: Context, options: object): AsyncIterable<PiEvent>
}

export type EventHandler = (event: object, context: object) => Awaitable<unknown>

export interface Pi {
  ModelRuntime?: { create(options: object): Promise<ModelRuntime> }
  initTheme?(): void
  discoverAndLoadExtensions(
    paths: string[],
    cwd: string,
    agentDir: string,
  ): Promise<{
    extensions: { handlers: Map<string, EventHandler[]> }[]
    errors: { error: string }[]
    runtime: {
      pendingProviderRegistrations: { name: string; config: unknown }[]
      pendingNativeProviderRegistrations?: { provider: PiProvider }[]
    }
  }>
}
