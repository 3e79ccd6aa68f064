package provider

import (
	"net/url"
	"slices"
	"strings"

	"magpie/internal/problem"
	"magpie/internal/secret"
)

// Direct is the proxy value that means no proxy, whatever the environment says.
const Direct = "direct"

// parseProxy returns nil for an empty value and for Direct.
func parseProxy(value string) (u *url.URL, err error) {
	if value == "" || value == Direct {
		return u, nil
	}
	bare := !strings.Contains(value, "://")
	if bare {
		value = "http://" + value
	}
	u, err = url.Parse(value)
	if err != nil || u.Hostname() == "" || bare && u.Port() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
		return nil, problem.New("proxy.address", "must be direct, host:port, or an http, https or socks5 URL")
	}
	if strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") { // else ada:12/34@proxy would mean the host ada
		return nil, problem.New("proxy.password", "has a /, ? or # in its password; write them as %%2F, %%3F and %%23")
	}
	return u, nil
}

// CheckProxy refuses a value that is not empty, Direct or a proxy's address.
func CheckProxy(value string) error {
	_, err := parseProxy(value)
	return err
}

// ProxyURL spells a checked proxy value in full, so host:port gains http://.
func ProxyURL(value string) string {
	if u, _ := parseProxy(value); u != nil {
		return u.String()
	}
	return value
}

// MaskProxy hides the password in a proxy value, which need not be a valid one.
func MaskProxy(value string) string {
	if strings.Contains(value, "@") && !strings.Contains(value, "://") {
		value = "http://" + value
	}
	return secret.Address(value)
}

// ProxyEnv gives a program that magpie runs, such as Bun or git, the proxy of the settings.
func ProxyEnv(setting string) []string {
	proxy := ProxyURL(setting)
	switch proxy {
	case "":
		return nil
	case Direct:
		proxy = ""
	}
	env := []string{"NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"} {
		env = append(env, name+"="+proxy)
	}
	return env
}
