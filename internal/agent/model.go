package agent

import (
	"cmp"
	"strconv"

	"magpie/internal/provider"
)

// Model is a model or group as an agent is told of it.
type Model struct {
	// ID is the name to ask the gateway for.
	ID string
	*provider.Model
	// OwnToken is set if it is served only with the agent's own sign-in.
	OwnToken bool
	// OnOwnLogin is set, for a model that the agent is set to use, if any seat of it needs that sign-in.
	OnOwnLogin bool
	// NativeClaude is set, for a model that the agent is set to use, if every
	// seat of it is a Claude model in Anthropic's own API.
	NativeClaude bool
}

// What a model is taken to hold when nothing says. Agents that are told
// nothing assume up to a million tokens, and then never compact.
const (
	assumedContext = 128_000
	assumedOutput  = 16_384
)

// window holds the prompt and the reply together.
func (m Model) window() int { return cmp.Or(m.Context, assumedContext) }

// context is for an agent that takes one figure. It compacts by that, so it is
// the prompt's own limit where the model has one.
func (m Model) context() int { return cmp.Or(m.PromptLimit(), assumedContext) }

func (m Model) contextText() string { return strconv.Itoa(m.context()) }

// output leaves most of the context for the prompt, since agents subtract it.
func (m Model) output() int { return min(cmp.Or(m.Output, assumedOutput), m.context()/2) }

// prompt is for an agent that takes the prompt's limit beside the window.
func (m Model) prompt() int { return min(m.context(), m.window()-m.output()) }

// images is true unless the model is known not to see: an agent that is not
// told so drops them without a word.
func (m Model) images() bool {
	sees, stated := m.Sees()
	return sees || !stated
}

func (m Model) inputs() []string {
	if m.images() {
		return []string{"text", "image"}
	}
	return []string{"text"}
}
