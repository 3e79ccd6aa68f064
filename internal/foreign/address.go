package foreign

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"magpie/internal/catalog"
	"magpie/internal/wire"
)

// endpointPaths end the addresses that name a whole endpoint, and tell its API.
var endpointPaths = map[string]wire.API{
	"/chat/completions": wire.Chat, "/responses": wire.Responses, "/messages": wire.Anthropic, "/models": wire.Gemini,
}

func namesEndpoint(address string) bool {
	path, _, _ := strings.Cut(address, "?")
	for end := range endpointPaths {
		if strings.HasSuffix(strings.TrimRight(path, "/"), end) {
			return true
		}
	}
	return false
}

// versionPath is what an API's base has after a bare host. Those of the other
// two are completed by place.
func versionPath(api wire.API) string {
	if api == wire.Chat || api == wire.Responses {
		return "/v1"
	}
	return ""
}

// ollamaBase turns the address of Ollama's own API into that of its OpenAI-compatible one.
func ollamaBase(address string) string {
	if address == "" {
		return ""
	}
	return strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1") + "/v1"
}

// place turns the address into a base, or into the preset that has it.
func (e *Endpoint) place(address *url.URL) {
	path := strings.TrimRight(address.Path, "/")
	for end, api := range endpointPaths {
		if base, found := strings.CutSuffix(path, end); found {
			path = base
			e.API = api
			break
		}
	}
	switch {
	case e.API == wire.Anthropic:
		path = strings.TrimSuffix(path, "/v1")
	case e.API == wire.Gemini && !strings.HasSuffix(path, "/v1") && !strings.HasSuffix(path, "/v1beta"):
		path += "/v1beta"
	}
	address.Path = path
	address.RawPath = ""
	e.URL = address.String()
	e.Preset = ""
	for _, domain := range []string{".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"} {
		if resource, found := strings.CutSuffix(address.Hostname(), domain); found {
			e.usePreset("azure", catalog.Place{Resource: resource})
			return
		}
	}
	e.matchPreset()
}

func (e *Endpoint) usePreset(id string, place catalog.Place) {
	e.URL = ""
	e.Preset = id
	e.Place = place
}

// matchPreset finds the preset that has the endpoint's address. Where two plans
// of a vendor share it, the address is kept: the other addresses of the wrong
// plan would refuse the key, or bill it.
func (e *Endpoint) matchPreset() {
	wanted := canonical(e.URL)
	for i := range catalog.Presets {
		preset := &catalog.Presets[i]
		var regions []string
		for _, region := range regionsOf(preset) {
			bases, _ := preset.Resolve(catalog.Place{Region: region})
			has := func(base string) bool { return base != "" && canonical(base) == wanted }
			if slices.ContainsFunc([]string{bases.Chat, bases.Responses, bases.Anthropic, bases.Gemini}, has) {
				regions = append(regions, region)
			}
		}
		// Any program may listen on a local server's usual port, so the name must agree.
		other := preset.Local && preset.Server == "" && !strings.Contains(strings.ToLower(e.Name), preset.ID)
		switch {
		case regions == nil || other || preset.CarriesSignIn():
			continue
		case len(regions) == 1:
			e.usePreset(preset.ID, catalog.Place{Region: regions[0]})
		default:
			e.Preset = preset.ID
		}
		return
	}
}

// regionsOf begins with "", the default.
func regionsOf(preset *catalog.Preset) []string {
	return append([]string{""}, slices.Sorted(maps.Keys(preset.Regions))...)
}

// SameAddress reports whether two bases differ in nothing that matters.
func SameAddress(a, b string) bool { return a != "" && b != "" && canonical(a) == canonical(b) }

func canonical(base string) string {
	base = strings.TrimSuffix(strings.TrimRight(base, "/"), "/v1")
	return strings.Replace(strings.ToLower(base), "//127.0.0.1", "//localhost", 1)
}

func isLocal(host string) bool {
	ip := net.ParseIP(host)
	return host == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
}

// otherNames are what other programs call a preset, or preset:region, where that
// is neither its id nor its id on models.dev.
var otherNames = map[string]string{
	"gemini": "google", "together_ai": "together", "fireworks_ai": "fireworks", "nvidia_nim": "nvidia",
	"ollama_chat": "ollama", "lm_studio": "lmstudio", "hosted_vllm": "vllm", "dashscope": "qwen",
	"vertex_ai": "vertex", "vercel_ai_gateway": "vercel", "vercel-ai-gateway": "vercel",
	"zai-coding-plan": "zai:coding", "zhipuai-coding-plan": "zhipu:coding",
	"kimi-for-coding": "kimi-code:cn", "kimi-coding": "kimi-code:cn",
}

// findPreset looks up the vendor that an endpoint with no address names.
func (e *Endpoint) findPreset() bool {
	name := strings.ToLower(cmp.Or(e.Preset, e.Name))
	name, region, _ := strings.Cut(cmp.Or(otherNames[name], name), ":")
	e.Region = cmp.Or(e.Region, region)
	for i := range catalog.Presets {
		preset := &catalog.Presets[i]
		if name == "" || preset.CarriesSignIn() || preset.Gateway {
			continue
		}
		e.Preset = preset.ID
		if name == preset.ID || name == preset.Catalog {
			return true
		}
		for _, region := range regionsOf(preset) {
			if name == preset.Regions[region].Catalog {
				e.Region = region
				return true
			}
		}
	}
	return false
}
