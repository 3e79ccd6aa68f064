package usage

import (
	"context"
	"time"

	"magpie/internal/control"
	"magpie/internal/ledger"
)

// SessionStatus is how one session stands, for an agent's status line.
type SessionStatus struct {
	// Model is the seat's that answered last; it is empty before the first answer.
	Model string `json:"model"`
	// Substitute is the model that the vendor named, if that is another.
	Substitute string        `json:"substitute,omitempty"`
	Totals     ledger.Totals `json:"totals"`
	// Window is the fullest of that seat's plan, if it is known.
	Window *QuotaWindow `json:"window,omitzero"`
}

type sessionName struct {
	Agent string `json:"agent"`
	ID    string `json:"id"`
}

const sessionStatusQuery control.Query[sessionName, SessionStatus] = "session-status"

// SessionStatus asks the running gateway, which asks no vendor.
func (s *Service) SessionStatus(ctx context.Context, agent, id string) (SessionStatus, error) {
	return sessionStatusQuery.Ask(ctx, s.node.Control, sessionName{agent, id})
}

func (s *Service) readSessionStatus(ctx context.Context, name sessionName) (status SessionStatus, err error) {
	s.flushUsage(ctx)
	session, err := s.node.Ledger.Session(ctx, name.Agent, name.ID)
	if session == nil || name.ID == "" {
		return status, err
	}
	status.Totals = session.Totals
	entry, err := s.lastAnswer(ctx, session)
	if entry == nil {
		return status, err
	}
	snapshot, _ := s.node.Snapshot(ctx) // the gateway always has one
	status.Model = entry.Provider + "/" + entry.Model
	status.Substitute = substituteIn(snapshot, entry)
	p := snapshot.Provider(entry.Provider)
	if p == nil {
		return status, nil
	}
	for _, account := range p.Accounts {
		if w := fullestWindow(s.node.Router.Health(p, account).Reading, entry.Model); w != nil && account.ID == entry.ProviderKeyID {
			status.Window = new(quotaWindow(*w))
		}
	}
	return status, nil
}

// lastAnswer looks only at the end of a session, so that it is as quick in a long ledger as in a short one.
func (s *Service) lastAnswer(ctx context.Context, session *ledger.Session) (*ledger.Entry, error) {
	const (
		lookBack    = 30 * time.Minute
		mostEntries = 20
	)
	filter := ledger.RequestFilter{Session: session.ID, Filter: ledger.Filter{Since: session.Last.Add(-lookBack), Until: session.Last.Add(time.Second)}}
	// A list also counts every request of the period, so it is read only after a failure.
	if latest, err := s.node.Ledger.Find(ctx, filter, ""); err == nil && isAnswer(latest) {
		return latest, nil
	}
	entries, _, err := s.node.Ledger.Requests(ctx, filter, ledger.Page{Limit: mostEntries})
	for i := range entries {
		if isAnswer(&entries[i]) {
			return &entries[i], err
		}
	}
	return nil, err
}

func isAnswer(entry *ledger.Entry) bool { return entry.Fault == "" && entry.Kind == "" }
