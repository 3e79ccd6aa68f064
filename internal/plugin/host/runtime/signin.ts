// Runs one sign-in method from its first question to the sign-in to save.
// Questions and notices reach the user as steps, whatever shows them.
import { describe, hideSecrets } from "./errors.ts"
import { servers } from "./plugins.ts"
import { providerFor } from "./providers.ts"
import type { Call, Methods } from "./rpc.ts"
import { type Scope, scopes } from "./scope.ts"
import type { Auth, Authorization, Dialogue, Inputs, Prompt, Question, SignInMethod, SignInResult } from "./types.ts"

interface SignInParams {
  provider: string
  proxy: string
  method: number
}

const ASKS_FOR_KEY = /key|token|secret|^pat$/i

export const signInMethods: Methods = {
  async signIn({ provider: id, proxy, method: index }: SignInParams, call: Call) {
    const provider = providerFor(id)
    const method = provider.auth.methods?.[index]
    if (!method) throw new Error(`${id} has no sign-in method ${index + 1}`)
    const label = provider.labelOf(method, await provider.info())
    const dialogue = dialogueOver(call)
    const scope: Scope = { provider: id, proxy }

    const { auth, provider: named } = await scopes.run(scope, async (): Promise<Outcome> => {
      if (method.converse) return { auth: await method.converse(dialogue) }
      const inputs = await askPrompts(method.prompts ?? [], dialogue)
      return method.type === "api" ? byKey(method, label, inputs, dialogue) : byBrowser(method, inputs, dialogue)
    })
    // An id that no plugin serves would leave the account out of reach.
    const target = named && servers.has(named) ? named : id
    return { provider: target, auth, key: target === id ? scope.account : undefined }
  },
}

interface Outcome {
  auth: Auth
  provider?: string
}

async function askPrompts(prompts: Prompt[], dialogue: Dialogue): Promise<Inputs> {
  const inputs: Inputs = {}
  for (const prompt of prompts) {
    const { when } = prompt
    if (when && (inputs[when.key] === undefined || (inputs[when.key] === when.value) !== (when.op !== "neq"))) continue
    if (prompt.condition && !(await prompt.condition({ ...inputs }))) continue
    inputs[prompt.key] = await dialogue.ask({ ...prompt, optional: prompt.type !== "select" })
  }
  return inputs
}

async function byKey(method: SignInMethod, label: string, inputs: Inputs, dialogue: Dialogue): Promise<Outcome> {
  const answered = Object.keys(inputs).length > 0
  const question: Question = { type: "password", message: label, placeholder: method.placeholder }
  if (!method.authorize) {
    const key = method.keyless ? "" : await dialogue.ask(question)
    return { auth: { type: "api", key, metadata: answered ? inputs : undefined } }
  }

  // A method that checks the key itself may have asked for it among its prompts.
  const hasKey = method.prompts?.some(({ key, type }) => key in inputs && type !== "select" && (type === "password" || ASKS_FOR_KEY.test(key)))
  const key = hasKey || method.keyless ? undefined : await dialogue.ask({ ...question, optional: answered })
  const result = (await method.authorize(key ? { ...inputs, key } : inputs, { signal: dialogue.signal })) as SignInResult | undefined
  return outcomeOf(result && { ...result, key: result.key ?? key }, method.keyless)
}

async function byBrowser(method: SignInMethod, inputs: Inputs, dialogue: Dialogue): Promise<Outcome> {
  const limit = { signal: dialogue.signal }
  // Some plugins take any object, even an empty one, as leave to read the terminal.
  const started = (await method.authorize?.(method.prompts?.length ? inputs : undefined, limit)) as Authorization | undefined
  if (typeof started?.callback !== "function") return outcomeOf(started as SignInResult | undefined)
  // A page that is open already is only named, or it would open twice.
  if (started.opened) dialogue.tell({ message: [started.instructions, started.url].filter(Boolean).join("\n") })
  else dialogue.tell({ url: started.url, message: started.instructions })
  const code = started.method === "code" ? await dialogue.ask({ type: "text", message: "Code" }) : undefined
  return outcomeOf(await started.callback(code, limit))
}

function outcomeOf(result: SignInResult | undefined, keyless = false): Outcome {
  if (result?.type !== "success") throw new Error(result?.error ? describe(result.error) : "the plugin gave no reason")
  const { provider, key, ...fields } = result
  if (typeof fields.refresh === "string") return { provider, auth: { ...fields, type: "oauth" } }
  if (typeof key === "string" && key) return { provider, auth: { ...fields, type: "api", key } }
  if (keyless) return { provider, auth: { ...fields, type: "api", key: "" } }
  throw new Error("the plugin reported success with neither a key nor a refresh token")
}

function dialogueOver(call: Call): Dialogue {
  let steps = 0
  const waiting = new Map<number, (answer: string) => void>()
  call.onEvent = (_, params) => {
    const { step, value } = params as { step: number; value: string }
    waiting.get(step)?.(value)
  }
  const emit = (fields: object): number => {
    call.emit("step", { ...fields, number: ++steps })
    return steps
  }

  const askOnce = async (question: Question, problem: string | undefined, signal: AbortSignal): Promise<string> => {
    signal.throwIfAborted()
    const step = emit({
      kind: question.type === "select" || question.type === "password" ? question.type : "text",
      message: String(question.message ?? ""),
      placeholder: question.placeholder?.toString(),
      options: question.options?.map(({ label, value, hint }) => ({ label: String(label ?? value), value: String(value), hint: hint?.toString() })),
      optional: question.optional,
      spare: question.spare,
      problem,
    })
    const answer = Promise.withResolvers<string>()
    const withdraw = (): void => {
      emit({ kind: "notice" })
      answer.reject(signal.reason)
    }
    waiting.set(step, answer.resolve)
    signal.addEventListener("abort", withdraw)
    return answer.promise.finally(() => {
      waiting.delete(step)
      signal.removeEventListener("abort", withdraw)
    })
  }

  return {
    signal: call.signal,
    tell: ({ url, message }) => void emit({ kind: "notice", url: url?.toString(), message: message?.toString() }),
    async ask(question, withdrawn) {
      const signal = withdrawn ? AbortSignal.any([call.signal, withdrawn]) : call.signal
      for (let problem: string | undefined; ; ) {
        const answer = await askOnce(question, problem, signal)
        if (question.type === "password") hideSecrets(answer)
        const objection = await question.validate?.(answer)
        if (typeof objection !== "string" || !objection) return answer
        problem = describe(objection)
      }
    },
  }
}
