package plugins_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"magpie/internal/gateway/intercept"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

// A shape is how one API streams a text, and where the text is in an event.
type shape struct {
	delta, last, whole string // %s is a JSON string
	text               func(event jsonx.Value) string
}

var shapes = map[wire.API]shape{
	wire.Anthropic: {
		`{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":%s}}`, `{"type":"content_block_stop","index":1%.0s}`,
		`{"content":[{"type":"text","text":%s}]}`,
		func(e jsonx.Value) string { return e.Get("delta").Get("text").String() },
	},
	wire.Chat: {
		`{"choices":[{"index":0,"delta":{"content":%s}}]}`, `{"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]%.0s}`,
		`{"choices":[{"message":{"content":%s}}]}`,
		func(e jsonx.Value) string { return e.Get("choices").First().Get("delta").Get("content").String() },
	},
	wire.Responses: {
		`{"type":"response.output_text.delta","output_index":0,"content_index":0,"delta":%s}`,
		`{"type":"response.output_text.done","output_index":0,"content_index":0,"text":%s}`,
		`{"output":[{"content":[{"type":"output_text","text":%s}]}]}`,
		func(e jsonx.Value) string { return e.Get("delta").String() },
	},
	wire.Gemini: {
		`{"candidates":[{"content":{"parts":[{"text":%s}]}}]}`, `{"candidates":[{"finishReason":"STOP"}]%.0s}`,
		`{"candidates":[{"content":{"parts":[{"text":%s}]}}]}`,
		func(e jsonx.Value) string {
			return e.Get("candidates").First().Get("content").Get("parts").First().Get("text").String()
		},
	},
}

func fill(format, text string) string {
	quoted, _ := json.Marshal(text)
	return fmt.Sprintf(format, quoted)
}

// streamed returns the text that reaches the agent for each event.
func streamed(m intercept.Middleware, api wire.API, events []string) (texts []string) {
	x := begin(m, api)
	defer x.End()
	for _, event := range events {
		x.OnEvent(nil, []byte(event), func(_, data []byte) {
			parsed, _ := jsonx.Parse(data)
			texts = append(texts, shapes[api].text(parsed))
		})
	}
	return texts
}

// checkTexts wants the same result from a whole reply and from a stream cut anywhere.
func checkTexts(t *testing.T, name, options string, cases [][2]string) {
	m := load(t, name, options)
	check := func(t rapid.TB, api wire.API, c [2]string, size func() int) {
		var events []string
		for rest := []rune(c[0]); len(rest) > 0; {
			n := min(size(), len(rest))
			events, rest = append(events, fill(shapes[api].delta, string(rest[:n]))), rest[n:]
		}
		if got := streamed(m, api, append(events, fill(shapes[api].last, c[0]))); strings.Join(got, "") != c[1] {
			t.Errorf("%s streamed %q as %q, want %q", api, c[0], got, c[1])
		}
	}
	for api, shape := range shapes {
		for _, c := range cases {
			x, reply := begin(m, api), fill(shape.whole, c[0])
			if got := or(x.OnResponse(200, []byte(reply)), reply); !sameJSON(got, fill(shape.whole, c[1])) {
				t.Errorf("%s made %s of %q, want %q", api, got, c[0], c[1])
			}
			x.End()
			check(t, api, c, func() int { return 1 })
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		check(t, rapid.SampledFrom(wire.APIs).Draw(t, "api"), rapid.SampledFrom(cases).Draw(t, "case"),
			func() int { return rapid.IntRange(1, 12).Draw(t, "size") })
	})
}

func TestWordGuardOnReplies(t *testing.T) {
	checkTexts(t, "word-guard", `{"words":["bad","badge","ge😀x","Été","İz"],"replies":true}`, [][2]string{
		{"a BAD badge, babad", "a *** ***, ba***"},
		{"ends in ba", "ends in ba"},
		{"İZ iz", "*** ***"},
		{"ends in bad", "ends in ***"},
		{"Ge😀x éTÉ badg", "*** *** ***g"},
	})
	filler := strings.Repeat("word 😀 ", 30)
	checkTexts(t, "word-guard", `{"words":["bad"],"patterns":["\\b\\d{3}\\b","^Hi","k-\\w+"],"replies":true}`, [][2]string{
		{"Hi 123 Hi " + filler + "1234 Hi bad" + filler + "456", "*** *** Hi " + filler + "1234 Hi ***" + filler + "***"},
		{"k-" + strings.Repeat("a", 200) + " end", "*** end"},
	})
}

func TestWordGuardHoldsOnlyWhatMayStartAWord(t *testing.T) {
	delta := shapes[wire.Chat].delta
	got := streamed(load(t, "word-guard", `{"words":["bad"],"replies":true}`), wire.Chat, []string{fill(delta, "hello"), fill(delta, " ba"), fill(delta, "t")})
	if strings.Join(got, "|") != "hello| |bat" {
		t.Errorf("got %q", got)
	}
}

func TestThinkTagsStrip(t *testing.T) {
	checkTexts(t, "think-tags", ``, [][2]string{
		{"<think>a < b</think>\n\n Answer </think> ", "Answer </think> "},
		{"\n<thinking></think></thinking>A", "A"},
		{"<thought>only</thought>\n", ""},
		{"<think>`</think>` and ``a`</think>``</think>A", "A"},
		{"<think>\n```xml\n</think>\n```\n~~~\n</think>\n~~~\n</think>A", "A"},
		{"<think>a stray ` here</think>A\nB `c`", "A\nB `c`"},
		{"<think>a stray `</think>A", "A"},
		{"<think>```never closed</think> A", "A"},
		{"<think>cut short", "<think>cut short"},
		{"Use <think>x</think>", "Use <think>x</think>"},
		{" <thin", " <thin"},
		{"<things>", "<things>"},
	})
}

func TestThinkTagsToContent(t *testing.T) {
	m := load(t, "think-tags", `{"mode":"to_content"}`)
	for _, ending := range []string{`{"content":"A"}`, `{},"finish_reason":"length"`} {
		got := streamed(m, wire.Chat, []string{
			`{"choices":[{"delta":{"reasoning_content":"a","content":null}}]}`, `{"choices":[{"delta":{"reasoning":"b"}}]}`,
			`{"choices":[{"delta":` + ending + `}]}`, `{"choices":[]}`,
		})
		if strings.TrimSuffix(strings.Join(got, ""), "A") != "<think>\nab\n</think>\n\n" {
			t.Errorf("got %q", got)
		}
	}
	got := begin(m, wire.Chat).OnResponse(200, []byte(`{"choices":[{"message":{"reasoning_content":"r","content":"A"}}]}`))
	if string(got) != `{"choices":[{"message":{"content":"<think>\nr\n</think>\n\nA"}}]}` {
		t.Errorf("got %s", got)
	}
}

func BenchmarkEvent(b *testing.B) {
	event := []byte(fill(shapes[wire.Chat].delta, " the quick brown fox"))
	for _, c := range [][3]string{
		{"model-map", "model-map", `{"asked":"other"}`},
		{"think-tags", "think-tags", ``},
		{"word-guard", "word-guard", `{"replies":true,"words":["kestrel","falcon"]}`},
		{"word-guard-2000-words", "word-guard", `{"replies":true,"words":` + manyWords(2000) + `}`},
	} {
		b.Run(c[0], func(b *testing.B) {
			x := begin(load(b, c[1], c[2]), wire.Chat)
			_, _ = x.OnRequest(indexed(`{"model":"asked"}`))
			for b.Loop() {
				x.OnEvent(nil, event, func(_, _ []byte) {})
			}
		})
	}
}

func TestWordGuardLeavesStreamsAloneUnlessAsked(t *testing.T) {
	if begin(load(t, "word-guard", `{"words":["bad"]}`), wire.Anthropic).WantsEvents() {
		t.Error("it wants events")
	}
}

func TestAnAddedResponsesEventKeepsTheSequenceWhole(t *testing.T) {
	x := begin(load(t, "word-guard", `{"words":["bad"],"replies":true}`), wire.Responses)
	var got []int64
	for i, event := range []string{fill(shapes[wire.Responses].delta, "ba"), fill(shapes[wire.Responses].last, "ba"), `{"delta":"{}"}`} {
		x.OnEvent(nil, fmt.Appendf(nil, `{"sequence_number":%d,%s`, i, event[1:]), func(_, data []byte) {
			parsed, _ := jsonx.Parse(data)
			got = append(got, parsed.Get("sequence_number").Int())
		})
	}
	if fmt.Sprint(got) != "[0 1 2 3]" {
		t.Errorf("got %v", got)
	}
}
