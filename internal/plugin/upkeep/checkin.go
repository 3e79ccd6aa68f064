package upkeep

import (
	"context"
	"errors"
	"time"

	"magpie/internal/plugin/host"
	"magpie/internal/store"
)

// When the gateway looks for check-ins that are due.
const (
	FirstCheckIn = 2 * time.Minute
	CheckInEvery = 30 * time.Minute
)

// The outcomes of a check-in that magpie treats apart. The others are done, ineligible and inactive.
const (
	Claimed = "claimed"
	Captcha = "captcha"
	Failed  = "failed"
)

// CheckIn is what came of an account's last check-in.
type CheckIn struct {
	Outcome string    `json:"outcome"`
	Credit  float64   `json:"credit,omitzero"`
	Streak  int       `json:"streak,omitzero"`
	Message string    `json:"message,omitzero"`
	At      time.Time `json:"at"`
	Next    time.Time `json:"next"` // it is not tried again before this
}

const (
	day = 24 * time.Hour
	// The vendors that have check-ins count their days in UTC+8.
	vendorOffset = 8 * time.Hour
)

// nextTry follows an outcome. until is the time that the plugin named, or zero.
func nextTry(outcome string, until, now time.Time) time.Time {
	midnight := now.Add(vendorOffset).Truncate(day).Add(-vendorOffset)
	switch {
	case outcome == Claimed, outcome == Captcha:
		return midnight.Add(day)
	case until.After(now.Add(day)):
		return now.Add(day)
	case until.After(now):
		return until
	case outcome == Failed:
		return now
	case until.IsZero() && now.Sub(midnight) < day/2:
		return now // the vendor's own day may not have begun
	}
	return midnight.Add(day)
}

// CheckIns returns each account's last check-in, by its key.
func CheckIns(dir *store.Dir) (map[string]CheckIn, error) {
	doc, err := store.Read[document](dir, file)
	return doc.CheckIns, err
}

// CheckInAll checks in the accounts of those providers that are due or, with evenIfDone, all of them.
func CheckInAll(ctx context.Context, h *host.Host, providers []*host.Provider, evenIfDone bool) error {
	unlock, err := h.Dir.LockTeam(ctx, "check-in")
	if err != nil {
		return err
	}
	defer unlock()
	last, err := CheckIns(h.Dir)
	if err != nil {
		return err
	}
	accounts, err := accountsOf(h, providers)
	for _, account := range accounts {
		if evenIfDone || !time.Now().Before(last[account.ID].Next) {
			err = errors.Join(err, checkIn(ctx, h, account))
		}
	}
	return err
}

func checkIn(ctx context.Context, h *host.Host, account signedIn) error {
	var answer struct {
		CheckIn
		Until time.Time `json:"until"`
	}
	if err := h.CallFor(ctx, account.provider, account.ID, "checkIn", nil, &answer); err != nil {
		answer.CheckIn = CheckIn{Outcome: Failed, Message: err.Error()}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	answer.At = time.Now().UTC().Truncate(time.Second)
	answer.Next = nextTry(answer.Outcome, answer.Until, answer.At)
	if answer.Outcome == Captcha {
		h.Log.Warn("a check-in needs a captcha, so make it yourself at the vendor", "account", account.ID)
	}
	return store.Update(h.Dir, file, func(doc *document) error {
		if doc.CheckIns == nil {
			doc.CheckIns = map[string]CheckIn{}
		}
		doc.CheckIns[account.ID] = answer.CheckIn
		return nil
	})
}
