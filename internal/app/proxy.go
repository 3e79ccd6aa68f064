package app

import (
	"cmp"
	"net/http"

	"magpie/internal/provider"
)

var proxySetting = define(setting[string]{
	Key:   "proxy",
	Help:  "An http, https or socks5 proxy for vendors, or direct. Empty follows the environment.",
	Check: provider.CheckProxy,
	Mask:  provider.MaskProxy,
})

// proxyFor returns an account's proxy, else its provider's, else the setting:
// a URL, "direct", or "" to follow the environment.
func (s *Snapshot) proxyFor(providerID, accountID, accountName string) string {
	return provider.ProxyURL(cmp.Or(s.providerRecord(providerID).ProxyFor(accountID, accountName), proxySetting.of(s.Settings)))
}

// httpClient makes magpie's own requests, through the proxy of the settings.
func (a *App) httpClient() (*http.Client, error) {
	settings, err := a.loadSettings()
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: a.providers.connections.Via(proxySetting.of(settings))}, nil
}
