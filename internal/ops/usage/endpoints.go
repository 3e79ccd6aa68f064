package usage

import (
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/access"
	"magpie/internal/control"
	"magpie/internal/gateway"
	"magpie/internal/ledger"
	"magpie/internal/node"
	"magpie/internal/problem"
)

// Mount adds the endpoints and queries that report on usage, routing and quotas.
func (s *Service) Mount(server *node.Server) {
	accountsQuery.Answer(server.Queries, s.readAccounts)
	noticesQuery.Answer(server.Queries, s.readNotices)
	sessionStatusQuery.Answer(server.Queries, s.readSessionStatus)
	server.Go(s.notifyDesktop)
	node.FlushUsage.Answer(server.Queries, func(context.Context, control.None) (control.None, error) {
		return control.None{}, s.node.Ledger.Flush()
	})

	g := server.Gateway
	g.Handle("GET /v1/magpie/usage", access.Anyone, usageEndpoint(s.getUsage))
	g.Handle("GET /v1/magpie/usage/requests", access.Anyone, usageEndpoint(s.getRequests))
	g.Handle("GET /v1/magpie/route", access.Anyone, usageEndpoint(s.getRoute))
	g.Handle("GET /v1/magpie/quotas", access.Quotas, usageEndpoint(s.getQuotas))
}

// usageEndpoint answers with JSON, about the requests that the caller may see.
type usageEndpoint func(*http.Request, Query) (any, error)

func (answer usageEndpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var result any
	q, err := ParseQuery(r.URL.Query())
	if caller := gateway.CallerFrom(r.Context()); !caller.May(access.Usage) {
		// Nor may it learn the accounts' names by trying them as filters.
		q.owner = caller.KeyID
		q.Account = ""
	}
	if err == nil {
		result, err = answer(r, q)
	}

	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	if err != nil {
		status := http.StatusInternalServerError
		kind := "api_error"
		message := err.Error()
		switch {
		case problem.FieldOf(err) != "":
			status = http.StatusBadRequest
			kind = "invalid_request_error"
		case problem.IsNotFound(err):
			status = http.StatusNotFound
			kind = "not_found_error"
		case q.owner != "":
			message = "the ledger cannot be read" // the error holds a path
		}
		w.WriteHeader(status)
		result = map[string]any{"error": map[string]string{"type": kind, "message": message}}
	}
	_ = json.MarshalWrite(w, result, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)) // fails only if the caller left
}

func (s *Service) getUsage(r *http.Request, q Query) (any, error) {
	summary, err := s.Summary(r.Context(), q)
	if err == nil && q.owner != "" {
		summary.Accounts = nil
		summary.Problem = problem.Message{}
	}
	return summary, err
}

func (s *Service) getRequests(r *http.Request, q Query) (any, error) {
	page, err := s.Requests(r.Context(), q)
	if err == nil && q.owner != "" {
		for i := range page.Data {
			page.Data[i].HideAccounts()
		}
	}
	return page, err
}

func (s *Service) getRoute(r *http.Request, q Query) (any, error) {
	entry, err := s.Why(r.Context(), r.URL.Query().Get("id"), q)
	if err != nil {
		return nil, err
	}
	if q.owner != "" {
		entry.HideAccounts()
	}
	decision := struct {
		ledger.Entry
		ledger.Why
	}{*entry, entry.Why}
	decision.Entry.Why = ledger.Why{}
	return decision, nil
}

func (s *Service) getQuotas(r *http.Request, _ Query) (any, error) {
	accounts, err := s.AccountStates(r.Context(), "", time.Minute)
	return struct {
		Object string         `json:"object"`
		Data   []AccountQuota `json:"data"`
	}{"list", WithQuotas(accounts)}, err
}
