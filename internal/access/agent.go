package access

import (
	"net/http"
	"strings"
)

// KnownAgent tells an agent that sent no key of its own by its User-Agent.
type KnownAgent struct {
	ID       string
	Prefixes []string // lower case, of the header's first word
}

const maxAgentName = 40

// AgentHeader is how a magpie tells another which agent a request is from.
const AgentHeader = "X-Magpie-Agent"

// agentOf names a caller from AgentHeader, else its placeholder key, else its User-Agent.
func (p *Policy) agentOf(placeholder string, header http.Header) string {
	if id := first(header[AgentHeader]); plainName(id) {
		return id
	}
	if id, ok := strings.CutPrefix(placeholder, "magpie-"); ok && plainName(id) {
		return id
	}
	word, _, _ := strings.Cut(first(header["User-Agent"]), " ")
	best, longest := "", 0
	for _, agent := range p.config.Agents {
		for _, prefix := range agent.Prefixes {
			if len(prefix) > longest && len(word) >= len(prefix) && strings.EqualFold(word[:len(prefix)], prefix) {
				best = agent.ID
				longest = len(prefix)
			}
		}
	}
	if best != "" {
		return best
	}
	if product, _, _ := strings.Cut(word, "/"); plainName(product) {
		return product
	}
	return "other"
}

// plainName keeps what a caller says of itself fit for tables, logs and labels.
func plainName(s string) bool {
	for i, c := range []byte(s) {
		letterOrDigit := c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9'
		if !letterOrDigit && (i == 0 || c != '-' && c != '_' && c != '.') {
			return false
		}
	}
	return s != "" && len(s) <= maxAgentName
}
