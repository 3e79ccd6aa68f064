package confedit

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"
)

// The generators write files as people do, in styles that our own encoders never use.

var (
	names = rapid.SampledFrom([]string{"a", "b", "model", "env", "x-y", "k_1", "é", "p/m", "a.b", "with space"})
	texts = rapid.SampledFrom([]string{"", "v", "two words", "a#b", "a # b", "it's", `say "hi"`, `C:\dir`, "日本語 🐦", "// no", "true", "12", "l1\nl2", "http://127.0.0.1:1/v1", "k: v", "$HOME", "[x]", "a,b"})
)

func pick(t *rapid.T, of ...string) string { return rapid.SampledFrom(of).Draw(t, "style") }

func distinct(t *rapid.T) []string {
	return rapid.SliceOfNDistinct(names, 0, 4, rapid.ID).Draw(t, "names")
}

func anyValue(t *rapid.T, depth int) any {
	switch kind := rapid.IntRange(0, 6).Draw(t, "kind"); {
	case kind == 0:
		return rapid.IntRange(-5, 1<<40).Draw(t, "number")
	case kind == 1:
		return rapid.Bool().Draw(t, "flag")
	case kind == 2 && depth > 0:
		list := []any{}
		for range rapid.IntRange(0, 2).Draw(t, "length") {
			list = append(list, anyValue(t, depth-1))
		}
		return list
	case kind == 3 && depth > 0:
		object := map[string]any{}
		for _, name := range distinct(t) {
			object[name] = anyValue(t, depth-1)
		}
		return object
	}
	return texts.Draw(t, "text")
}

func anyPath(t *rapid.T, format Format) Path {
	if format == Env || format == Markdown {
		return Path{pick(t, "A", "B", "KEY", "other")}
	}
	return rapid.SliceOfN(names, 1, 3).Draw(t, "path")
}

func anyFile(t *rapid.T, format Format) []byte {
	var text string
	switch format {
	case JSON, JSON5:
		text = pick(t, "", "// head\n", "\n") + jsonObject(t, format, "", pick(t, "  ", "\t", "    "), 2) + "\n"
	case TOML:
		text = tomlFile(t)
	case YAML:
		text = pick(t, "", "---\n", "# head\n\n") + yamlMapping(t, "", pick(t, "  ", "    "), 2) + pick(t, "", "# foot\n")
	case Env:
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"A", "B", "KEY"}), 0, 3, rapid.ID).Draw(t, "names") {
			text += pick(t, "", "# about\n", "\n") + pick(t, "", "export ") + name + pick(t, "=", " = ") +
				pick(t, "", "v", "'a b'", `"x\ny"`, "\"two\nlines\"", "é") + pick(t, "", " # why") + "\n"
		}
	case Markdown:
		text = pick(t, "# Mine\n", "# Mine\n\nText é.\n\n", "<!-- a comment -->\n")
	}
	text = pick(t, text, text, text, text, text, text, "", "\n", map[bool]string{true: "// only\n", false: "# only\n"}[format == JSON || format == JSON5])
	if rapid.Bool().Draw(t, "unended") {
		text = strings.TrimSuffix(text, "\n")
	}
	return []byte(pick(t, "", "", bom) + strings.ReplaceAll(text, "\n", pick(t, "\n", "\r\n")))
}

// json5Name spells a name in any way that JSON5 allows for it.
func json5Name(t *rapid.T, name string) string {
	if strings.ContainsAny(name, "-/. ") {
		return pick(t, `"`+name+`"`, "'"+name+"'")
	}
	return pick(t, name, name, name+" ", "'"+name+"'")
}

func jsonObject(t *rapid.T, format Format, indent, step string, depth int) string {
	keys, oneLine := distinct(t), rapid.IntRange(0, 3).Draw(t, "one line") == 0
	if len(keys) == 0 {
		return "{}"
	}
	text, colon := "{", pick(t, ": ", ":")
	for i, name := range keys {
		value := string(Value(anyValue(t, 1)))
		if depth > 0 && rapid.Bool().Draw(t, "nested") {
			value = pick(t, jsonObject(t, format, indent+step, step, depth-1), "null", "1.50", `"\u00e9"`)
		}
		spelled := string(Value(name))
		if format == JSON5 {
			spelled = json5Name(t, name)
			value = pick(t, value, value, `'it\'s "a: }" // \\'`, "['x', {b: '['}]")
		}
		if !oneLine {
			text += pick(t, "", "", "\n"+indent+step+"// about", "\n") + "\n" + indent + step
		}
		text += spelled + colon + value
		if i < len(keys)-1 || rapid.Bool().Draw(t, "trailing comma") {
			text += ","
		}
		if !oneLine {
			text += pick(t, "", "", " // why", " /* why */")
		}
	}
	if !oneLine {
		text += pick(t, "", "\n"+indent+step+"// \"old\": 1") + "\n" + indent
	}
	return text + "}"
}

func tomlFile(t *rapid.T) string {
	pairs := func(keys []string) (text string) {
		indent := pick(t, "", "\t")
		for _, name := range keys {
			text += pick(t, "", "", "# about\n") + indent + tomlName(name) + pick(t, "", "", ".b", " . a") + pick(t, " = ", "=", "   = ") +
				pick(t, tomlInline.value(Value(anyValue(t, 2))), `'C:\x'`, "\"\"\"\n[not.a.table]\n\"\"\"", "[\n  1, # one\n  2,\n]", "1979-05-27", "0x10", "{a=1,b={a='x'}}") +
				pick(t, "", "", " # why") + "\n"
		}
		return text
	}
	keys := distinct(t)
	split := rapid.IntRange(0, len(keys)).Draw(t, "split")
	tables := []string{pairs(keys[:split])}
	for _, name := range keys[split:] {
		header := fmt.Sprintf(pick(t, "[%s]", "[%s]", "[ %s ] # table", "[%s.a]", "[[%s]]"), tomlName(name))
		tables = append(tables, pick(t, "\n", "", "\n# about\n")+header+"\n"+pairs(distinct(t)))
	}
	return strings.Join(tables, "")
}

func yamlMapping(t *rapid.T, indent, step string, depth int) (text string) {
	for _, name := range distinct(t) {
		in := indent + step
		value := pick(t, " "+yamlInline.value(Value(anyValue(t, 2))), " plain words", "   'it''s'", "", " ~", " 2001-01-01", " !!str 1", " {a: 1, b: {a: x}}",
			"\n"+indent+"- one\n"+indent+"- a: 1", "\n"+in+"- [1,\n"+in+"  2]", " folded\n"+in+"plain") + pick(t, "", "", " # why") + "\n"
		switch kind := rapid.IntRange(0, 5).Draw(t, "shape"); {
		case kind == 0:
			value = pick(t, " |", " >-") + "\n" + in + "text\n" + in + "# not a comment\n"
		case kind < 3 && depth > 0:
			value = "\n" + yamlMapping(t, in, step, depth-1)
		}
		text += pick(t, "", "", indent+"# about\n", "\n") + indent + pick(t, name, `"`+name+`"`) + ":" + value
	}
	return text
}
