package node

import (
	"net/http"
	"slices"

	"magpie/internal/access"
	"magpie/internal/metrics"
	"magpie/internal/plugin"
	"magpie/internal/plugin/tools"
	"magpie/internal/version"
)

// mountEndpoints adds the endpoints that are the node's own.
func (s *Server) mountEndpoints() {
	s.Gateway.HandleOpen("GET /healthz", http.HandlerFunc(s.serveHealth))
	s.Gateway.HandleOpen("GET /readyz", http.HandlerFunc(s.serveReadiness))
	s.Gateway.Handle("GET /metrics", access.Metrics, http.HandlerFunc(s.serveMetrics))

	pluginTools := &tools.Server{Version: version.Name(), Host: s.Node.Host, Guard: s.Node.Guard, State: s.toolsState}
	s.Gateway.Handle(tools.Path, access.Tools, pluginTools)
	s.Gateway.Handle(tools.Path+"/{plugin...}", access.Tools, pluginTools)
}

func (s *Server) serveMetrics(w http.ResponseWriter, _ *http.Request) {
	_ = s.Node.Ledger.Flush() // rows are counted as they leave its queue, saved or not
	var page metrics.Page
	page.Process(version.Name(), s.started)
	s.Node.metrics.Write(&page)
	w.Header().Set("Content-Type", metrics.ContentType)
	w.Write(page.Bytes())
}

func (s *Server) toolsState() (on, anyPlugin bool) {
	snapshot := s.Node.current.Load()
	mayGiveTools := func(p *plugin.Installed) bool { return p.Active() && len(p.Server) > 0 }
	return snapshot.ToolsOn, slices.ContainsFunc(snapshot.Plugins, mayGiveTools)
}
