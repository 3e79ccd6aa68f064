package usage

import (
	"cmp"
	"context"
	"time"

	"github.com/gen2brain/beeep"

	"magpie/internal/control"
	"magpie/internal/format"
	"magpie/internal/health"
	"magpie/internal/pause"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/settings"
	"magpie/internal/wire"
)

const (
	// nearlySpent is the percentage of a window from which the user is told.
	nearlySpent = 90
	noticeCheck = 3 * time.Second
)

// NoticeKind is what has happened to an account.
type NoticeKind string

// The kinds.
const (
	NoticeLow     NoticeKind = "low"
	NoticeMoved   NoticeKind = "moved"
	NoticeExpired NoticeKind = "expired"
)

// A Notice is news of one account, for as long as it holds.
type Notice struct {
	Kind     NoticeKind      `json:"kind"`
	Provider string          `json:"provider"`
	Account  string          `json:"account"`
	Message  problem.Message `json:"message"`
}

const noticesQuery control.Query[control.None, []Notice] = "notices"

// Notices tells of plans that are nearly spent, requests that have moved to
// another seat, and sign-ins that have expired. It asks no vendor.
func (s *Service) Notices(ctx context.Context) ([]Notice, error) {
	return noticesQuery.AskOr(ctx, s.node.Control, control.None{}, s.readNotices)
}

func (s *Service) readNotices(ctx context.Context, _ control.None) (notices []Notice, err error) {
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	for _, p := range snapshot.Providers {
		for _, account := range p.Accounts {
			if !p.Off && !account.Off {
				notices = append(notices, s.noticesOf(p, account)...)
			}
		}
	}
	return notices, nil
}

func (s *Service) noticesOf(p *provider.Provider, account *provider.Account) (notices []Notice) {
	add := func(kind NoticeKind, message problem.Message) {
		notices = append(notices, Notice{kind, p.ID, account.ID, message})
	}
	name := p.ID
	if len(p.Accounts) > 1 {
		name += " (" + cmp.Or(account.Name, account.ID) + ")"
	}
	if account.Expired {
		add(NoticeExpired, problem.Say("notice.expired", "the sign-in of %s has expired; `magpie login %s` renews it", name, p.ID))
	}
	learned := s.node.Router.Health(p, account)
	if learned.LoginExpired {
		add(NoticeExpired, health.LoginExpired(p))
	}
	if w := fullestWindow(learned.Reading, ""); w != nil && w.Used >= nearlySpent {
		add(NoticeLow, lowMessage(name, w))
	}
	if learned.Move != nil {
		add(NoticeMoved, moveMessage(name, learned.Move))
	}
	return notices
}

// fullestWindow is the window of a plan that will stop it first, for a model or for any. It may be nil.
func fullestWindow(reading *route.Reading, model string) (fullest *provider.Window) {
	if reading == nil {
		return nil
	}
	for _, w := range reading.Windows {
		if !w.ResetsAt.IsZero() && w.ResetsAt.Before(time.Now()) {
			w.Used = 0
		}
		counts := !w.Aside && !w.Unlimited && !w.UsedUnknown && (model == "" || w.Counts(model))
		if counts && (fullest == nil || w.Used > fullest.Used) {
			fullest = &w
		}
	}
	return fullest
}

func lowMessage(name string, w *provider.Window) problem.Message {
	if w.ResetsAt.IsZero() {
		return problem.Say("notice.low", "%s has used %s of its %s allowance", name, format.Percent(w.Used), w.Name)
	}
	renews := format.Time(w.ResetsAt, time.Now())
	return problem.Say("notice.lowUntil", "%s has used %s of its %s allowance, which renews at %s", name, format.Percent(w.Used), w.Name, renews)
}

func moveMessage(name string, move *route.Move) problem.Message {
	to := move.Provider + "/" + move.Model
	if move.Account != "" {
		to += " (" + move.Account + ")"
	}
	if move.Fault == wire.FaultQuota || move.Fault == wire.FaultCredit {
		return problem.Say("notice.ranOut", "%s ran out, and requests moved to %s", name, to)
	}
	return problem.Say("notice.moved", "%s failed, and requests moved to %s", name, to)
}

// notifyDesktop shows each notice once, as it begins to hold.
func (s *Service) notifyDesktop(ctx context.Context) {
	type subject struct {
		kind              NoticeKind
		provider, account string
	}
	told := map[subject]bool{}
	for pause.For(ctx, noticeCheck) {
		if snapshot, _ := s.node.Snapshot(ctx); !settings.Notifications.Of(snapshot.Settings) { // the gateway always has one
			continue
		}
		notices, _ := s.readNotices(ctx, control.None{})
		holding := map[subject]bool{}
		for _, notice := range notices {
			about := subject{notice.Kind, notice.Provider, notice.Account}
			holding[about] = true
			if !told[about] {
				go s.show(notice) // a desktop that does not answer must not hold up a stop
			}
		}
		told = holding
	}
}

func (s *Service) show(notice Notice) {
	if err := beeep.Notify("magpie", notice.Message.Text, ""); err != nil {
		s.node.Log.Warn("a desktop notification was not shown", "error", err)
	}
}
