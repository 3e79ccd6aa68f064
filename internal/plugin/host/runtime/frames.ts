// The link to magpie. A frame is one line of JSON; one with a `bytes` member
// is followed by that many raw bytes, so bodies are never escaped or encoded.
import { writeSync } from "node:fs"

export interface Frame {
  id?: number
  method?: string
  params?: unknown
  event?: string
  result?: unknown
  error?: { message: string; signIn?: string; trace?: string }
  bytes?: number
}

const NEWLINE = 10
export const NO_BYTES = Buffer.alloc(0)

// Descriptors of its own keep the link clear of whatever a plugin, or a
// program that it runs, does with standard input and output.
const [input, output] = process.argv.includes("--private-link") ? [3, 4] : [0, 1]

/** Blocks until the frame is written, which is brief: magpie always reads. */
export function writeFrame(frame: Frame, body?: Uint8Array): void {
  const line = `${JSON.stringify(frame)}\n`
  const length = Buffer.byteLength(line)
  const data = Buffer.allocUnsafe(length + (body?.length ?? 0))
  data.write(line)
  if (body) data.set(body, length)
  for (let sent = 0; sent < data.length; ) sent += writeSync(output, data, sent)
}

/** Hands over each frame and its bytes until magpie closes the link. */
export async function readFrames(receive: (frame: Frame, body: Buffer) => void): Promise<void> {
  let frame: Frame | undefined
  let missing = 0
  let parts: Buffer[] = []
  const take = (last: Buffer): Buffer => {
    const whole = parts.length === 0 ? last : Buffer.concat([...parts, last])
    parts = []
    return whole
  }

  for await (const chunk of Bun.file(input).stream()) {
    let rest = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length)
    for (;;) {
      if (!frame) {
        const end = rest.indexOf(NEWLINE)
        if (end < 0) break
        frame = JSON.parse(take(rest.subarray(0, end)).toString()) as Frame
        missing = frame.bytes ?? 0
        rest = rest.subarray(end + 1)
      }
      if (rest.length < missing) break
      receive(frame, take(rest.subarray(0, missing)))
      rest = rest.subarray(missing)
      frame = undefined
    }
    if (rest.length > 0) parts.push(rest)
    missing -= rest.length
  }
}
