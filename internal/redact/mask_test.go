package redact

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"magpie/internal/store"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

// eachString visits every string of a body; one named arguments holds JSON.
func eachString(t testing.TB, body []byte) func(func(wire.Prose)) {
	root, err := jsonx.Parse(body)
	if err != nil {
		t.Fatal(err)
	}
	return func(visit func(wire.Prose)) {
		var walk func(jsonx.Text, jsonx.Value)
		walk = func(name jsonx.Text, v jsonx.Value) {
			if v.Kind() == jsonx.String {
				visit(wire.Prose{Text: v.Text(), Offset: v.Offset() + 1, Member: name, JSON: string(name) == "arguments"})
			}
			for item := range v.Items() {
				walk(nil, item)
			}
			for name, member := range v.Members() {
				walk(name, member)
			}
		}
		walk(nil, root)
	}
}

// spell writes text as a JSON string, escaping characters at random.
func spell(t *rapid.T, text string) string {
	var out []byte
	every := rapid.IntRange(1, 9).Draw(t, "every")
	for i, r := range text {
		if i%every != 1 {
			out = jsonx.AppendEscaped(out, []byte(string(r)))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04X`, unit)
		}
	}
	return `"` + string(out) + `"`
}

// restore passes text through a filter in pieces, and decodes what comes out.
func restore(t *rapid.T, restorer *Restorer, text string, inJSON bool) string {
	filter := restorer.Filter(inJSON)
	var out wire.Text
	for rest := []rune(text); len(rest) > 0; {
		n := rapid.IntRange(1, min(30, len(rest))).Draw(t, "piece")
		out, rest = filter.Append(out, jsonx.Escape(string(rest[:n]))), rest[n:]
	}
	return filter.Flush(out).String()
}

func TestMaskingAndRestoringGiveBackTheText(t *testing.T) {
	secrets := []string{madeUp, pemHead + "\n" + pemLine + "\n" + pemFoot, `q"uo\te😀é`, "ada@example.org"}
	r := redactor(t, Config{Secrets: true, Personal: true, Words: secrets[2:3]})
	pieces := rapid.SampledFrom(append([]string{"{", "{{", "{{API_KEY_", "{{TERM_00000000}}", "}}", "é😀", "\n", `\`, `"`, "text"}, secrets...))
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(rt, "text"), " ") + " {" + madeUp + "}"
		body := []byte(`{"text":` + spell(rt, text) + `,"arguments":` + spell(rt, `{"a":[`+spell(rt, text)+`],`+spell(rt, madeUp)+`:1}`) + `}`)
		result := r.Mask(Prompt{EachProse: eachString(t, body)})

		var sent struct{ Text, Arguments string }
		var arguments struct{ A []string }
		if json.Unmarshal(edited(body, result), &sent) != nil || json.Unmarshal([]byte(sent.Arguments), &arguments) != nil || arguments.A[0] != sent.Text {
			rt.Fatalf("masked as %s", edited(body, result))
		}
		for _, secret := range secrets {
			if strings.Contains(sent.Text, secret) {
				rt.Fatalf("%q is still in %q", secret, sent.Text)
			}
		}
		if got := restore(rt, result.Restorer, sent.Text, false); got != text {
			rt.Fatalf("restored %q", got)
		}
		call, _ := json.Marshal(arguments)
		if got := restore(rt, result.Restorer, string(call), true); json.Unmarshal([]byte(got), &arguments) != nil || arguments.A[0] != text {
			rt.Fatalf("restored the arguments as %s", got)
		}
	})
}

func TestFinderAgreesWithAPlainSearch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		letters, least := rapid.SampledFrom([]rune("ab")), rapid.IntRange(1, 13).Draw(t, "least")
		literals := rapid.SliceOfN(rapid.StringOfN(letters, least, least+3, -1), 1, 5).Draw(t, "literals")
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(append([]string{"a", "b", "c"}, literals...))).Draw(t, "text"), "")
		f := newFinder(literals)
		wantStart := -1
		wantEnd := -1
		for from := len(text); from >= 0; from-- {
			for _, literal := range literals {
				if strings.HasPrefix(text[from:], literal) && (from != wantStart || from+len(literal) > wantEnd) {
					wantStart, wantEnd = from, from+len(literal)
				}
			}
			if start, end := f.next([]byte(text), from); start != wantStart || end != wantEnd {
				t.Fatalf("from %d found %d to %d, want %d to %d", from, start, end, wantStart, wantEnd)
			}
		}
	})
}

func TestARememberedTextIsMaskedAlike(t *testing.T) {
	r, padding := redactor(t, everything), strings.Repeat(" so", leastMemoText)
	mask := func(texts ...string) string {
		body, _ := json.Marshal(texts)
		return string(edited(body, r.Mask(Prompt{EachProse: eachString(t, body)})))
	}
	clean, secret := "try hunter2"+padding, "password=hunter2"+padding
	if got := mask(clean); got != "" {
		t.Errorf("got %s", got)
	}
	first := mask(clean, secret)
	if first == "" || strings.Contains(first, "hunter2") || mask(clean, secret) != first {
		t.Errorf("got %.40s, then %.40s", first, mask(clean, secret))
	}
	if got := mask(clean); got != "" {
		t.Errorf("a value outlived its request: %.40s", got)
	}
}

func TestWhatIsRememberedDoesNotHideWhatIsNew(t *testing.T) {
	r := redactor(t, Config{Secrets: true})
	old := `line one\nsays hunter22 and ` + strings.Repeat("so on ", 30)
	for _, c := range []struct {
		body   string
		masked int
	}{
		{`["` + old + `"]`, 0},
		{`["` + old + `","password=other123"]`, 1},
		{`["` + old + `","password=hunter22"]`, 2},
		{`["` + old + `"]`, 0},
		{`{"note":"` + strings.Repeat("x7Q", 30) + `"}`, 0},
		{`{"password":"` + strings.Repeat("x7Q", 30) + `"}`, 1},
	} {
		body := []byte(c.body)
		if got := edited(body, r.Mask(Prompt{EachProse: eachString(t, body)})); len(placeholders.FindAll(got, -1)) != c.masked {
			t.Errorf("%s became %s", body, got)
		}
	}
}

func TestASpanVisitedTwiceIsMaskedOnce(t *testing.T) {
	body := []byte(`["password=hunter22 and hunter22"]`)
	prose := eachString(t, body)
	result := redactor(t, Config{Secrets: true}).Mask(Prompt{EachProse: func(visit func(wire.Prose)) { prose(visit); prose(visit) }})
	if got := placeholders.ReplaceAllString(string(edited(body, result)), "$1"); got != `["password=PASSWORD and PASSWORD"]` {
		t.Error(got)
	}
}

func TestOnlyThisRequestsValuesAreRestored(t *testing.T) {
	r := redactor(t, everything)
	theirs, _ := r.MaskText("ada@example.org")
	_, mine := r.MaskText(madeUp)
	filter := mine.Restorer.Filter(false)
	if got := filter.Append(nil, wire.Text(theirs+" {x")); string(got) != theirs+" {x" {
		t.Errorf("got %s", got)
	}
}

func TestAMembersNameMarksItsValue(t *testing.T) {
	body := []byte(`{"a":"so swordfish", "password":"swordfish", "arguments":"{\"api_key\":\"abcdefgh\"}"}`)
	got := placeholders.ReplaceAll(edited(body, redactor(t, everything).Mask(Prompt{EachProse: eachString(t, body)})), []byte("$1"))
	if want := `{"a":"so PASSWORD", "password":"PASSWORD", "arguments":"{\"api_key\":\"SECRET\"}"}`; string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestValuesWhoseHashesClashStayApart(t *testing.T) {
	restorer := newRestorer([]byte("k"), nil)
	first := restorer.keep(Term, "value")
	restorer.values[first] = original{text: "another value with that hash"}
	if second := restorer.keep(Term, "value"); second == first || restorer.keep(Term, "value") != second {
		t.Errorf("got %s, then %s", first, second)
	}
}

func TestPlaceholdersDependOnTheFoldersKey(t *testing.T) {
	mask := func(dir *store.Dir) string {
		key, err := LoadKey(dir)
		if err != nil {
			return err.Error()
		}
		r, _ := New(everything, key)
		masked, _ := r.MaskText(madeUp)
		return masked
	}
	a, _ := store.Open(t.TempDir())
	b, _ := store.Open(t.TempDir())
	if first := mask(a); !placeholders.MatchString(first) || mask(a) != first || mask(b) == first {
		t.Errorf("got %s, then %s, and elsewhere %s", first, mask(a), mask(b))
	}
	if err := os.WriteFile(a.Path(KeyFile), nil, 0o600); err != nil || !strings.Contains(mask(a), "damaged") {
		t.Errorf("an empty key gave %s, %v", mask(a), err)
	}
}

func FuzzMaskText(f *testing.F) {
	for _, seed := range []string{
		madeUp + " " + jwt, pemHead + pemLine + pemFoot, `password: \"a\\b"cdefg\"`, "a://b:c@d.org +1 (415) 555-0135",
		"TOKEN=é😀abcdef\n", "GB82 WEST 1234 5698 7654 32 11010519491231002X", "Bearer Bearer 1234567890ab pin 1é",
	} {
		f.Add(seed)
	}
	r := redactor(f, Config{Secrets: true, Personal: true, Words: []string{"é😀", "ab"}, Rules: []Rule{{Regex: `pin ..`}, {Prefix: "x."}}})
	f.Fuzz(func(t *testing.T, text string) {
		if masked, result := r.MaskText(text); result.Restorer != nil {
			filter := result.Restorer.Filter(false)
			if got := filter.Flush(filter.Append(nil, jsonx.Escape(masked))).String(); got != text && !placeholders.MatchString(text) {
				t.Errorf("%q was masked as %q and came back as %q", text, masked, got)
			}
		}
	})
}

// edited is the masked body, or nil if nothing was masked.
func edited(body []byte, result Result) []byte {
	if result.Edits == nil {
		return nil
	}
	return jsonx.AppendEdited(nil, body, result.Edits)
}
