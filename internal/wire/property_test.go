package wire_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"magpie/internal/fakevendor"
	"magpie/internal/wire"
	"magpie/internal/wire/fit"
	"magpie/internal/wire/jsonx"
	"magpie/internal/wire/sse"
)

// post sends a body to the stand-in vendor.
func post(v *fakevendor.Vendor, api wire.API, model string, stream bool, body []byte) *httptest.ResponseRecorder {
	path, query := dialects[api].Endpoint(&wire.Request{Model: model, Stream: stream})
	r := httptest.NewRequest(http.MethodPost, "/v1"+path+"?"+query, bytes.NewReader(body))
	r.Header = http.Header{"Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"}}
	w := httptest.NewRecorder()
	v.ServeHTTP(w, r)
	return w
}

func TestAStreamSplitAtAnyByteFoldsToTheSameReply(t *testing.T) {
	vendor := fakevendor.New(fakevendor.Config{Keyless: true, Forget: true})
	defer vendor.Close()
	for _, api := range wire.APIs {
		for _, sloppy := range []fakevendor.Sloppy{0, fakevendor.CRLF} {
			vendor.Enqueue(fakevendor.Reply{
				Reasoning: "Hm, é.", Text: "A \"b\" 😀\n", Chunk: 3, Sloppy: sloppy,
				Calls: []fakevendor.Call{{ID: "a", Name: "f", Args: `{"x":"é"}`}, {ID: "b", Name: "g", Args: `{}`}},
			})
			request, _, _ := translate(wire.Chat, []byte(`{"stream":true,"reasoning_effort":"low","messages":[{"role":"user","content":"hi"}]}`), fit.Target{API: api})
			stream := post(vendor, api, "m", true, request).Body.Bytes()
			fold := func(pieces ...[]byte) string {
				relay := newRelay(t, wire.Anthropic, "", fit.Target{API: api}, false)
				var parser sse.Parser
				for _, piece := range pieces {
					piece = bytes.Clone(piece)
					parser.Feed(piece)
					if err := relay.Events(&parser); err != nil {
						t.Fatal(err)
					}
					if !relay.Done() {
						clear(piece)
					}
				}
				if err := relay.LastEvents(&parser); err != nil {
					t.Fatal(err)
				}
				return steady(relay.Out.B)
			}
			want := fold(stream)
			if !strings.Contains(want, `"input":{"x":"é"}`) || !strings.Contains(want, `😀`) {
				t.Fatalf("%s folded to %s", api, want)
			}
			stride := 1
			if testing.Short() {
				stride = 11
			}
			for at := 0; at < len(stream); at += stride {
				if got := fold(stream[:at], stream[at:]); got != want {
					t.Fatalf("%s split at %d:\n got %s\nwant %s", api, at, got, want)
				}
			}
		}
	}
}

// A historian makes up untidy conversations.
type historian struct{ *rand.Rand }

func pick[T any](h historian, from ...T) T { return from[h.IntN(len(from))] }

var toolNames = []string{"read", "a.b/c", strings.Repeat("long", 40), "9lives"}

func (h historian) text() wire.Part {
	return wire.TextPart(pick(h, "", " \n", "one", "two \"é\"", "three"))
}

func (h historian) content() []wire.Part {
	parts := []wire.Part{h.text()}
	if h.IntN(4) == 0 {
		parts = append(parts, wire.Part{Kind: wire.PartMedia, Media: wire.MediaAt(wire.Text("data:image/png;base64,iVBORw0KGgo="))})
	}
	return parts
}

// step is the model's message and what follows it. Some calls go unanswered,
// some results answer nothing, and ids repeat.
func (h historian) step() []wire.Message {
	said := []wire.Part{wire.TextPart("said"), h.text()}
	if h.IntN(2) == 0 {
		said = slices.Insert(said, 0, wire.Part{Kind: wire.PartReasoning, Text: wire.Text("hm")})
	}
	var results []wire.Part
	for range h.IntN(4) {
		id, name := wire.Text(pick(h, "a", "b", "functions.read:0", strings.Repeat("i", 70), fmt.Sprint("id", h.Int()))), wire.Text(pick(h, toolNames...))
		if h.IntN(6) > 0 {
			said = append(said, wire.Part{Kind: wire.PartCall, ID: id, Name: name, Text: wire.Text(pick(h, "", `{\"n\":12345678901234567890}`))})
		}
		if h.IntN(6) > 0 {
			results = append(results, wire.Part{Kind: wire.PartResult, ID: id, Name: name, Content: h.content()})
		}
	}
	h.Shuffle(len(results), func(i, j int) { results[i], results[j] = results[j], results[i] })
	after := []wire.Message{{Parts: results}, {Parts: append(h.content(), wire.TextPart("asked"))}, {Role: wire.System, Parts: []wire.Part{h.text()}}}
	h.Shuffle(len(after), func(i, j int) { after[i], after[j] = after[j], after[i] })
	return append([]wire.Message{{Role: wire.Assistant, Parts: said}}, after...)
}

func agentBody(api wire.API, messages []wire.Message) []byte {
	r := &wire.Request{Model: "x", MaxTokens: 4000, System: []wire.Part{wire.TextPart("Be brief.")}, Messages: messages}
	for _, name := range toolNames {
		r.Tools = append(r.Tools, wire.Tool{Name: wire.Text(name), Schema: new(jsonx.Writer).Lit(`{"anyOf":[{"type":"object"}]}`).Parsed()})
	}
	var w jsonx.Writer
	dialects[api].EncodeRequest(&w, r)
	return w.B
}

var strictTargets = []fit.Target{
	{API: wire.Anthropic}, {API: wire.Anthropic, Model: "claude-sonnet-4-5", Effort: "high"}, {API: wire.Anthropic, Model: "claude-opus-4-7"},
	{API: wire.Anthropic, Preset: "deepseek"}, {API: wire.Chat}, {API: wire.Chat, Model: "o3"}, {API: wire.Chat, Preset: "deepseek", Effort: "minimal"},
	{API: wire.Chat, Preset: "mistral"}, {API: wire.Responses}, {API: wire.Responses, Model: "gpt-5", Preset: "chatgpt"},
	{API: wire.Gemini, Model: "gemini-2.5-pro", Effort: "none"}, {API: wire.Gemini, Model: "gemini-3-pro", Effort: "medium"},
}

// cached is a body as a prompt cache sees it: the other members, then the history.
func cached(body []byte) string {
	v, _ := jsonx.Parse(bytes.ReplaceAll(body, []byte(`,"cache_control":{"type":"ephemeral"}`), nil))
	history := slices.Concat(v.Get("messages").Raw(), v.Get("input").Raw(), v.Get("contents").Raw())
	return string(new(jsonx.Writer).Rest(v, "messages", "input", "contents", "thinking").B) + string(history[:len(history)-1])
}

func TestAGrowingHistoryIsAcceptedAndKeepsItsPrefix(t *testing.T) {
	for _, target := range strictTargets {
		vendor := fakevendor.New(fakevendor.Config{Keyless: true, Forget: true, Profile: fakevendor.Profile(target.Preset)})
		defer vendor.Close()
		for _, agent := range wire.APIs {
			for seed := range uint64(12) {
				h := historian{rand.New(rand.NewPCG(seed, 1))}
				messages, before := []wire.Message{{Parts: []wire.Part{wire.TextPart("Go.")}}}, ""
				for turn := range 5 {
					sent := agentBody(agent, messages)
					body, _, err := translate(agent, sent, target)
					where := fmt.Sprintf("%s to %s %s %s, seed %d, turn %d", agent, target.API, target.Preset, target.Model, seed, turn)
					if err != nil {
						t.Fatalf("%s: %v", where, err)
					}
					if reply := post(vendor, target.API, target.Model+"-", false, body); reply.Code != http.StatusOK {
						t.Fatalf("%s: %s\nfrom %s\n  to %s", where, reply.Body, sent, body)
					}
					if !strings.HasPrefix(cached(body), before) {
						t.Fatalf("%s: the prefix changed\nfrom %s\n  to %s", where, before, cached(body))
					}
					messages, before = append(messages, h.step()...), cached(body)
				}
			}
		}
	}
}

// seed adds every input section of the translation cases to a fuzzer's corpus.
func seed(f *testing.F, dir, kind string, shape func([]byte) []byte) {
	files, _ := filepath.Glob(filepath.Join("testdata", dir, "*.txtar"))
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			f.Fatal(err)
		}
		for _, section := range archive.Files {
			if api, ok := strings.CutPrefix(section.Name, kind+" "); ok {
				f.Add(uint8(slices.Index(wire.APIs, wire.API(api))), shape(section.Data))
			}
		}
	}
}

func FuzzRequest(f *testing.F) {
	seed(f, "requests", "request", oneLine)
	f.Fuzz(func(t *testing.T, from uint8, body []byte) {
		for _, target := range strictTargets {
			if out, _, err := translate(wire.APIs[from%4], body, target); err == nil {
				if _, err := jsonx.Parse(out); err != nil {
					t.Fatalf("to %s: %v in %s", target.API, err, out)
				}
			}
		}
	})
}

// FuzzReply checks that whatever a vendor sends, an agent gets a stream that
// magpie itself reads as the same success or failure.
func FuzzReply(f *testing.F) {
	seed(f, "replies", "events", asStream)
	seed(f, "replies", "body", oneLine)
	f.Fuzz(func(t *testing.T, from uint8, input []byte) {
		for _, agent := range wire.APIs {
			for _, stream := range []bool{true, false} {
				relay := newRelay(t, agent, "", fit.Target{API: wire.APIs[from%4]}, stream)
				take, check := relay.Stream, newRelay(t, agent, "", fit.Target{API: agent}, false)
				if bytes.HasPrefix(input, []byte("{")) {
					take = relay.Whole
				}
				err, again := take(input), check.Whole
				if stream {
					again = check.Stream
					if err != nil {
						relay.Fail(err)
					}
				}
				if second := again(relay.Out.B); (err == nil) != (second == nil) {
					t.Fatalf("to %s: %v, and then %v, of\n%s", agent, err, second, relay.Out.B)
				}
			}
		}
	})
}
