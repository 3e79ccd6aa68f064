package plugins_test

import (
	"fmt"
	"strings"
	"testing"

	"magpie/internal/plugin/script"
	"magpie/internal/wire"
)

func TestModelMap(t *testing.T) {
	var cases []rewrite
	for _, c := range [][3]string{
		{`{"mapping":{"a":"b","b":"p/c"}}`, "a", "p/c"},
		{`{"a":"b","keep_upstream_name":true}`, "a", "b"},
		{`{"a":"b","b":"c","c":"a"}`, "a", "c"},
		{`{"/^claude-(\\w+)/":"p/$1"}`, "claude-opus-5", "p/opus-5"},
		{`{"/gpt-4/":"gpt-4o"}`, "gpt-4-mini", "gpt-4o-mini"},
		{`{"/A/i":"pattern","a":"exact-1"}`, "a", "expatternct-1"},
		{`{"a":"b"}`, "constructor", "constructor"},
	} {
		cases = append(cases, rewrite{wire.Chat, c[0], `{"model":"` + c[1] + `"}`, `{"model":"` + c[2] + `"}`})
	}
	checkRewrites(t, "model-map", cases)

	for options, want := range map[string]string{`{"a":"b"}`: `{"model":"a"}`, `{"a":"b","keep_upstream_name":true}`: ``, `{"x":"y"}`: ``} {
		x := begin(load(t, "model-map", options), wire.Chat)
		_, _ = x.OnRequest(indexed(`{"model":"a"}`))
		if got := x.OnResponse(200, []byte(`{"model":"served"}`)); string(got) != want {
			t.Errorf("with %s the reply became %s", options, got)
		}
	}
}

func TestParamOverride(t *testing.T) {
	cases := []rewrite{{wire.Chat, `{"t":1,"o":{"a":1},"operations":[{"mode":"set","path":"o.b","value":2}]}`, `{"t":0,"k":0}`, `{"t":1,"k":0,"o":{"a":1,"b":2}}`}}
	for _, c := range [][3]string{
		{`"set","path":"a.b\\.c.0","value":1`, `{}`, `{"a":{"b.c":[1]}}`},
		{`"set","path":"m.*.x","value":1,"keep_origin":true`, `{"m":[{"x":0},{},5]}`, `{"m":[{"x":0},{"x":1},5]}`},
		{`"set","path":"m.-1","value":null`, `{"m":[1,2]}`, `{"m":[1,null]}`},
		{`"set","path":"m.*.x","value":1`, `{}`, ``},
		{`"set","path":"s.x","value":1`, `{"s":"text"}`, ``},
		{`"set","path":"__proto__.x","value":1`, `{}`, ``},
		{`"delete","path":"m.*"`, `{"m":[1,2,3]}`, `{"m":[]}`},
		{`"delete","path":"m.*.x"`, `{"m":[{"x":1,"y":2}]}`, `{"m":[{"y":2}]}`},
		{`"move","from":"a","to":"b.c"`, `{"a":1}`, `{"b":{"c":1}}`},
		{`"move","from":"a","to":"a.effort"`, `{"a":"low"}`, `{"a":{"effort":"low"}}`},
		{`"move","from":"a","to":"s.x"`, `{"a":1,"s":"text"}`, ``},
		{`"move","from":"none","to":"b"`, `{}`, ``},
		{`"copy","from":"a","to":"b"`, `{"a":[1]}`, `{"a":[1],"b":[1]}`},
		{`"prepend","path":"*","value":"x"`, `{"s":"s","l":[1],"n":1}`, `{"s":"xs","l":["x",1],"n":1}`},
		{`"append","path":"l","value":[2,3]`, `{"l":[1]}`, `{"l":[1,2,3]}`},
		{`"append","path":"o","value":{"a":2,"b":2},"keep_origin":true`, `{"o":{"a":1}}`, `{"o":{"a":1,"b":2}}`},
		{`"trim_prefix","path":"*","value":"p/"`, `{"a":"p/m","b":"m"}`, `{"a":"m","b":"m"}`},
		{`"trim_suffix","path":"*","value":"-x"`, `{"a":"m-x","b":"m"}`, `{"a":"m","b":"m"}`},
		{`"ensure_prefix","path":"*","value":"p/"`, `{"a":"p/m","b":"m"}`, `{"a":"p/m","b":"p/m"}`},
		{`"ensure_suffix","path":"*","value":"-x"`, `{"a":"m-x","b":"m"}`, `{"a":"m-x","b":"m-x"}`},
		{`"trim_space","path":"a"`, `{"a":" m\n"}`, `{"a":"m"}`},
		{`"to_lower","path":"a"`, `{"a":"Mm"}`, `{"a":"mm"}`},
		{`"to_upper","path":"a"`, `{"a":"Mm"}`, `{"a":"MM"}`},
		{`"replace","path":"a","from":".","to":"$&"`, `{"a":"a.b.c"}`, `{"a":"a$&b$&c"}`},
		{`"regex_replace","path":"a","from":"(\\d)","to":"${1}0-$1"`, `{"a":"v1 v2"}`, `{"a":"v10-1 v20-2"}`},
		{`"return_error","value":"no"`, `{}`, `400 no`},
		{`"return_error","value":{"message":"no","status_code":429}`, `{}`, `429 no`},
		{`"prune_objects","value":"image"`, `{"m":[{"c":[{"type":"image"},{"type":"image"},{"type":"text"}]}]}`, `{"m":[{"c":[{"type":"text"}]}]}`},
		{`"prune_objects","path":"m","value":{"where":{"x":1},"type":"a","recursive":false}`,
			`{"m":[{"type":"a","x":1},{"type":"a","in":{"type":"a","x":1}}]}`, `{"m":[{"type":"a","in":{"type":"a","x":1}}]}`},
	} {
		cases = append(cases, rewrite{wire.Chat, `{"operations":[{"mode":` + c[0] + `}]}`, c[1], c[2]})
	}
	for conditions, holds := range map[string]bool{
		`[{"path":"model","value":"gpt-5"}]`:                                                      true,
		`[{"path":"model","mode":"prefix","value":"gpt","invert":true}]`:                          false,
		`[{"path":"model","mode":"suffix","value":"-5"}]`:                                         true,
		`[{"path":"request_path","mode":"contains","value":"v1"}]`:                                true,
		`[{"path":"n","mode":"gt","value":5},{"path":"n","mode":"lt","value":5}]`:                 false,
		`[{"path":"n","mode":"gte","value":5},{"path":"n","mode":"lte","value":5}],"logic":"and"`: true,
		`[{"path":"agent","value":"codex"},{"path":"stream","value":true}]`:                       true,
		`[{"path":"agent","value":"codex"},{"path":"stream","value":true}],"logic":"AND"`:         false,
		`[{"path":"none","value":1,"invert":true}]`:                                               false,
		`[{"path":"none","value":1,"pass_missing_key":true}]`:                                     true,
	} {
		cases = append(cases, rewrite{wire.Chat, `{"operations":[{"mode":"return_error","value":"held","conditions":` + conditions + `}]}`,
			`{"model":"gpt-5","n":5}`, map[bool]string{true: "400 held"}[holds]})
	}
	checkRewrites(t, "param-override", cases)
}

func TestSystemPrompt(t *testing.T) {
	const plain, after, before = `{"system_prompt":"P"}`, `{"system_prompt":"P","override":true}`, `{"system_prompt":"P","override":true,"position":"prepend"}`
	checkRewrites(t, "system-prompt", []rewrite{
		{wire.Anthropic, plain, `{}`, `{"system":"P"}`},
		{wire.Anthropic, plain, `{"system":"S"}`, ``},
		{wire.Anthropic, after, `{"system":"S"}`, `{"system":"S\nP"}`},
		{wire.Anthropic, before, `{"system":[{"text":"x-anthropic-billing-header: a"},{"text":"S"}]}`,
			`{"system":[{"text":"x-anthropic-billing-header: a"},{"type":"text","text":"P"},{"text":"S"}]}`},
		{wire.Chat, plain, `{"messages":[{"role":"user"}]}`, `{"messages":[{"role":"system","content":"P"},{"role":"user"}]}`},
		{wire.Chat, before, `{"messages":[{"role":"system","content":"A"},{"role":"developer","content":"B"},{"role":"user"},{"role":"system","content":"C"}]}`,
			`{"messages":[{"role":"system","content":"P\nA"},{"role":"developer","content":"B"},{"role":"user"},{"role":"system","content":"C"}]}`},
		{wire.Responses, plain, `{"input":"hi"}`, `{"input":"hi","instructions":"P"}`},
		{wire.Responses, after, `{"instructions":"","input":[{"role":"developer","content":[{"text":"S"}]}]}`,
			`{"instructions":"","input":[{"role":"developer","content":[{"text":"S"},{"type":"input_text","text":"P"}]}]}`},
		{wire.Responses, before, `{"input":[{"role":"developer","content":"S"}]}`, `{"input":[{"role":"developer","content":"S"}],"instructions":"P"}`},
		{wire.Responses, after, `{"input":[{"role":"developer","content":null}]}`, `{"input":[{"role":"developer","content":null}],"instructions":"P"}`},
		{wire.Gemini, plain, `{}`, `{"systemInstruction":{"parts":[{"text":"P"}]}}`},
		{wire.Gemini, after, `{"system_instruction":{"parts":{"text":"S"}}}`, `{"system_instruction":{"parts":[{"text":"S"},{"text":"P"}]}}`},
		{wire.Anthropic, `{"system_prompt":"P","agents":["claude"]}`, `{}`, ``},
		{wire.Anthropic, `{"system_prompt":"P","override":true,"agents":["codex"],"models":["big"]}`, `{}`, `{"system":"P"}`},
		{wire.Anthropic, `{"system_prompt":"P","models":["ACME/b"]}`, `{"model":"group/g"}`, `{"model":"group/g","system":"P"}`},
		{wire.Anthropic, `{"system_prompt":"P","models":["other/"]}`, `{"model":"other/m"}`, ``},
	})
}

func TestWordGuardOnRequests(t *testing.T) {
	const reject, mask = `{"words":["Bad (x)","bad"]}`, `{"words":["bad","badge"],"patterns":["\\b\\d{3}\\b"],"action":"mask","check":"all"}`
	checkRewrites(t, "word-guard", []rewrite{
		{wire.Chat, reject, `{"messages":[{"role":"user","content":"so BAD (X)"}]}`, `400 The request contains a blocked word: BAD (X)`},
		{wire.Chat, reject, `{"messages":[{"role":"system","content":"bad"},{"role":"user","content":"bad"},{"role":"user","content":"ok"},{"role":"tool","content":"bad"}]}`, ``},
		{wire.Anthropic, `{"words":["bad"],"message":"No."}`,
			`{"messages":[{"role":"user","content":[{"type":"text","text":"bad"}]},{"role":"user","content":[{"type":"tool_result","content":"ok"}]}]}`, `400 No.`},
		{wire.Anthropic, mask, `{"messages":[{"role":"user","content":"a badge"},{"role":"assistant","content":"bad"},{"role":"user","content":"123 1234"}]}`,
			`{"messages":[{"role":"user","content":"a ***"},{"role":"assistant","content":"bad"},{"role":"user","content":"*** 1234"}]}`},
		{wire.Responses, `{"words":["坏词"],"action":"mask","mask":"$&"}`, `{"input":"一个坏词"}`, `{"input":"一个$&"}`},
		{wire.Responses, mask, `{"input":[{"role":"user","content":[{"type":"input_text","text":"bad"}]}]}`, `{"input":[{"role":"user","content":[{"type":"input_text","text":"***"}]}]}`},
		{wire.Gemini, mask, `{"contents":[{"parts":[{"text":"bad"}]},{"role":"model","parts":[{"text":"bad"}]}]}`, `{"contents":[{"parts":[{"text":"***"}]},{"role":"model","parts":[{"text":"bad"}]}]}`},
		{wire.Chat, `{"words":["bad"],"action":"mask"}`, `{"messages":[{"role":"user","content":"bad"},{"role":"user","content":"go on"}]}`,
			`{"messages":[{"role":"user","content":"***"},{"role":"user","content":"go on"}]}`},
		{wire.Responses, `{"words":["ΟΔΌΣ","😀b","sik","ab","abc"],"action":"mask"}`, `{"input":"😀\ud83d οδός 😀B sık SİK abcd ab"}`, `{"input":"😀\ud83d *** *** sık *** ***d ***"}`},
		{wire.Chat, `{"words":[""],"patterns":["x*"]}`, `{"messages":[{"role":"user","content":"fine"}]}`, ``},
	})
}

func TestWordGuardTakesALongList(t *testing.T) {
	checkRewrites(t, "word-guard", []rewrite{{
		wire.Responses, `{"action":"mask","words":` + manyWords(900) + `}`, `{"input":"a0-word, P383-WORD, z-word"}`, `{"input":"***, ***, z-word"}`,
	}})
}

func manyWords(count int) string {
	words := make([]string, count)
	for i := range words {
		words[i] = fmt.Sprintf(`"%c%x-word"`, 'a'+i%26, i)
	}
	return "[" + strings.Join(words, ",") + "]"
}

func TestWordGuardRefusesWhatItCannotCheck(t *testing.T) {
	set := new(script.Set).Next([]script.Config{config("word-guard", `{"words":["bad"],"patterns":["^(a+)+$"],"action":"mask"}`)})
	x := begin(set.Middleware(), wire.Chat)
	_, refusal := x.OnRequest(indexed(`{"messages":[{"role":"user","content":"` + strings.Repeat("a", 60) + ` bad"}]}`))
	if refusal == nil || refusal.Status != 400 || !strings.Contains(refusal.Message, "could not check") {
		t.Errorf("got %v", refusal)
	}
}
