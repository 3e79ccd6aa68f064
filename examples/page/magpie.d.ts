// The bridge, which _magpie/bridge.js puts on every page and panel.

interface MagpieTheme {
  dark: boolean
  lang: string
  tokens: Record<string, string>
}

interface MagpieRow {
  id: string
  name: string
}

type MagpiePeriod = "today" | "7d" | "30d"

interface MagpieTotals {
  calls: number
  input: number
  output: number
  /** In US dollars. */
  cost: number
}

interface MagpieUsage extends MagpieTotals {
  period: MagpiePeriod
  since: string
  errors: number
  cacheRead: number
  cacheWrite: number
  /** The 20 costliest. */
  models: (MagpieTotals & { model: string })[]
}

interface MagpieDayTotals extends MagpieTotals {
  errors: number
  cacheRead: number
  cacheWrite: number
  /** Requests that cost leaves out. */
  unpriced: number
}

interface MagpieDay extends MagpieDayTotals {
  date: string
  today: string
  from?: string
  currency: string
  rate: number
  agents: (MagpieRow & MagpieDayTotals & { icon: string; models: (MagpieDayTotals & { provider: string; model: string })[] })[]
  days: { date: string; calls: number; tokens: number; cost: number }[]
}

declare const magpie: {
  ready: Promise<MagpieTheme>
  theme: MagpieTheme
  onTheme(listener: (theme: MagpieTheme) => void): void
  /** Whether the window's tab is showing. */
  visible: boolean
  onVisibility(listener: (visible: boolean) => void): void
  /** The provider whose editor holds the panel, in the provider slot. */
  context: { provider?: MagpieRow }
  /** Where the page's service is proxied, or "". */
  service: string
  /** Each takes a PNG, just after a click or a key. */
  image: {
    copy(png: BlobPart): Promise<void>
    save(png: BlobPart, name?: string): Promise<{ path: string }>
  }
  options: {
    get(): Promise<Record<string, any>>
    /** At most once a second. */
    set(options: Record<string, unknown>): Promise<Record<string, any>>
  }
  /** Each read needs its name in magpie.permissions. */
  read(name: "usage:summary", params: { period: MagpiePeriod }): Promise<MagpieUsage>
  /** Dates are like 2026-01-31; `from` may be "all". */
  read(name: "usage:day", params?: { date?: string; tz?: string; from?: string }): Promise<MagpieDay>
  read(name: "providers:list" | "groups:list"): Promise<MagpieRow[]>
  onAction(listener: (action: { id: string; provider?: MagpieRow; agent?: MagpieRow }) => void): void
}
