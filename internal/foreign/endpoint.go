package foreign

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"magpie/internal/agent"
	"magpie/internal/catalog"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/wire"
)

// Endpoint is one way to reach a vendor, as another program has it.
type Endpoint struct {
	Source, Name string

	// It has a URL and an API, or else a Preset.
	URL    string
	API    wire.API
	Preset string
	catalog.Place
	// CloudCredentials says that the sign-in of the cloud's own tools takes the place of a key.
	CloudCredentials bool

	Keys    []provider.Key
	Headers map[string]string
	Proxy   string
	Off     bool

	Models []string
	Scope  Scope

	// Assumed says that the other program names no address, so that the preset's is taken.
	Assumed bool
	// doubt, if set, is why no address may be assumed.
	doubt error
	// fault, if set, is why the endpoint is left out.
	fault error
}

// Scope says how an Endpoint's Models relate to the vendor's.
type Scope int

// The scopes.
const (
	OnlyThese  Scope = iota // the user listed the models to offer
	TheseInUse              // the user picked these, and could pick others
	AllModels               // the user asked for whatever the vendor has
)

const (
	envPrefix = "env:"
	ownPrefix = "sk-magpie-"
	ownName   = "magpie"
)

var (
	errSignIn     = problem.New("import.signIn", "it is a sign-in, which stays with the program that made it")
	errKeyCommand = problem.New("import.keyCommand", "its key comes from a command, which magpie does not run")
	errNoProvider = problem.New("import.noProvider", "it names no provider that can be imported")
	errAddress    = problem.New("import.address", "its address does not start with https:// or http://")
	errOff        = problem.New("import.off", "it is turned off there")
)

// add checks an endpoint and keeps it. It returns nil for one that is left out.
func (r reader) add(e Endpoint) *Endpoint {
	e.Source = r.source
	e.Keys = slices.DeleteFunc(slices.Clone(e.Keys), func(k provider.Key) bool { return k.Key == "" })
	if e.isOwn() || r.isGateway(e.URL) {
		return nil
	}
	for i, key := range e.Keys {
		if name, found := strings.CutPrefix(key.Key, envPrefix); found {
			e.Keys[i].Key = cmp.Or(r.ownVariable(name), key.Key) // magpie will not see the program's own variables
		}
	}
	e.Models = slices.DeleteFunc(slices.Clone(e.Models), func(id string) bool { return id == "" })
	label := cmp.Or(e.Name, e.Preset, strings.Join(e.Models, ", "))
	if err := r.complete(&e); err != nil {
		r.skip(label, err)
		return nil
	}
	r.Endpoints = append(r.Endpoints, &e)
	return &e
}

// isOwn reports whether magpie wrote the endpoint, whatever its address was then.
func (e *Endpoint) isOwn() bool {
	if e.Name == ownName || e.hasKey(ownPrefix) || e.hasKey(envPrefix+agent.KeyVariable) || e.Headers["X-Magpie-Key"] != "" {
		return true
	}
	// A project's file has the agent's name in place of a key.
	return e.hasKey(ownName+"-") && slices.ContainsFunc(agent.BuiltIn(), func(d *agent.Descriptor) bool {
		return e.Keys[0].Key == ownName+"-"+d.ID
	})
}

func (e *Endpoint) hasKey(prefix string) bool {
	return slices.ContainsFunc(e.Keys, func(k provider.Key) bool { return strings.HasPrefix(k.Key, prefix) })
}

// proxyPorts are where the programs that are read here listen. What they pass
// requests on to is taken from their own files.
var proxyPorts = map[string]string{"15721": ccSwitch, "3456": codeRouter}

func (r reader) complete(e *Endpoint) (err error) {
	if e.fault != nil {
		return e.fault
	}
	if e.hasKey("sk-ant-oat") {
		return errSignIn
	}
	if e.hasKey("!") || e.hasKey("$(") {
		return errKeyCommand
	}
	if e.URL, err = r.expand(e.URL); err != nil {
		return err
	}
	for name, text := range e.Headers {
		if e.Headers[name], err = r.expand(text); err != nil {
			return err
		}
	}
	if e.URL == "" {
		return r.assumeAddress(e)
	}
	address, err := parseAddress(e.URL)
	if err != nil {
		return err
	}
	if program := proxyPorts[address.Port()]; program != "" && isLocal(address.Hostname()) {
		return problem.New("import.localProxy", "it points to the proxy of %s, whose own providers are imported instead", program)
	}
	if e.hasKey("PROXY_MANAGED") {
		return problem.New("import.placeholder", "its key is only a placeholder")
	}
	e.place(address)
	return nil
}

// assumeAddress gives an endpoint the preset that it names, if nothing speaks against that.
func (r reader) assumeAddress(e *Endpoint) error {
	vendor := cmp.Or(e.Preset, e.Name)
	if !e.findPreset() {
		return cmp.Or(r.unread, problem.New("import.noAddress", "it has no address, and magpie has no preset of that name"))
	}
	if len(e.Keys) == 0 {
		return nil
	}
	e.Assumed = true
	return cmp.Or(r.unread, r.checkOwner(e, vendor))
}

func parseAddress(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errAddress
	}
	return address, nil
}

func oneKey(text string) []provider.Key { return []provider.Key{{Key: keyOf(text)}} }

// variable matches each way in which these programs refer to an environment
// variable: ${A}, ${A:-fallback}, $A, {env:A}, os.environ/A and ${{ secrets.A }}.
var variable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\{(\w+)(?::-[^}]*)?\}|\$([A-Z_][A-Z0-9_]*)|\{env:(\w+)\}|^os\.environ/(\w+)$|\$\{\{ *secrets\.(\w+) *\}\}`)
})

func variableName(reference string) string {
	return strings.Join(variable().FindStringSubmatch(reference)[1:], "")
}

// fallbackOf is what a reference stands for while its variable is not set.
func fallbackOf(reference string) string {
	_, fallback, _ := strings.Cut(strings.TrimSuffix(reference, "}"), ":-")
	return fallback
}

// keyOf keeps a reference to a variable as one, so that the key stays where the user keeps it.
func keyOf(text string) string {
	text = strings.TrimPrefix(text, "Bearer ")
	if text == "" || variable().FindString(text) != text {
		return text
	}
	name := variableName(text)
	if fallback := fallbackOf(text); fallback != "" && os.Getenv(name) == "" {
		return fallback
	}
	return envPrefix + name
}

// expand fills in the variables of an address or a header, where magpie takes no reference.
func (r reader) expand(text string) (_ string, err error) {
	text = variable().ReplaceAllStringFunc(text, func(reference string) string {
		name := variableName(reference)
		filled := cmp.Or(r.lookUp(name), fallbackOf(reference))
		if filled == "" {
			err = problem.New("import.unsetVariable", "it needs $%s, which is not set here", name)
		}
		return filled
	})
	return text, err
}

// apiNamed reads another program's word for an API, and is otherwise if there is none.
func apiNamed(word string, otherwise wire.API) wire.API {
	word = strings.ToLower(word)
	switch {
	case word == "":
		return otherwise
	case strings.Contains(word, "anthropic"):
		return wire.Anthropic
	case strings.Contains(word, "responses") || word == "@ai-sdk/openai":
		return wire.Responses
	case strings.Contains(word, "gemini") || strings.Contains(word, "google"):
		return wire.Gemini
	}
	return wire.Chat
}
