package agent

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The fields that agents have beside their Roles.
const (
	FieldModel  = "model"
	FieldEffort = "effort"
)

// Choice is all that the user has chosen for one agent, and what a profile keeps.
type Choice struct {
	Connected bool              `json:"connected,omitzero"`
	Fields    map[string]string `json:"fields,omitempty"`
	Visible   Visible           `json:"visible,omitzero"`
	Unknown   jsontext.Value    `json:",embed"`
}

// Visible decides which models an agent's own picker lists. Its entries are
// names, or beginnings of names followed by "*".
type Visible struct {
	// OnlyPicked lists just the Picked, so that new models stay out. Otherwise
	// all are listed but the Hidden.
	OnlyPicked bool     `json:"onlyPicked,omitzero"`
	Picked     []string `json:"picked,omitempty"`
	Hidden     []string `json:"hidden,omitempty"`
}

// Equal reports whether two choices have the same effect.
func (c Choice) Equal(other Choice) bool {
	return c.Connected == other.Connected && maps.Equal(c.Fields, other.Fields) &&
		c.Visible.OnlyPicked == other.Visible.OnlyPicked &&
		slices.Equal(c.Visible.Picked, other.Visible.Picked) && slices.Equal(c.Visible.Hidden, other.Visible.Hidden)
}

// With returns the choice with a field set, or with "" cleared.
func (c Choice) With(field, value string) Choice {
	fields := map[string]string{}
	maps.Copy(fields, c.Fields)
	fields[field] = value
	if value == "" {
		delete(fields, field)
	}
	c.Fields = fields
	return c
}

// Models yields each of the agent's fields that names a model, with the name, the main one first.
func (c Choice) Models(d *Descriptor) iter.Seq2[string, string] {
	return func(yield func(field, name string) bool) {
		if name := c.Fields[FieldModel]; d.Model != nil && name != "" && !yield(FieldModel, name) {
			return
		}
		for _, role := range d.Roles {
			if name := c.Fields[role.Name]; name != "" && !yield(role.Name, name) {
				return
			}
		}
	}
}

// Renamed returns the choice with every model's name passed through rename.
func (c Choice) Renamed(rename func(string) string) Choice {
	c.Fields = maps.Clone(c.Fields)
	for field, name := range c.Fields {
		c.Fields[field] = rename(name)
	}
	for _, entries := range []*[]string{&c.Visible.Picked, &c.Visible.Hidden} {
		*entries = slices.Clone(*entries)
		for i, entry := range *entries {
			(*entries)[i] = rename(entry)
		}
	}
	return c
}

// Shows reports whether the agent's picker lists a model. One that the agent is
// set to use is always there; otherwise the entry that names it best decides.
func (c Choice) Shows(model string) bool {
	for _, value := range c.Fields {
		if value == model {
			return true
		}
	}
	picked := bestMatch(c.Visible.Picked, model)
	hidden := bestMatch(c.Visible.Hidden, model)
	if picked == hidden {
		return !c.Visible.OnlyPicked
	}
	return picked > hidden
}

// bestMatch scores the entry that fits model most closely, or is 0 for none.
func bestMatch(entries []string, model string) (score int) {
	for _, entry := range entries {
		if entry == model {
			return len(model) + 2 // above the name itself followed by "*"
		}
		if Covers(entry, model) {
			score = max(score, len(entry))
		}
	}
	return score
}

// Covers reports whether an entry of a Visible stands for name.
func Covers(entry, name string) bool {
	beginning, wild := strings.CutSuffix(entry, "*")
	return entry == name || wild && strings.HasPrefix(name, beginning)
}

// Mark returns v with an entry shown or hidden, in place of those it covers.
func (v Visible) Mark(entry string, shown bool) Visible {
	covered := func(other string) bool { return Covers(entry, other) }
	v.Picked = slices.DeleteFunc(slices.Clone(v.Picked), covered)
	v.Hidden = slices.DeleteFunc(slices.Clone(v.Hidden), covered)
	if shown {
		v.Picked = append(v.Picked, entry)
	} else {
		v.Hidden = append(v.Hidden, entry)
	}
	return v
}

// StateFile is the config folder's document of what each agent is set to.
const StateFile = "agents.json"

// State is that document.
type State struct {
	Agents   map[string]Entry `json:"agents,omitempty"`
	Projects []Project        `json:"projects,omitempty"`
	Unknown  jsontext.Value   `json:",embed"`
}

// Entry is one agent's choice, and how that was last carried out.
type Entry struct {
	Choice Choice            `json:"choice"`
	URL    string            `json:"url,omitempty"`
	Env    map[string]string `json:"env,omitempty"`
	// Written is a digest of the edits, which spares reading the agent's files
	// when they would come out the same.
	Written string         `json:"written,omitempty"`
	Unknown jsontext.Value `json:",embed"`
}
