package agent

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/confedit"
	"magpie/internal/problem"
)

// Wiring is what one agent is to be told, and gathers the edits that tell it.
type Wiring struct {
	Agent *Descriptor
	Env   *Env
	URL   string // the gateway's
	Key   string // the agent's own

	Model  Model            // zero for an agent that is only on or off
	Roles  map[string]Model // those that were given a model
	Models []Model          // for its own picker; Model is among them

	edits []confedit.Edit
	err   error
}

// V1 is the gateway's base for the OpenAI APIs.
func (w *Wiring) V1() string { return w.URL + "/v1" }

// OnOwnLogin reports whether the agent must keep sending its own sign-in.
func (w *Wiring) OnOwnLogin() bool {
	for _, m := range w.Roles {
		if m.OnOwnLogin {
			return true
		}
	}
	return w.Model.OnOwnLogin
}

// role is the model for a job: its own, or else the main one.
func (w *Wiring) role(name string) Model { return cmp.Or(w.Roles[name], w.Model) }

// Edits works out every key that the agent needs.
func (w *Wiring) Edits() ([]confedit.Edit, error) {
	w.edits = nil
	w.err = nil
	if err := w.Agent.Connect(w); err != nil {
		return nil, err
	}
	if err := w.setAside(); err != nil {
		return nil, err
	}
	if w.Agent.Model != nil {
		w.Config().put(confedit.Key{Path: w.Agent.Model}, confedit.Value(w.Agent.Prefix+w.Model.ID))
		last := len(w.edits) - 1
		w.edits[last].Shorthand = w.Agent.Shorthand
		// The model is set last, so that it wins. It moves to the front, to stand where people look.
		w.edits = slices.Concat(w.edits[last:], w.edits[:last])
	}
	return w.edits, w.err
}

// Keys sets keys in one of the agent's files, under one path.
type Keys struct {
	wiring *Wiring
	file   string
	format confedit.Format
	under  confedit.Path
}

// Config is the top of the file that holds the agent's model.
func (w *Wiring) Config() Keys {
	file, format, err := w.Agent.ConfigFile(w.Env)
	w.err = errors.Join(w.err, err)
	return Keys{wiring: w, file: file, format: format}
}

func (w *Wiring) file(template string) Keys {
	file, err := w.Env.Expand(template)
	w.err = errors.Join(w.err, err)
	return Keys{wiring: w, file: file, format: confedit.FormatOf(file)}
}

// FileIn is the top of any file, in that format.
func (w *Wiring) FileIn(template string, format confedit.Format) Keys {
	keys := w.file(template)
	keys.format = format
	return keys
}

// File is the path of the file.
func (k Keys) File() string { return k.file }

func (k Keys) in(names ...string) Keys {
	k.under = slices.Concat(k.under, names)
	return k
}

func (k Keys) set(name string, value any) { k.Set(confedit.Path{name}, confedit.Value(value)) }

// Set gives a key a value, or with nil takes it out while the agent is connected.
func (k Keys) Set(path confedit.Path, value jsontext.Value) {
	k.put(confedit.Key{Path: slices.Concat(k.under, path)}, value)
}

func (k Keys) unset(names ...string) {
	for _, name := range names {
		k.Set(confedit.Path{name}, nil)
	}
}

// anchor sets the key without which its object would break the agent.
func (k Keys) anchor(name string, value any) {
	k.set(name, value)
	k.wiring.edits[len(k.wiring.edits)-1].Anchor = true
}

// seed sets a key that the agent needs to find, and then looks after itself.
func (k Keys) seed(name string, value any) {
	k.set(name, value)
	k.wiring.edits[len(k.wiring.edits)-1].Seed = true
}

// items puts objects in a list, beside the user's own. Ours are those whose
// member has that value.
func (k Keys) items(name, member, value string, items []object) {
	key := confedit.Key{Path: k.in(name).under, Where: confedit.Match{Name: member, Value: value}}
	k.put(key, confedit.Value(items))
}

// put keeps edits from overlapping: a key within another's value is folded into
// it, and a key around others replaces them.
func (k Keys) put(key confedit.Key, value jsontext.Value) {
	w := k.wiring
	edit := confedit.Edit{File: k.file, Format: k.format, Key: key, Value: value}
	for _, outer := range w.edits {
		if outer.File == k.file && outer.Value != nil && len(key.Path) > len(outer.Path) && key.Path.Within(outer.Path) {
			folded, err := setWithin(outer.Value, key.Path[len(outer.Path):], value)
			if err != nil {
				w.err = errors.Join(w.err, problem.New("agent.cannotHold", "%s cannot hold %s: %w", outer.Path, key.Path, err))
			}
			edit.Key = outer.Key
			edit.Value = folded
		}
	}
	if kept, required := w.Agent.Required[edit.Path.String()]; required {
		edit.Required = confedit.Value(kept)
	}
	edit.Secret = bytes.Contains(edit.Value, []byte(w.Key))
	w.edits = slices.DeleteFunc(w.edits, func(e confedit.Edit) bool { return e.File == k.file && e.Path.Within(edit.Path) })
	w.edits = append(w.edits, edit)
}

func setWithin(outer jsontext.Value, path confedit.Path, value jsontext.Value) (jsontext.Value, error) {
	doc, err := confedit.Parse(confedit.JSON, outer)
	if err != nil {
		return nil, problem.New("agent.notObject", "it is not an object")
	}
	err = doc.Set(path, value)
	return doc.Bytes(), err
}

// object is a JSON object in the making.
type object = map[string]any

// each describes every model of the agent's picker.
func (w *Wiring) each(describe func(Model) object) []object {
	all := make([]object, len(w.Models))
	for i, m := range w.Models {
		all[i] = describe(m)
	}
	return all
}
