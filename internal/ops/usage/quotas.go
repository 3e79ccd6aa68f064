package usage

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"magpie/internal/contain"
	"magpie/internal/control"
	"magpie/internal/pause"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/wire"
)

// AccountQuota is an account's allowance, as last read.
type AccountQuota struct {
	Provider string `json:"provider"`
	Name     string `json:"name"` // the provider's
	Kind     string `json:"kind"` // subscription, plan, balance or limits; empty if there is nothing to read
	Account  string `json:"account"`
	User     string `json:"user,omitempty"`

	Plan    string           `json:"plan,omitempty"`
	ReadAt  time.Time        `json:"readAt,omitzero"`
	Until   time.Time        `json:"until,omitzero"`
	Renew   string           `json:"renew,omitempty"`
	Balance string           `json:"balance,omitempty"`
	Error   problem.Message  `json:"error,omitzero"`
	Windows []QuotaWindow    `json:"windows"`
	Resets  *provider.Resets `json:"resets,omitzero"`

	Exhausted    bool         `json:"exhausted,omitzero"` // full, at its cap, or resting for want of quota or credit
	Rests        []route.Rest `json:"rests,omitempty"`
	LastServedAt time.Time    `json:"lastServedAt,omitzero"`
	Last         bool         `json:"last,omitzero"` // of its provider's accounts, it served most recently
}

// QuotaWindow is an allowance that renews.
type QuotaWindow struct {
	provider.Window
	// Percentages; nil if the vendor gave no figure.
	Used      *float64 `json:"used,omitzero"`
	Remaining *float64 `json:"remaining,omitzero"`
}

// accountsQuestion asks after the accounts that Name names, or all of them.
type accountsQuestion struct {
	Name     string `json:"name"`
	MaxAgeMs int64  `json:"maxAgeMs"`
}

const accountsQuery control.Query[accountsQuestion, []AccountQuota] = "accounts"

// AccountStates reports on every key and sign-in that is on: its allowance, read
// anew if the last reading is older than maxAge, and its rests in the running
// gateway or the team. A name narrows it to one provider or account.
func (s *Service) AccountStates(ctx context.Context, name string, maxAge time.Duration) ([]AccountQuota, error) {
	return accountsQuery.AskOr(ctx, s.node.Control, accountsQuestion{name, maxAge.Milliseconds()}, s.readAccountsWhileStopped)
}

func (s *Service) readAccountsWhileStopped(ctx context.Context, question accountsQuestion) ([]AccountQuota, error) {
	if err := s.node.HearOfRests(ctx); err != nil {
		return nil, err
	}
	return s.readAccounts(ctx, question)
}

// WithQuotas keeps the accounts that have an allowance or balance to read.
func WithQuotas(accounts []AccountQuota) []AccountQuota {
	return slices.DeleteFunc(slices.Clone(accounts), func(q AccountQuota) bool { return q.Kind == "" })
}

func (s *Service) readAccounts(ctx context.Context, question accountsQuestion) ([]AccountQuota, error) {
	snapshot, judge, err := s.node.Health(ctx)
	if err != nil {
		return nil, err
	}
	const patience = 15 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	var found []*AccountQuota
	var reading sync.WaitGroup
	named := snapshot.Provider(question.Name)
	for _, p := range snapshot.Providers {
		for _, account := range p.Accounts {
			wanted := question.Name == "" || p == named || (named == nil && route.IsAccount(p, account, question.Name))
			if wanted && !p.Off && !account.Off {
				q := new(AccountQuota)
				found = append(found, q)
				read := func() {
					*q = s.readAccount(ctx, p, account, time.Duration(question.MaxAgeMs)*time.Millisecond)
					// A reading's error is plain text, and health has the same cause in every language.
					if report := judge.Account(p, account); !q.Error.IsZero() && !report.Serves() && !account.Expired {
						q.Error = report.Reason
					}
				}
				reading.Go(func() {
					if contain.Panic("reading an allowance", read) {
						*q = AccountQuota{Provider: p.ID, Account: account.ID, Error: problem.Describe(contain.ErrPanicked)}
					}
				})
			}
		}
	}
	reading.Wait()
	if len(found) == 0 && question.Name != "" {
		return s.readUser(ctx, question)
	}

	accounts := make([]AccountQuota, len(found))
	for i, q := range found {
		accounts[i] = *q
		accounts[i].Last = !q.LastServedAt.IsZero() && !slices.ContainsFunc(found, func(other *AccountQuota) bool {
			return other.Provider == q.Provider && other.LastServedAt.After(q.LastServedAt)
		})
	}
	return accounts, nil
}

// readUser finds accounts by the name that their vendor gives in a reading.
func (s *Service) readUser(ctx context.Context, question accountsQuestion) ([]AccountQuota, error) {
	all, err := s.readAccounts(ctx, accountsQuestion{MaxAgeMs: question.MaxAgeMs})
	accounts := slices.DeleteFunc(all, func(q AccountQuota) bool { return !strings.EqualFold(q.User, question.Name) })
	if err == nil && len(accounts) == 0 {
		err = problem.NotFound("quota.unknown", "%q names no provider or account that is on; `magpie providers` lists them", question.Name)
	}
	return accounts, err
}

func (s *Service) readAccount(ctx context.Context, p *provider.Provider, account *provider.Account, maxAge time.Duration) AccountQuota {
	q := AccountQuota{Provider: p.ID, Name: cmp.Or(p.Name, p.ID), Account: account.ID, User: account.Name}
	if reading := s.node.Router.Read(ctx, p, account, maxAge); reading != nil {
		q.User = cmp.Or(reading.User, q.User)
		q.Plan = reading.Plan
		q.ReadAt = reading.At.Truncate(time.Second)
		q.Until = reading.Until
		q.Renew = reading.Renew
		q.Balance = reading.Balance
		q.Error = problem.Verbatim(reading.Error)
		q.Resets = reading.Resets
		q.Exhausted = reading.Exhausted(p.Cap)
		for _, w := range reading.Windows {
			q.Windows = append(q.Windows, quotaWindow(w))
		}
	} else if account.Quota != nil {
		q.Error = problem.Say("quota.pending", "the vendor has not answered yet")
	}
	switch {
	case account.Quota == nil && q.ReadAt.IsZero() && !account.Learns:
	case account.Subscription:
		q.Kind = "subscription"
	case len(q.Windows) > 0 || q.Plan != "" || account.Metered:
		q.Kind = "plan"
	default:
		q.Kind = "balance"
	}

	health := s.node.Router.Health(p, account)
	q.Rests = health.Rests
	q.LastServedAt = health.LastServed
	q.Exhausted = q.Exhausted || slices.ContainsFunc(q.Rests, func(r route.Rest) bool {
		return (r.Fault == wire.FaultQuota || r.Fault == wire.FaultCredit) && (r.Model == "" || len(q.Windows) == 0)
	})
	limits, heardAt := s.node.Router.RateLimits(p, account)
	for _, w := range limits {
		q.Kind = cmp.Or(q.Kind, "limits")
		q.ReadAt = cmp.Or(q.ReadAt, heardAt.Truncate(time.Second))
		q.Windows = append(q.Windows, quotaWindow(w))
	}
	return q
}

// NotKnown reports whether the account has an allowance of which its vendor has told nothing.
func (q *AccountQuota) NotKnown() bool {
	return q.Kind != "" && len(q.Windows) == 0 && q.Balance == "" && q.Error.IsZero()
}

func quotaWindow(w provider.Window) QuotaWindow {
	if !w.ResetsAt.IsZero() && w.ResetsAt.Before(time.Now()) {
		w.Used = 0
		w.Amount = 0
	}
	if w.UsedUnknown {
		return QuotaWindow{Window: w}
	}
	return QuotaWindow{w, new(w.Used), new(max(100-w.Used, 0))}
}

// WaitForQuota returns the first of the named provider's accounts, or the named
// account, to have allowance again. Each time that none has, it calls waiting.
func (s *Service) WaitForQuota(ctx context.Context, name string, waiting func([]AccountQuota)) (AccountQuota, error) {
	if strings.TrimSpace(name) == "" {
		return AccountQuota{}, problem.NotFound("quota.noName", "name a provider or an account")
	}
	// Vendors are asked ever less often, up to once a minute.
	for interval := time.Second; ; interval = min(interval*3/2, time.Minute) {
		accounts, err := s.AccountStates(ctx, name, 0)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return AccountQuota{}, err
		}
		if len(accounts) == 1 { // a reading that fails would not give the user's name again
			name = accounts[0].Provider + "/" + accounts[0].Account
		}
		wait := interval
		for _, q := range accounts {
			if !q.Exhausted && q.Error.IsZero() {
				return q, nil
			}
			if until := time.Until(q.BackAt()); until > 0 {
				wait = min(wait, until)
			}
		}
		waiting(accounts)
		if !pause.For(ctx, wait) {
			return AccountQuota{}, ctx.Err()
		}
	}
}

// BackAt is when an exhausted account should serve again; zero if not known.
func (q *AccountQuota) BackAt() (at time.Time) {
	var fullest float64
	for _, w := range q.Windows {
		if used := min(*cmp.Or(w.Used, new(0.0)), 100); !w.Aside && (used > fullest || (used == fullest && w.ResetsAt.After(at))) {
			fullest = used
			at = w.ResetsAt
		}
	}
	if len(q.Rests) > 0 {
		return q.Rests[0].Until
	}
	return at
}
