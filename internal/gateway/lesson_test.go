package gateway

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"magpie/internal/fakevendor"
	"magpie/internal/lessons"
	"magpie/internal/provider"
	"magpie/internal/wire"
)

var subjectOfChat = lessons.Subject{Provider: "chat", Model: "wire-m"}

func TestOneCallersOddRequestSpoilsNoOthers(t *testing.T) {
	const usual = `"temperature":0.5,"reasoning_effort":"high","max_tokens":30000,"service_tier":"auto",`
	for name, c := range map[string]struct {
		odd     string
		dislike dislike
		status  int
	}{
		"a high temperature":       {`"temperature":1.7,` + sayHi, dislike{`:1\.7`, 400, "temperature: range: 0..1"}, 200},
		"the same, without a word": {`"temperature":1.7,` + sayHi, dislike{`:1\.7`, 400, "Bad request"}, 200},
		"an effort of its own":     {`"reasoning_effort":"banana",` + sayHi, dislike{"banana", 400, "Invalid reasoning_effort"}, 200},
		"a tier":                   {`"service_tier":"flex",` + sayHi, dislike{"flex", 400, "Invalid service_tier argument"}, 200},
		"a huge limit":             {`"max_tokens":99999999,` + sayHi, dislike{"99999999", 400, "max_tokens is too large"}, 200},
		"a long prompt": {
			`"max_tokens":30000,"messages":[{"role":"user","content":"long"}]`,
			dislike{`30000.*long`, 400, "This model's maximum context length is 32768 tokens. However, you requested 50000 tokens (20000 in the messages, 30000 in the completion)."}, 200,
		},
		"a limit that needs a stream": {`"max_tokens":9000,` + sayHi, dislike{":9000", 400, "Requests with max_tokens > 4096 must have stream=true"}, 200},
		"a sampler beside another": {
			`"temperature":0.5,"top_k":1,` + sayHi, dislike{`temperature.*top_k`, 400, "temperature is not supported when using greedy sampling"}, 200,
		},
		"a prompt that fills one of two windows": {
			`"max_tokens":31000,"messages":[{"role":"user","content":"long"}]`, dislike{`31000.*long`, 400, "input length and `max_tokens` exceed context limit: 180000 + 31000 > 200000"}, 200,
		},
		"a system prompt in parts, beside an image": {
			strings.Replace(chatImage(wholePNG), "[", `[{"role":"system","content":[{"type":"text","text":"be brief"}]},`, 1),
			dislike{`"system","content":\[`, 400, "messages[0].content must be a string"}, 200,
		},
		"a corrupt image":            {chatImage(cutPNG), dislike{cutPNG + `"`, 400, "Unsupported image"}, 400},
		"the same, without any word": {chatImage(cutPNG), dislike{cutPNG + `"`, 400, "Bad request"}, 400},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPicky(t, c.dislike)
			p.send(wire.Chat, "chat/m", c.odd, c.status, 0)
			p.holds(p.send(wire.Chat, "chat/m", usual+chatImage(wholePNG), 200, 1), usual, wholePNG)
		})
	}
}

func TestARefusalWithAConditionTeachesOnlyForTheSameSettings(t *testing.T) {
	const search = `"input":"hi","tools":[{"type":"web_search"}],"reasoning":{"effort":`
	for name, c := range map[string]struct {
		api            wire.API
		refused, other string
		dislike        dislike
		first, kept    string
	}{
		"a limit": {
			wire.Chat, `"max_tokens":9000,` + sayHi, `"stream":true,"max_tokens":9000,` + sayHi,
			dislike{`m","max_tokens":9000`, 400, "Requests with max_tokens > 4096 must have stream=true"}, ":4096", ":9000",
		},
		"a member": {
			wire.Chat, `"parallel_tool_calls":false,` + sayHi, chatTool + `,"parallel_tool_calls":false,` + sayHi,
			dislike{`m","parallel`, 400, "'parallel_tool_calls' is only allowed when 'tools' are specified."}, "!parallel", "parallel",
		},
		"a stop sequence": {
			wire.Chat, `"stop":[" "],` + sayHi, `"stop":["END"],` + sayHi,
			dislike{`\[" "\]`, 400, "stop_sequences: each stop sequence must contain non-whitespace"}, "!stop", "END",
		},
		"a search beside an effort": {
			wire.Responses, search + `"minimal"}`, search + `"high"}`,
			dislike{`web_search.*minimal`, 400, "The following tools cannot be used with reasoning.effort 'minimal': web_search."}, `"web_search"`, `"web_search"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPicky(t, c.dislike)
				model := string(c.api) + "/m"
				p.holds(p.send(c.api, model, c.refused, 200, 2), c.first)
				p.send(c.api, model, c.refused, 200, 1)
				for range 3 { // no trial makes it a lesson for all
					p.holds(p.send(c.api, model, c.other, 200, 1), c.kept)
					time.Sleep(time.Hour)
					p.send(c.api, model, c.refused, 200, 0)
				}
			})
		})
	}
}

func TestALearnedWindowLeavesALongerPromptAlone(t *testing.T) {
	p := newPicky(t, dislike{`31000.*"hi"`, 400, "input length and `max_tokens` exceed context limit: 9000 + 31000 > 32768"})
	p.send(wire.Chat, "chat/m", `"max_tokens":31000,`+sayHi, 200, 2)
	long := `"max_tokens":31000,"messages":[{"role":"user","content":"` + strings.Repeat("word ", 40_000) + `"}]`
	if got := p.send(wire.Chat, "chat/m", long, 200, 1, "X-Session-Id: other"); !strings.Contains(got, ":31000") {
		t.Errorf("it went as %.100s", got)
	}
}

func TestAGuessNarrowsToWhatIsNeeded(t *testing.T) {
	const request = `"temperature":0.5,"reasoning_effort":"high","user":"u","max_tokens":32000,` + sayHi
	for name, c := range map[string]struct {
		pattern string
		kept    []string
	}{
		"a member":             {`"user":`, []string{"temperature", `"high"`, "32000", `!"user":`}},
		"a limit":              {`"max_tokens":\d{5}`, []string{"temperature", `"high"`, `"user":`, `"max_tokens":8192`}},
		"an accident, no more": {"", []string{"temperature", `"high"`, "32000", `"user":`}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPicky(t)
				if c.pattern == "" {
					p.vendor.Enqueue(fakevendor.Fail(fakevendor.BadRequest))
				} else {
					p.dislikes = []dislike{{c.pattern, 400, "Bad request"}}
				}
				p.holds(p.send(wire.Chat, "chat/m", request, 200, 2), "!temperature", "!high")
				p.send(wire.Chat, "chat/m", request, 200, 1)
				// The guess does not reach a request that lacks any part of it.
				p.holds(p.send(wire.Chat, "chat/m", `"reasoning_effort":"high",`+sayHi, 200, 1), "high")

				extra := 0
				for range 8 {
					time.Sleep(time.Minute)
					p.send(wire.Chat, "chat/m", request, 200, 0)
					extra += len(p.got) - 1
				}
				p.holds(p.send(wire.Chat, "chat/m", request, 200, 1), c.kept...)
				if extra > 1 {
					t.Errorf("the trials cost %d more tries", extra)
				}
			})
		})
	}
}

func TestAGuessOfBlindnessIsNeverFinal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPicky(t, dislike{"image_url", 400, "API 调用参数有误"})
		p.holds(p.send(wire.Chat, "chat/m", chatImage(wholePNG), 200, 2), "cannot see images")
		time.Sleep(time.Hour)
		p.send(wire.Chat, "chat/m", chatImage(wholePNG), 200, 2)
		p.send(wire.Chat, "chat/m", chatImage(wholePNG), 200, 1)
		p.dislikes = nil
		time.Sleep(time.Hour)
		p.holds(p.send(wire.Chat, "chat/m", chatImage(wholePNG), 200, 1), wholePNG)
		if p.options.Lessons.Knows(subjectOfChat) {
			t.Error("the guess is still there")
		}
	})
}

func TestAPassingFailureTeachesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, words := range []string{"Internal server error", "timeout while thinking", "the image worker is overloaded"} {
			p := newPicky(t)
			p.vendor.Enqueue(fakevendor.Reply{Error: &fakevendor.Error{Message: words}})
			p.holds(p.send(wire.Chat, "chat/m", `"reasoning_effort":"high",`+chatImage(wholePNG), 200, 2), "high", wholePNG)
			if p.options.Lessons.Knows(subjectOfChat) {
				t.Errorf("%q taught a lesson", words)
			}
		}
	})
}

func TestALessonLapsesAfterAWeek(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const request = `"seed":1,` + sayHi
		p := newPicky(t, dislike{"seed", 400, "Unsupported parameter: 'seed'"})
		p.send(wire.Chat, "chat/m", request, 200, 2)
		time.Sleep(lessons.Life - time.Second)
		p.send(wire.Chat, "chat/m", request, 200, 1)
		time.Sleep(time.Second)
		p.send(wire.Chat, "chat/m", request, 200, 2)
	})
}

func TestImagesGoToASeatThatSeesFirst(t *testing.T) {
	withFallback := func(textOnly bool, dislikes ...dislike) *picky {
		p := newPicky(t, dislikes...)
		p.change(func(find func(wire.API) *provider.Provider) {
			find(wire.Chat).Fallback = []string{"responses/m"}
			find(wire.Chat).Models[0].TextOnly = textOnly
		})
		return p
	}
	blind := dislike{"^/v1/chat.*image_url", 404, "No endpoints found that support image input"}

	p := withFallback(true)
	p.holds(p.send(wire.Chat, "chat/m", chatImage(wholePNG), 200, 1), "/responses", wholePNG)
	p.holds(p.why().Order, "go last")
	p.holds(p.send(wire.Chat, "chat/m", sayHi, 200, 1), "/chat/completions")

	p = withFallback(false, blind)
	p.holds(p.send(wire.Chat, "chat/m", chatImage(wholePNG), 200, 2), "/responses", wholePNG)
	p.holds(p.send(wire.Chat, "chat/m", chatImage(wholePNG), 200, 1, "X-Session-Id: new"), "/responses")
	p.holds(p.send(wire.Chat, "chat/m", sayHi, 200, 1), "/chat/completions") // it did not rest

	p = withFallback(false, blind, dislike{"^/v1/responses", 429, "Slow down."})
	p.holds(p.send(wire.Chat, "chat/m", chatImage(wholePNG), 200, 3), "/chat/completions", "cannot see images")
	p.holds(p.send(wire.Chat, "chat/m", chatImage(wholePNG), 200, 1), "cannot see images") // the other one rests
}

func TestOnlyASearchThatIsAskedForOrRefusedChangesTheOrder(t *testing.T) {
	const asked = `"input":"hi","tools":[{"type":"web_search"}]`
	const offered = `"input":"hi","tools":[{"type":"web_search"},{"type":"function","name":"f","parameters":{"type":"object"}}]`
	p := newPicky(t)
	p.change(func(find func(wire.API) *provider.Provider) { find(wire.Chat).Fallback = []string{"responses/m"} })
	p.holds(p.send(wire.Responses, "chat/m", offered, 200, 1), "/chat/completions", "Web search is not available")
	p.holds(p.send(wire.Responses, "chat/m", asked, 200, 1, "X-Session-Id: new"), "/responses", `"type":"web_search"`)

	p = newPicky(t, dislike{`^/v1/responses.*"type":"web_search"`, 400, "web_search is not supported"})
	p.change(func(find func(wire.API) *provider.Provider) {
		find(wire.Responses).Fallback = []string{"anthropic/m"}
		find(wire.Anthropic).Searches = true
	})
	p.holds(p.send(wire.Responses, "responses/m", offered, 200, 2), "/messages", "web_search")
}

func TestARefusedSearchIsLeftToTheSearcher(t *testing.T) {
	const request = `"input":"hi","tools":[{"type":"web_search"}]`
	p := newPicky(t, dislike{`"type":"web_search"`, 400, "web_search is not supported"})
	p.change(func(find func(wire.API) *provider.Provider) { find(wire.Responses).Searches = true })
	p.snapshot.Searcher = searcher(func(string) *SearchResult { return &SearchResult{} })
	p.holds(p.send(wire.Responses, "responses/m", request, 200, 2), `"name":"web_search"`, "!not available")

	if answer, err := p.Ask(t.Context(), Question{Model: "responses/m", Text: "news", Search: true}); err == nil {
		t.Errorf("a model that cannot search answered a search with %q", answer.Text)
	}
}

func TestAnEmptyReplyIsAFailure(t *testing.T) {
	for _, api := range wire.APIs {
		for _, stream := range []bool{false, true} {
			p := newPicky(t)
			p.change(func(find func(wire.API) *provider.Provider) {
				find(api).Accounts = append(find(api).Accounts, &provider.Account{ID: "two", Name: "two", Transport: find(api).Accounts[0].Transport})
			})
			p.vendor.Enqueue(fakevendor.Reply{Usage: &fakevendor.Usage{Input: 9}}, fakevendor.Reply{Text: "rescued"})
			p.expect(p.ask(wire.Anthropic, string(api)+"/m", stream, "hi"), 200, "rescued")

			// A model may choose to say nothing, which costs it a few tokens.
			p.vendor.Enqueue(fakevendor.Reply{Usage: &fakevendor.Usage{Input: 9, Output: 2}})
			p.expect(p.ask(wire.Anthropic, string(api)+"/m", stream, "hi"), 200, `"output_tokens":2`)
		}
	}
}

// fullRequests hold every feature that has a remedy.
var fullRequests = map[wire.API]string{
	wire.Chat: `"stream":true,"temperature":0.5,"reasoning_effort":"high","max_tokens":32000,"prompt_cache_key":"k","web_search_options":{},` +
		`"tools":[{"type":"function","function":{"name":"f","parameters":` + oddSchema + `}}],"messages":[{"role":"system","content":"one"},` +
		`{"role":"user","content":[{"type":"text","text":"look"},{"type":"image_url","image_url":{"url":"data:image/png;base64,` + wholePNG + `"}}]},` +
		`{"role":"assistant","content":"seen"},{"role":"system","content":"two"},{"role":"user","content":"more"}]`,
	wire.Responses: `"temperature":0.5,"reasoning":{"effort":"high"},"max_output_tokens":32000,"prompt_cache_key":"k","instructions":"one",` +
		`"tools":[{"type":"web_search"},{"type":"function","name":"f","parameters":` + oddSchema + `}],"input":[` +
		`{"role":"user","content":[{"type":"input_text","text":"look"},{"type":"input_image","image_url":"data:image/png;base64,` + wholePNG + `"}]},` +
		`{"role":"assistant","content":"seen"},{"role":"system","content":"two"},{"role":"user","content":"more"}]`,
	wire.Anthropic: `"stream":true,"temperature":0.5,"thinking":{"type":"adaptive"},"output_config":{"effort":"high"},"max_tokens":32000,"system":"one",` +
		`"tools":[{"type":"web_search_20250305","name":"web_search"},{"name":"f","input_schema":` + oddSchema + `}],"messages":[` +
		`{"role":"user","content":[{"type":"text","text":"look"},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + wholePNG + `"}}]},` +
		`{"role":"system","content":"two"},{"role":"assistant","content":"seen"},{"role":"user","content":"more"}]`,
}

const oddSchema = `{"type":"object","properties":{"a":{"type":"string","pattern":"\\p{L}"},"b":{"$ref":"#/$defs/b"}},"$defs":{"b":{"type":"string"}}}`

// features pairs each with the case that has wordings for it.
var features = []struct{ pattern, wordedIn string }{
	{`"(reasoning_)?effort"|thinkingConfig`, "no effort at all"},
	{`"temperature"`, "temperature"},
	{`"prompt_cache_key"`, "an optional member"},
	{`prompt-caching-scope`, "a beta by name"},
	{`(_tokens|Tokens)":32000`, "a limit above the model's"},
	{`"system","content":"two"`, "later system messages"},
	{`"pattern":`, "a pattern with a Unicode class"},
	{`"\$ref"`, "a reference"},
	{`iVBORw0`, "images"},
	{`web_search`, "hosted search"},
}

var vagueWords = []string{"Bad request", "Request contains an invalid argument.", "Param Incorrect", "Provider returned error", "API 调用参数有误"}

func TestAnySetOfRefusalsInAnyWordsIsAnsweredAndThenKnown(t *testing.T) {
	seeds := uint64(240)
	if testing.Short() {
		seeds = 40
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 13))
			var dislikes []dislike
			for _, i := range random.Perm(len(features))[:1+random.IntN(len(features))] {
				wordings := refusalCases[features[i].wordedIn].wordings
				if random.IntN(3) == 0 {
					wordings = vagueWords
				}
				dislikes = append(dislikes, dislike{features[i].pattern, 400, wordings[random.IntN(len(wordings))]})
			}
			t.Log(dislikes)
			p := newPicky(t, dislikes...)
			agent := wire.APIs[seed%3]
			betas := "Anthropic-Beta: "
			if agent == wire.Anthropic {
				betas += "effort-2025-11-24,prompt-caching-scope-2026-01-05"
			}
			model := string(agent) + "/m"
			if random.IntN(2) == 0 {
				model = string(wire.APIs[random.IntN(4)]) + "/m"
			}
			first := p.send(agent, model, fullRequests[agent], 200, 0, betas)
			if len(p.got) > 1+lessons.MaxRetries {
				t.Errorf("%d tries", len(p.got))
			}
			p.holds(first, `"name":"f"`, "one", "look", "seen", "two", "more")
			if next := p.send(agent, model, fullRequests[agent], 200, 1, betas); next != first {
				t.Errorf("the next request went as\n%s\nand the first as\n%s", next, first)
			}

			longer := strings.TrimSuffix(fullRequests[agent], "]") + `,{"role":"assistant","content":"so"},{"role":"user","content":"on"}]`
			p.send(agent, model, longer, 200, 1, betas)
			if prefix := p.why().Prefix; prefix != "kept" {
				t.Errorf("the next turn's prefix: %s", prefix)
			}
		})
	}
}
