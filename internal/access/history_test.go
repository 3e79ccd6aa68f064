package access

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"magpie/internal/postgres/pgtest"
	"magpie/internal/wire"
)

func TestLimitCountsEachNameWhileItHadIt(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		at := func(hour int) time.Time { return time.Unix(int64(hour)*3600, 0) }
		spends := []Spend{ // one an hour
			{Model: "a/m", Usage: wire.Usage{Input: 1}},
			{Model: "b/m", Usage: wire.Usage{Input: 10}}, // another provider had this id then
			{Model: "b/m", Usage: wire.Usage{Input: 100}},
			{Model: "a/m", Usage: wire.Usage{Input: 1000}}, // and this one
			{Model: "a/m", Usage: wire.Usage{Input: 10000}},
		}
		guard := guardOn(d, func(_ context.Context, _ string, since time.Time) ([]Spend, error) {
			return slices.Clone(spends[max(since.Unix()/3600, 0):]), nil
		})
		ring := Keyring{Keys: []Key{{ID: "k", Limits: []Limit{{Period: "total", Tokens: 1, Model: "a/*"}}}}}
		ring.Rename(strings.NewReplacer("a/", "b/").Replace, at(2))
		ring.Rename(strings.NewReplacer("b/", "a/").Replace, at(4))
		readings, err := guard.Readings(t.Context(), &ring.Keys[0])
		if err != nil || readings[0].UsedTokens != 10101 {
			t.Errorf("got %+v, %v", readings, err)
		}
	})
}

func TestBillionsOfTokensSurviveARestart(t *testing.T) {
	pgtest.Both(t, func(t *testing.T, d *pgtest.Database) {
		guard := guardOn(d, func(context.Context, string, time.Time) ([]Spend, error) {
			return []Spend{{Model: "a/m", Usage: wire.Usage{Input: 3e9}}}, nil
		})
		readings, err := guard.Readings(t.Context(), &Key{ID: "k", Limits: []Limit{{Period: "month", Tokens: 2e9}}})
		if err != nil || !readings[0].Spent {
			t.Errorf("got %+v, %v", readings, err)
		}
	})
}
