package allowance

import (
	"strings"

	"magpie/internal/provider"
)

const bearer = "Bearer "

func planMeter(address, scheme string, read func(any) provider.Quota) *provider.Meter {
	return &provider.Meter{URL: address, Scheme: scheme, Read: read, Plan: true}
}

func miniMax(host string) *provider.Meter {
	meter := planMeter(host+"/v1/token_plan/remains", bearer, readMiniMax)
	meter.OlderURL = host + "/v1/api/openplatform/coding_plan/remains"
	return meter
}

var (
	chatGPT = planMeter("https://chatgpt.com/backend-api/wham/usage", bearer, readChatGPT)
	copilot = planMeter("https://api.github.com/copilot_internal/user", "token ", readCopilot)
	kimi    = planMeter("https://api.kimi.com/coding/v1/usages", bearer, readKimi)
)

// keyMeters go by the start of a provider's address and not by its preset. So a
// provider typed in by hand has one, and a mirror's key never goes to the vendor.
var keyMeters = map[string]*provider.Meter{
	"https://api.z.ai/":            planMeter("https://api.z.ai/api/monitor/usage/quota/limit", "", readZai),
	"https://open.bigmodel.cn/":    planMeter("https://open.bigmodel.cn/api/monitor/usage/quota/limit", "", readZai),
	"https://api.kimi.com/coding/": kimi,
	"https://api.kimi.ai/coding/":  planMeter("https://api.kimi.ai/coding/v1/usages", bearer, readKimi),
	"https://api.minimax.io/":      miniMax("https://api.minimax.io"),
	"https://api.minimaxi.com/":    miniMax("https://api.minimaxi.com"),
	"https://opencode.ai/zen/go/":  planMeter("https://opencode.ai/zen/go/v1/usage", bearer, readOpenCodeGo),
	"https://openrouter.ai/":       {URL: "https://openrouter.ai/api/v1/key", Scheme: bearer, Read: readOpenRouter},
}

// MeterOf returns the endpoint that tells the allowance of a provider's accounts, or nil.
func MeterOf(c *provider.Config) *provider.Meter {
	bases, _ := c.Addresses() // a Config that is built has been checked
	if c.SignsIn() && strings.HasPrefix(bases.First(), "https://api.openai.com/") {
		return chatGPT
	}
	for start, meter := range keyMeters {
		if strings.HasPrefix(bases.First()+"/", start) {
			return meter
		}
	}
	return nil
}

// A SignIn is what a meter needs of a sign-in that a plugin made.
type SignIn struct {
	Access, Refresh, AccountID string
	Enterprise                 bool // it is for a company's own server
}

// ForSignIn returns the endpoint for a plugin's provider, with the headers that
// open it. The meter is nil if magpie knows none.
func ForSignIn(providerID string, in SignIn) (meter *provider.Meter, header map[string]string) {
	switch {
	case providerID == "github-copilot" && !in.Enterprise: // its refresh token is the GitHub token
		return copilot, map[string]string{"Authorization": copilot.Scheme + in.Refresh}
	case providerID == "kimi-coding":
		return kimi, map[string]string{"Authorization": kimi.Scheme + in.Access}
	case providerID == "openai-codex":
		return chatGPT, map[string]string{"Authorization": chatGPT.Scheme + in.Access, "ChatGPT-Account-Id": in.AccountID}
	}
	return nil, nil
}
