package fit

import "strings"

// hosts tells the vendor of a provider that was not made from a preset, by the
// end of its host name.
var hosts = [][2]string{
	{"api.anthropic.com", "anthropic"}, {"api.openai.com", "openai"}, {"chatgpt.com", "chatgpt"}, {".openai.azure.com", "azure"},
	{"aiplatform.googleapis.com", "vertex"}, {"googleapis.com", "google"}, {"api.deepseek.com", "deepseek"}, {"api.moonshot.ai", "moonshot"}, {"api.moonshot.cn", "moonshot"},
	{"api.kimi.com", "kimi-code"}, {"api.kimi.ai", "kimi-code"}, {"mistral.ai", "mistral"}, {"api.groq.com", "groq"},
	{"api.cerebras.ai", "cerebras"}, {"api.x.ai", "xai"}, {"openrouter.ai", "openrouter"},
	{"api.minimax.io", "minimax"}, {"api.minimaxi.com", "minimax"}, {"ai-gateway.vercel.sh", "vercel"},
}

// vendorOf is empty for an address that magpie knows nothing of.
func vendorOf(t *Target) string {
	if t.Preset == "claude-plan" { // the same API, on a login
		return "anthropic"
	}
	if t.Preset != "" {
		return t.Preset
	}
	for _, host := range hosts {
		if strings.HasSuffix(t.Host, host[0]) {
			return host[1]
		}
	}
	return ""
}

// models selects by family, by version from and below, and by a word in the id.
type models struct {
	family, word string
	from, below  float64
}

type model struct {
	id, family string
	version    float64
}

func (m *models) match(model *model) bool {
	return m.family == "" || (m.family == model.family && model.version >= m.from &&
		(m.below == 0 || model.version < m.below) && strings.Contains(model.id, m.word))
}

// families holds each family's name, and the version assumed for an id that
// gives none, such as "gemini-pro-latest".
var families = []model{{family: "claude", version: 4.6}, {family: "gemini", version: 3}, {family: "deepseek"}, {family: "kimi"}}

// parseModel reads ids such as "us.anthropic.claude-opus-4-7-v1" and "openai/gpt-5.1".
func parseModel(id string) model {
	id = strings.ToLower(id[strings.LastIndexByte(id, '/')+1:])
	if _, name, found := strings.Cut(id, "openai."); found { // as in Bedrock's "us.openai.gpt-5.5"
		id = name
	}
	switch {
	case strings.HasPrefix(id, "gpt-") && isDigitAt(id, 4):
		return model{id, "gpt", versionIn(id, 0)}
	case strings.HasPrefix(id, "o") && isDigitAt(id, 1):
		return model{id, "o", 0}
	}
	for _, known := range families {
		if _, rest, found := strings.Cut(id, known.family); found {
			return model{id, known.family, versionIn(rest, known.version)}
		}
	}
	return model{id: id}
}

// versionIn reads the first "4", "4.7" or "4-7". Longer numbers are dates.
func versionIn(s string, otherwise float64) float64 {
	at := strings.IndexAny(s, "0123456789")
	if at < 0 || isDigitAt(s, at+1) {
		return otherwise
	}
	tenths := int(s[at]-'0') * 10
	if isDigitAt(s, at+2) && (s[at+1] == '.' || s[at+1] == '-') && !isDigitAt(s, at+3) {
		tenths += int(s[at+2] - '0')
	} else if isDigitAt(s, at+2) && s[at+1] == '.' { // from .10 on, later than any in the table
		tenths += 9
	}
	return float64(tenths) / 10
}

func isDigitAt(s string, i int) bool { return i < len(s) && s[i]-'0' < 10 }
