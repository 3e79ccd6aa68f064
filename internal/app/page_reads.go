package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"magpie/internal/ledger"
	"magpie/internal/ops/usage"
	"magpie/internal/plugin"
	"magpie/internal/problem"
)

// ErrNotPermitted refuses a page a read that its plugin did not declare.
var ErrNotPermitted = errors.New("it is not in magpie.permissions")

// PageRead is what a plugin's page asks to read.
type PageRead struct {
	Name   string `json:"name"`
	Params struct {
		Period string `json:"period"`
		Date   string `json:"date"`
		From   string `json:"from"`
		Zone   string `json:"tz"`
	} `json:"params"`
}

// What a page reads may leave the machine, so these types hold no account, key,
// session or folder, and share none with what the window itself shows.
type (
	pageRow struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	}
	pageUsage struct {
		Period     string      `json:"period"`
		Since      time.Time   `json:"since"`
		Calls      int64       `json:"calls"`
		Errors     int64       `json:"errors"`
		Input      int64       `json:"input"`
		Output     int64       `json:"output"`
		CacheRead  int64       `json:"cacheRead"`
		CacheWrite int64       `json:"cacheWrite"`
		Cost       float64     `json:"cost"`
		Estimated  int64       `json:"estimated,omitzero"` // how many requests are
		Unpriced   int64       `json:"unpriced,omitzero"`
		Models     []pageModel `json:"models"`
	}
	pageModel struct {
		Model  string  `json:"model"`
		Calls  int64   `json:"calls"`
		Input  int64   `json:"input"`
		Output int64   `json:"output"`
		Cost   float64 `json:"cost"`
	}
)

// ReadForPage answers a read that p declared.
func (a *App) ReadForPage(ctx context.Context, p *plugin.Installed, read PageRead) (any, error) {
	if !slices.Contains(p.Permissions, read.Name) {
		return nil, fmt.Errorf("cannot read %.40q: %w", read.Name, ErrNotPermitted)
	}
	if read.Name == plugin.ReadUsageSummary {
		return a.usageForPage(ctx, cmp.Or(read.Params.Period, "today"))
	}
	if read.Name == plugin.ReadUsageDay {
		return a.dayForPage(ctx, &read)
	}
	s, err := a.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if read.Name == plugin.ReadGroupsList {
		groups := make([]pageRow, len(s.Groups))
		for i, g := range s.Groups {
			groups[i] = pageRow{g.ID, cmp.Or(g.Name, g.ID)}
		}
		return groups, nil
	}
	providers := make([]pageRow, len(s.Providers))
	for i, p := range s.Providers {
		providers[i] = pageRow{p.ID, cmp.Or(p.Name, p.ID)}
	}
	return providers, nil
}

func (a *App) usageForPage(ctx context.Context, period string) (*pageUsage, error) {
	const mostModels = 20
	if !slices.Contains([]string{"today", "7d", "30d"}, period) {
		return nil, problem.Invalid("period", "usage.pagePeriod", "%.40q is not one of today, 7d, 30d", period)
	}
	u, err := a.Usage.Summary(ctx, usage.Query{Period: period})
	if err != nil {
		return nil, err
	}
	byModel := map[string]ledger.Totals{}
	for _, share := range u.Models {
		sum := byModel[share.Model]
		sum.Add(&share.Totals)
		byModel[share.Model] = sum
	}
	delete(byModel, "") // requests that reached no model
	var models []pageModel
	for model, sum := range byModel {
		models = append(models, pageModel{model, sum.Calls, sum.Input, sum.Output, sum.Cost})
	}
	slices.SortFunc(models, func(x, y pageModel) int {
		return cmp.Or(cmp.Compare(y.Cost, x.Cost), cmp.Compare(y.Input+y.Output, x.Input+x.Output), cmp.Compare(x.Model, y.Model))
	})
	models = models[:min(len(models), mostModels)]
	return &pageUsage{period, u.Since, u.Calls, u.Errors, u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Cost, u.Estimated, u.Unpriced, models}, nil
}
