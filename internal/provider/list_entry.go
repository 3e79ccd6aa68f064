package provider

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/catalog"
	"magpie/internal/wire"
)

// ListedModel is a model as its vendor lists it.
type ListedModel struct {
	ID      string `json:"id"`
	Name    string `json:"name,omitempty"`
	Context int    `json:"context,omitzero"` // that the model is served with
	// Trained is the most that a local server could load the model with.
	Trained int   `json:"trained,omitzero"`
	Output  int   `json:"output,omitzero"`
	Images  *bool `json:"images,omitzero"` // nil if the vendor does not say
	NoChat  bool  `json:"noChat,omitzero"`
	// Local says that the list is a local server's, whatever the provider's preset.
	Local bool `json:"local,omitzero"`

	Gateway *GatewayFacts `json:"gateway,omitzero"` // from another magpie's list

	server catalog.Server // that has more to tell of it
}

// GatewayFacts is what one magpie's model list tells another, beside the usual members.
type GatewayFacts struct {
	Input     int            `json:"input,omitzero"`
	Known     bool           `json:"known,omitzero"`
	Reasoning bool           `json:"reasoning,omitzero"`
	Levels    []wire.Effort  `json:"levels,omitempty"`
	Files     []string       `json:"files,omitempty"`
	Price     *catalog.Price `json:"price,omitzero"`
}

// GatewayQuery makes a magpie's model list have the member "magpie", with GatewayFacts.
const GatewayQuery = "for_gateway"

// FactsForGateway describes the model to another magpie.
func (m *Model) FactsForGateway() *GatewayFacts {
	return &GatewayFacts{Input: m.Input, Known: m.Known, Reasoning: m.Reasoning, Levels: m.Levels, Files: m.Files, Price: m.Price}
}

func readGatewayFacts(entry jsontext.Value) *GatewayFacts {
	var members struct {
		Facts *GatewayFacts `json:"magpie"`
	}
	if json.Unmarshal(entry, &members) != nil {
		return nil
	}
	return members.Facts
}

// Where vendors put a model's limits. Of several, the first counts.
var (
	contextPaths = []string{
		"meta.n_ctx", "loaded_context_length", "loaded_instances.0.config.context_length", "max_model_len",
		"context_length", "context_window", "max_input_tokens", "inputTokenLimit",
	}
	trainedPaths = []string{"max_context_length", "meta.n_ctx_train"}
	outputPaths  = []string{"max_output_tokens", "max_completion_tokens", "top_provider.max_completion_tokens", "max_tokens", "outputTokenLimit"}
)

// localOwners are what local servers put in owned_by.
var localOwners = map[string]catalog.Server{"library": catalog.Ollama, "organization_owner": catalog.LMStudio, "llamacpp": "", "vllm": ""}

// readListEntry takes what it recognises: vendors name and type these freely.
func readListEntry(entry any) ListedModel {
	if id, ok := entry.(string); ok {
		return ListedModel{ID: id}
	}
	m := ListedModel{
		ID:      strings.TrimPrefix(firstOf[string](entry, "id", "key", "slug", "name"), "models/"),
		Name:    strings.TrimPrefix(firstOf[string](entry, "display_name", "displayName", "name"), "models/"),
		Context: cmp.Or(tokensAt(entry, contextPaths...), contextArgument(entry)),
		Trained: tokensAt(entry, trainedPaths...),
		Output:  tokensAt(entry, outputPaths...),
		Images:  readImages(entry),
		NoChat:  readNoChat(entry),
	}
	m.server, m.Local = localOwners[firstOf[string](entry, "owned_by")]
	if m.Name == m.ID {
		m.Name = ""
	}
	return m
}

// merge fills in what m lacks from another description of the same model.
func (m *ListedModel) merge(other ListedModel) {
	m.Name = cmp.Or(m.Name, other.Name)
	m.Context = cmp.Or(m.Context, other.Context)
	m.Trained = cmp.Or(m.Trained, other.Trained)
	m.Output = cmp.Or(m.Output, other.Output)
	m.Images = cmp.Or(m.Images, other.Images)
	m.NoChat = m.NoChat || other.NoChat
}

const maxListedTokens = 1e9

// tokensAt is the first plausible count of tokens at one of the paths, or 0.
func tokensAt(entry any, paths ...string) int {
	for _, path := range paths {
		if n, _ := Dig(entry, path).(float64); n >= 1 && n <= maxListedTokens {
			return int(n)
		}
	}
	return 0
}

func parseTokens(text string) int {
	n, _ := strconv.ParseFloat(text, 64)
	return tokensAt(n, "")
}

// contextArgument reads the command line with which llama.cpp's router will
// start a model that is not loaded.
func contextArgument(entry any) int {
	arguments, _ := Dig(entry, "status.args").([]any)
	for i := 1; i < len(arguments); i++ {
		flag, _ := arguments[i-1].(string)
		value, _ := arguments[i].(string)
		if flag == "--ctx-size" || flag == "-c" {
			return parseTokens(value)
		}
	}
	return 0
}

func readImages(entry any) *bool {
	for _, path := range []string{"capabilities.vision", "capabilities.image_input.supported", "supports_image_in"} {
		if sees, told := Dig(entry, path).(bool); told {
			return &sees
		}
	}
	for _, path := range []string{"architecture.input_modalities", "modalities.input", "input_modalities"} {
		if holdsAny(entry, path, "text") {
			return new(holdsAny(entry, path, "image"))
		}
	}
	if holdsAny(entry, "capabilities", "completion") { // as Ollama and llama.cpp put it
		return new(holdsAny(entry, "capabilities", "vision", "multimodal"))
	}
	if firstOf[string](entry, "type") == "vlm" {
		return new(true)
	}
	return nil
}

func readNoChat(entry any) bool {
	const methods = "supportedGenerationMethods"
	switch {
	case Dig(entry, "slug") != nil && Dig(entry, "id") == nil: // a ChatGPT plan's, which has some that are not for pickers
		return Dig(entry, "visibility") != nil && Dig(entry, "visibility") != "list"
	case Dig(entry, methods) != nil:
		return !holdsAny(entry, methods, "generateContent")
	case holdsAny(entry, "capabilities", "embedding"):
		return !holdsAny(entry, "capabilities", "completion")
	}
	return strings.HasPrefix(firstOf[string](entry, "type"), "embedding")
}

// holdsAny reports whether there is an array at the path with one of the words.
func holdsAny(entry any, path string, words ...string) bool {
	items, _ := Dig(entry, path).([]any)
	return slices.ContainsFunc(items, func(item any) bool {
		word, _ := item.(string)
		return slices.Contains(words, word)
	})
}

// firstOf is the first value of that type, and not zero, at one of the paths.
func firstOf[T comparable](value any, paths ...string) (found T) {
	for _, path := range paths {
		candidate, _ := Dig(value, path).(T)
		found = cmp.Or(found, candidate)
	}
	return found
}
