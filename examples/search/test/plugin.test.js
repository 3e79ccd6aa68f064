import assert from "node:assert/strict"
import { once } from "node:events"
import { createServer } from "node:http"
import { test } from "node:test"
import plugin from "../index.js"

test("gives pages with their addresses, and a refusal with its status", async () => {
  const server = createServer((request, response) => {
    const query = new URL(request.url, "http://localhost").searchParams.get("q")
    response.statusCode = query === "too many" ? 429 : 200
    response.end(JSON.stringify({ pages: [{ key: "Barn_owl", title: query, excerpt: "A bird" }] }))
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  const url = `http://127.0.0.1:${server.address().port}`
  const { wikipedia } = (await plugin({})).search
  const search = (query) => wikipedia.execute({ query, count: 3, key: "", url }, {})
  try {
    assert.deepEqual(await search("owls & larks"), [{ title: "owls & larks", url: `${url}/wiki/Barn_owl`, text: "A bird" }])
    await assert.rejects(search("too many"), { status: 429 })
  } finally {
    server.close()
  }
})
