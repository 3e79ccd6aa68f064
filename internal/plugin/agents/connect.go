package agents

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/agent"
	"magpie/internal/confedit"
	"magpie/internal/gateway/modellist"
	"magpie/internal/secret"
	"magpie/internal/wire"
)

// input is what `connect` and `launch` are given.
type input struct {
	Gateway struct {
		URL string `json:"url"`
		V1  string `json:"v1"`
		Key string `json:"key"`
	} `json:"gateway"`
	Model  *model  `json:"model,omitzero"`
	Models []model `json:"models"`
	Agent  struct {
		ID     string `json:"id"`
		Config string `json:"config"`
	} `json:"agent"`
	Base jsontext.Value `json:"base,omitzero"`
}

// model leaves out what is not known.
type model struct {
	ID        string            `json:"id"`
	Name      string            `json:"name,omitempty"`
	Context   int               `json:"context,omitzero"`
	Output    int               `json:"output,omitzero"`
	Images    *bool             `json:"images,omitzero"`
	Efforts   []wire.Effort     `json:"efforts,omitempty"`
	Endpoints []string          `json:"native_endpoints,omitempty"`
	Pricing   map[string]string `json:"pricing,omitempty"`
}

func newInput(w *agent.Wiring, config string, base jsontext.Value) jsontext.Value {
	in := input{Base: base}
	in.Gateway.URL = w.URL
	in.Gateway.V1 = w.V1()
	in.Gateway.Key = w.Key
	in.Agent.ID = w.Agent.ID
	in.Agent.Config = config
	if w.Model.Model != nil {
		in.Model = new(describe(w.Model))
	}
	for _, m := range w.Models {
		in.Models = append(in.Models, describe(m))
	}
	return confedit.Value(in)
}

func describe(m agent.Model) model {
	described := model{
		ID: m.ID, Name: m.Name, Context: m.PromptLimit(), Output: m.Output, Efforts: m.Levels,
		Endpoints: modellist.NativeEndpoints(m.Model), Pricing: modellist.Pricing(m.Price),
	}
	if sees, stated := m.Sees(); stated {
		described.Images = &sees
	}
	return described
}

func (a *Agent) call(export string, w *agent.Wiring, config string) (jsontext.Value, error) {
	base, err := a.read(w.Env, a.declared.Base)
	if err != nil {
		return nil, err
	}
	output, err := a.module.Call(export, newInput(w, config, base))
	if err != nil {
		// The plugin may have put its input in the message.
		return nil, fmt.Errorf("plugin %s: %s: %s", a.Plugin, export, secret.Hide(err.Error(), w.Key))
	}
	if output != nil && jsontext.Value(output).Kind() != '{' {
		return nil, fmt.Errorf("plugin %s: %s must return an object", a.Plugin, export)
	}
	return output, nil
}

// read parses one of the agent's files. A missing one is empty, and none is nil.
func (a *Agent) read(env *agent.Env, template string) (jsontext.Value, error) {
	if template == "" {
		return nil, nil
	}
	file, err := env.Expand(template)
	if err != nil {
		return nil, err
	}
	doc, err := confedit.Load(file, cmp.Or(confedit.FormatOf(file), a.declared.Format))
	if err != nil {
		return nil, err
	}
	if whole := doc.Get(nil); whole != nil {
		return whole, nil
	}
	return jsontext.Value("{}"), nil
}

// config is the file that connect's keys go in.
func (a *Agent) config(w *agent.Wiring) agent.Keys {
	return w.FileIn(a.declared.Config, a.declared.Format)
}

func (a *Agent) connect(w *agent.Wiring) error {
	if s := a.declared.Startup; s != nil {
		file := w.FileIn(s.Config, s.Format)
		a.setKeys(file, s.Format, s.Keys)
		file.Set(keyPath(s.Format, s.Model), confedit.Value(a.Prefix+w.Model.ID))
	}
	if !a.module.Has("connect") {
		return nil
	}
	config := a.config(w)
	keys, err := a.call("connect", w, config.File())
	a.setKeys(config, a.declared.Format, keys)
	return err
}

// setKeys takes an object of values by key path, or nil.
func (a *Agent) setKeys(file agent.Keys, format confedit.Format, keys jsontext.Value) {
	if keys.Kind() != '{' {
		return
	}
	for dotted, value := range confedit.Members(keys) {
		path := keyPath(format, dotted)
		switch {
		case value.Kind() == 'n':
			file.Set(path, nil)
		case value.Kind() == '{' && slices.Contains(a.declared.Merge, dotted):
			for name, member := range confedit.Members(value) {
				file.Set(slices.Concat(path, confedit.Path{name}), member)
			}
		default:
			file.Set(path, value)
		}
	}
}

func (a *Agent) ownModels(env *agent.Env, current string) (models []agent.OwnModel, err error) {
	var in struct {
		Config jsontext.Value `json:"config"`
		Base   jsontext.Value `json:"base,omitzero"`
		Model  string         `json:"model"`
	}
	in.Model = current
	if in.Config, err = a.read(env, a.declared.Config); err != nil {
		return nil, err
	}
	if in.Base, err = a.read(env, a.declared.Base); err != nil {
		return nil, err
	}
	output, err := a.module.Call("own", confedit.Value(in))
	if err == nil && output != nil {
		err = json.Unmarshal(output, &models)
	}
	if err != nil {
		return nil, fmt.Errorf("plugin %s: %w", a.Plugin, wrongType("own()", err))
	}
	return models, nil
}
