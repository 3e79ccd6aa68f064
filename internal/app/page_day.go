package app

import (
	"cmp"
	"context"
	"slices"
	"time"
	_ "time/tzdata" // a browser may name a zone that the system has no file for

	"magpie/internal/ledger"
	"magpie/internal/problem"
)

// The answer to usage:day. Like a page's other reads, it holds no account, key, session or folder.
type (
	pageDay struct {
		Date  string `json:"date"`
		Today string `json:"today"`
		From  string `json:"from,omitempty"`
		pageTotals
		Currency string       `json:"currency"`
		Rate     float64      `json:"rate"` // of the currency to the dollar
		Agents   []*pageAgent `json:"agents"`
		Days     []pageDate   `json:"days"`
	}
	pageTotals struct {
		Calls      int64   `json:"calls"`
		Errors     int64   `json:"errors"`
		Input      int64   `json:"input"`
		Output     int64   `json:"output"`
		CacheRead  int64   `json:"cacheRead"`
		CacheWrite int64   `json:"cacheWrite"`
		Cost       float64 `json:"cost"`
		Unpriced   int64   `json:"unpriced"`
	}
	pageAgent struct {
		pageRow
		Icon string `json:"icon"`
		pageTotals
		Models []*pageAgentModel `json:"models"`
	}
	pageAgentModel struct {
		Provider string `json:"provider"`
		Model    string `json:"model"`
		pageTotals
	}
	pageDate struct {
		Date   string  `json:"date"`
		Calls  int64   `json:"calls"`
		Tokens int64   `json:"tokens"`
		Cost   float64 `json:"cost"`
	}
)

// daysShown is how far back the list of days goes, at the least.
const daysShown = 366

func (a *App) dayForPage(ctx context.Context, read *PageRead) (*pageDay, error) {
	zone, err := time.LoadLocation(cmp.Or(read.Params.Zone, "Local"))
	if err != nil {
		return nil, problem.Invalid("tz", "usage.pageZone", "%.40q is not a time zone such as Europe/Paris", read.Params.Zone)
	}
	today := time.Now().In(zone).Format(time.DateOnly)
	day := &pageDay{Date: cmp.Or(read.Params.Date, today), Today: today, From: read.Params.From, Currency: "usd", Rate: 1}
	last, err := middayOf("date", day.Date, zone)
	if err != nil {
		return nil, err
	}
	filter := ledger.Filter{Since: ledger.MidnightIn(zone, last, -daysShown), Until: ledger.MidnightIn(zone, last, 1)}
	first := cmp.Or(day.From, day.Date)
	if day.From == "all" {
		first = ""
		filter.Since = time.Time{}
	} else if from, err := middayOf("from", first, zone); err != nil {
		return nil, err
	} else if from.Before(filter.Since) {
		filter.Since = ledger.MidnightIn(zone, from, 0)
	}

	_ = a.Usage.Problem(ctx) // which has the latest rows written
	err = a.Ledger.EachDay(ctx, filter, zone, func(date string, lane *ledger.Lane, totals *ledger.Totals) {
		day.addToDate(date, totals)
		if date >= first {
			day.addToAgent(lane, totals)
		}
	})
	if day.From == "all" {
		day.From = day.Date
		if len(day.Days) > 0 {
			day.From = day.Days[0].Date
		}
	}
	a.labelAgents(day.Agents)
	return day, err
}

// middayOf avoids midnight, which some zones skip.
func middayOf(field, date string, zone *time.Location) (time.Time, error) {
	at, err := time.ParseInLocation(time.DateTime, date+" 12:00:00", zone)
	if err != nil {
		return at, problem.Invalid(field, "usage.pageDate", "%.40q is not a date such as 2026-01-31", date)
	}
	return at, nil
}

func (t *pageTotals) add(more *ledger.Totals) {
	t.Calls += more.Calls
	t.Errors += more.Errors
	t.Input += more.Input
	t.Output += more.Output
	t.CacheRead += more.CacheRead
	t.CacheWrite += more.CacheWrite
	t.Cost += more.Cost
	t.Unpriced += more.Unpriced
}

func (d *pageDay) addToDate(date string, totals *ledger.Totals) {
	if len(d.Days) == 0 || d.Days[len(d.Days)-1].Date != date {
		d.Days = append(d.Days, pageDate{Date: date})
	}
	latest := &d.Days[len(d.Days)-1]
	latest.Calls += totals.Calls
	latest.Tokens += totals.Tokens()
	latest.Cost += totals.Cost
}

func (d *pageDay) addToAgent(lane *ledger.Lane, totals *ledger.Totals) {
	d.add(totals)
	at := slices.IndexFunc(d.Agents, func(known *pageAgent) bool { return known.ID == lane.Agent })
	if at < 0 {
		at = len(d.Agents)
		d.Agents = append(d.Agents, &pageAgent{pageRow: pageRow{lane.Agent, lane.Agent}})
	}
	agent := d.Agents[at]
	agent.add(totals)
	if lane.Model == "" { // the requests reached none
		return
	}
	at = slices.IndexFunc(agent.Models, func(m *pageAgentModel) bool { return m.Provider == lane.Provider && m.Model == lane.Model })
	if at < 0 {
		at = len(agent.Models)
		agent.Models = append(agent.Models, &pageAgentModel{Provider: lane.Provider, Model: lane.Model})
	}
	agent.Models[at].add(totals)
}

// labelAgents names the agents, and puts the costliest agents and models first.
func (a *App) labelAgents(agents []*pageAgent) {
	roster, _ := a.Roster() // it still has the built-in agents
	for _, agent := range agents {
		if known := roster.Find(agent.ID); known != nil {
			agent.Name = known.Name
			agent.Icon = known.Icon
		}
		slices.SortFunc(agent.Models, func(x, y *pageAgentModel) int {
			return cmp.Or(cmp.Compare(y.Cost, x.Cost), cmp.Compare(x.Model, y.Model))
		})
	}
	slices.SortFunc(agents, func(x, y *pageAgent) int { return cmp.Or(cmp.Compare(y.Cost, x.Cost), cmp.Compare(x.ID, y.ID)) })
}
