package author

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	mostChanges  = 12
	longestValue = 100 // characters
)

// Changes says in a line for each member how a hook changed a JSON body. after is nil if it was dropped.
func Changes(before, after []byte) (lines []string) {
	var was, is any
	_ = json.Unmarshal(before, &was, jsontext.AllowInvalidUTF8(true)) // hooks get and give JSON
	if after == nil {
		return []string{"dropped " + brief(was)}
	}
	_ = json.Unmarshal(after, &is, jsontext.AllowInvalidUTF8(true))
	lines = compare("", was, is)
	if len(lines) > mostChanges {
		more := fmt.Sprintf("and %d more", len(lines)-mostChanges)
		lines = append(lines[:mostChanges], more)
	}
	return lines
}

func compare(path string, was, is any) []string {
	if reflect.DeepEqual(was, is) {
		return nil
	}
	wasObject, _ := was.(map[string]any)
	isObject, _ := is.(map[string]any)
	if wasObject != nil && isObject != nil {
		return compareObjects(path, wasObject, isObject)
	}
	wasList, _ := was.([]any)
	isList, _ := is.([]any)
	if wasList != nil && isList != nil {
		return compareLists(path, wasList, isList)
	}
	return []string{fmt.Sprintf("%s: %s → %s", path, brief(was), brief(is))}
}

func compareObjects(path string, was, is map[string]any) (lines []string) {
	both := maps.Clone(was)
	maps.Copy(both, is)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		at := strings.TrimPrefix(path+"."+name, ".")
		old, had := was[name]
		now, has := is[name]
		switch {
		case !had:
			lines = append(lines, at+": added "+brief(now))
		case !has:
			lines = append(lines, at+": removed")
		default:
			lines = append(lines, compare(at, old, now)...)
		}
	}
	return lines
}

// compareLists first sets the equal ends aside, so that an item put in front does not read as a change of all.
func compareLists(path string, was, is []any) (lines []string) {
	for len(was) > 0 && len(is) > 0 && reflect.DeepEqual(was[len(was)-1], is[len(is)-1]) {
		was = was[:len(was)-1]
		is = is[:len(is)-1]
	}
	for i := range max(len(was), len(is)) {
		at := fmt.Sprintf("%s[%d]", path, i)
		switch {
		case i >= len(was):
			lines = append(lines, at+": added "+brief(is[i]))
		case i >= len(is):
			lines = append(lines, at+": removed")
		default:
			lines = append(lines, compare(at, was[i], is[i])...)
		}
	}
	return lines
}

func brief(value any) string {
	text, _ := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // it came from JSON
	if characters := []rune(string(text)); len(characters) > longestValue {
		return string(characters[:longestValue]) + "…"
	}
	return string(text)
}
