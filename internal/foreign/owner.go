package foreign

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"magpie/internal/problem"
)

// A key with no address beside it is taken to be its vendor's, and is sent
// there. This file looks for signs that it is a relay's key instead.

// KeyMayBeFor is why a key is not sent to an address that nothing names for it.
func KeyMayBeFor(owner string) error {
	return problem.New("import.keyOwner", "its key may be meant for %s; add it with `magpie provider add`", owner)
}

// checkOwner returns the first sign that an endpoint's key is not its preset's.
// vendor is the other program's name for that preset.
func (r reader) checkOwner(e *Endpoint, vendor string) error {
	if e.doubt != nil {
		return e.doubt
	}
	for _, name := range append(addressVariables(e.Preset), addressVariables(vendor)...) {
		for _, address := range []string{r.ownVariable(name), os.Getenv(name)} {
			if address != "" && !r.isGateway(address) && !e.isVendors(address) {
				return KeyMayBeFor("$" + name)
			}
		}
	}
	for _, key := range e.Keys {
		text := key.Key
		if name, found := strings.CutPrefix(text, envPrefix); found {
			text = os.Getenv(name)
		}
		if text != "" && !mayBeKeyOf(e.Preset, text) {
			return problem.New("import.keyForm", "it has no address, and its key does not look like one of %s; add it with `magpie provider add`", e.Preset)
		}
	}
	return nil
}

// addressVariables are those by which programs send a vendor's requests elsewhere.
func addressVariables(vendor string) []string {
	prefix := variablePrefix(vendor)
	names := []string{prefix + "_BASE_URL", prefix + "_API_BASE", prefix + "_API_BASE_URL"}
	switch vendor {
	case "google":
		names = append(names, "GOOGLE_GEMINI_BASE_URL", "GEMINI_BASE_URL", "GEMINI_API_BASE")
	case "xai":
		names = append(names, "GROK_MODELS_BASE_URL", "GROK_XAI_API_BASE_URL")
	}
	return names
}

func variablePrefix(vendor string) string {
	return strings.ToUpper(strings.ReplaceAll(vendor, "-", "_"))
}

// isVendors reports whether an address is one of those of the endpoint's preset.
func (e *Endpoint) isVendors(text string) bool {
	address, err := parseAddress(text)
	if err != nil {
		return false
	}
	other := Endpoint{API: apiNamed(e.Preset, "")}
	other.place(address)
	return other.Preset == e.Preset
}

// mayBeKeyOf judges by how a key starts. Relays copy OpenAI's plain "sk-", so that tells nothing.
func mayBeKeyOf(preset, key string) bool {
	switch preset {
	case "anthropic":
		return strings.HasPrefix(key, "sk-ant-")
	case "google":
		return !strings.HasPrefix(key, "sk-")
	case "openai":
		return !strings.HasPrefix(key, "sk-ant-") && !strings.HasPrefix(key, "sk-or-") && !strings.HasPrefix(key, "AIza")
	}
	return true
}

// doubtFrom is the doubt that an address raises, if there is one.
func doubtFrom(address string) error {
	if address == "" {
		return nil
	}
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		return KeyMayBeFor(parsed.Host)
	}
	return errAddress
}

// strayAddress finds an address anywhere in an entry, such as one that is set
// for a single model, or under a name that is not read.
func strayAddress(entry value) string {
	if text := entry.text(); strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
		return text
	}
	found := ""
	for _, element := range entry.elements() {
		found = cmp.Or(found, strayAddress(element))
	}
	for name, member := range entry.members() {
		name = strings.ToLower(name)
		if !strings.Contains(name, "header") && !strings.Contains(name, "proxy") {
			found = cmp.Or(found, strayAddress(member))
		}
	}
	return found
}

// unreadDoubt is the doubt that a file raises which could not be read.
func unreadDoubt(path string) error {
	return problem.New("import.addressUnread", "its address may be in %s, which could not be read", path)
}

// withShellAddress completes the endpoint of an agent that takes its address from
// the shell when its file has only a key. It does not where the shell has another
// key, since the address then belongs to that one.
func (r reader) withShellAddress(e Endpoint, addressVariable string, keyVariables ...string) Endpoint {
	key := e.Keys[0].Key
	if e.URL != "" || key == "" {
		return e
	}
	for _, name := range keyVariables {
		if other := os.Getenv(name); other != "" && other != key {
			return e
		}
	}
	if address := os.Getenv(addressVariable); !r.isGateway(address) {
		e.URL = address
	}
	return e
}

// isGateway reports whether an address is that of this magpie.
func (r reader) isGateway(text string) bool {
	address, err := url.Parse(text)
	return err == nil && SameAddress(address.Scheme+"://"+address.Host, r.gatewayURL)
}
