package agent

import (
	"slices"
	"strings"

	"magpie/internal/confedit"
)

// proxyVariables name a proxy that agents would use for the gateway too. Several
// take even the one that is meant for HTTPS.
var proxyVariables = []string{"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}

// proxyBypass is the variable, and its value, that would keep an agent's requests
// to the gateway from a proxy. Both are empty if no proxy is in the way.
func (e *Env) proxyBypass() (name, hosts string) {
	proxy := slices.IndexFunc(proxyVariables, func(name string) bool { return e.lookUp(name) != "" })
	if proxy < 0 {
		return "", ""
	}
	e.Used[proxyVariables[proxy]] = "set" // its address may hold a password
	if name = "NO_PROXY"; e.get("no_proxy") != "" {
		name = "no_proxy"
	}
	if hosts = e.get(name); coversLoopback(hosts) {
		return "", ""
	}
	return name, strings.TrimPrefix(hosts+",127.0.0.1", ",")
}

func coversLoopback(hosts string) bool { return hosts == "*" || strings.Contains(hosts, "127.0.0.") }

// bypassProxy sets that variable among an agent's own, unless the user has.
func (k Keys) bypassProxy() {
	if name, hosts := k.wiring.Env.proxyBypass(); name != "" {
		k.seed(name, hosts)
	}
}

// holdsBypass reports whether one of the edits has left that variable in its file.
func holdsBypass(edits []confedit.Edit, name string) bool {
	return slices.ContainsFunc(edits, func(edit confedit.Edit) bool {
		if !slices.Contains(edit.Path, name) {
			return false
		}
		doc, err := confedit.Load(edit.File, edit.Format)
		return err == nil && coversLoopback(strings.Trim(string(doc.Get(edit.Path)), `"`))
	})
}
