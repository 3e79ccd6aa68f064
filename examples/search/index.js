// Adds one search API. The user sets it up as <plugin>:wikipedia.

/** @type {import("./magpie").Plugin} */
export default async function wikipedia() {
  return {
    search: {
      wikipedia: {
        name: "Wikipedia",
        keyOptional: true,
        // The user may set the address of another language's.
        url: "https://en.wikipedia.org",
        async execute({ query, count, url }, ctx) {
          const address = new URL("/w/rest.php/v1/search/page", url)
          address.searchParams.set("q", query)
          address.searchParams.set("limit", String(count))
          const reply = await fetch(address, { signal: ctx.abort })
          // With the status, magpie knows when to let this API rest.
          if (!reply.ok) throw Object.assign(new Error(`Wikipedia answered ${reply.status}`), { status: reply.status })

          /** @type {{ pages: { key: string, title: string, excerpt: string }[] }} */
          const { pages } = await reply.json()
          return pages.map(({ key, title, excerpt }) => ({ title, url: new URL(`/wiki/${encodeURIComponent(key)}`, url).href, text: excerpt }))
        },
      },
    },
  }
}
