package gateway

import (
	"io"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"magpie/internal/access"
	"magpie/internal/gateway/modellist"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/wire"
)

// listModels serves the lists, and each of their entries alone.
func (g *Gateway) listModels(w http.ResponseWriter, r *http.Request) {
	if g.relayChatGPTModels(w, r) {
		return
	}
	snapshot := g.options.Snapshot()
	caller := CallerFrom(r.Context())
	id := r.PathValue("id")
	visible := snapshot.Agents[caller.Agent].Visible
	listings := slices.DeleteFunc(slices.Clone(snapshot.Table.Listings()), func(l route.Listing) bool {
		if id != "" {
			return l.ID != id || !mayReach(caller, l)
		}
		classifier := l.Model.Decides && !slices.ContainsFunc(wire.APIs, l.Model.Speaks)
		return classifier || l.Model.NoText || !mayReach(caller, l) || (visible != nil && !visible(l.ID))
	})
	form := modellist.Form{Gemini: apiOf(r) == wire.Gemini, ForGateway: r.URL.Query().Has(provider.GatewayQuery)}
	var reply any
	switch {
	case id != "" && len(listings) == 0:
		WriteError(w, r, wire.Errorf(http.StatusNotFound, wire.FaultModel, "no model is listed as %.200q", id))
		return
	case id != "":
		reply = modellist.Entry(listings[0], form)
	case r.URL.Query().Get("format") == "text":
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		for _, l := range listings {
			_, _ = io.WriteString(w, l.ID+"\n")
		}
		return
	default:
		reply = modellist.List(listings, form)
	}
	body, err := json.Marshal(reply, json.Deterministic(true))
	if err != nil {
		WriteError(w, r, wire.Errorf(http.StatusInternalServerError, wire.FaultServer, "the model list cannot be written: %v", err))
		return
	}
	writeJSON(w, http.StatusOK, body)
}

func mayReach(caller *access.Caller, l route.Listing) bool {
	return caller.Model(l.ID) && (l.Provider == nil || !caller.Restricted() ||
		slices.ContainsFunc(l.Provider.Accounts, func(a *provider.Account) bool { return caller.Account(l.Provider.ID, a.ID, a.Name) }))
}
