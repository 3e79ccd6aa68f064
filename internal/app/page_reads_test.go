package app

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"magpie/internal/ledger"
	"magpie/internal/node"
	"magpie/internal/plugin"
	"magpie/internal/problem"
	"magpie/internal/wire"
)

func TestAPageReadsTheTopModelsWithoutTheirProviders(t *testing.T) {
	a, err := Open(node.Options{Home: t.TempDir(), CacheHome: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	a.Ledger.Record(&ledger.Row{Time: time.Now(), Status: 404})
	for i := range 50 {
		a.Ledger.Record(&ledger.Row{
			Time: time.Now(), Provider: fmt.Sprint("p", i%2), Model: fmt.Sprint("m", i/2), Status: 200,
			Charge: ledger.Charge{Usage: wire.Usage{Input: 1e6}, Cost: float64(i)},
		})
	}
	read := PageRead{Name: plugin.ReadUsageSummary}
	read.Params.Period = "7d"
	result, err := a.ReadForPage(t.Context(), &plugin.Installed{Manifest: plugin.Manifest{Permissions: []string{read.Name}}}, read)
	if err != nil {
		t.Fatal(err)
	}
	got, top := result.(*pageUsage), pageModel{Model: "m24", Calls: 2, Input: 2e6, Cost: 48 + 49}
	if got.Calls != 51 || got.Errors != 1 || len(got.Models) != 20 || got.Models[0] != top || got.Models[19].Model != "m5" {
		t.Errorf("got %+v", got)
	}
}

func TestAPageReadsDaysInItsOwnZone(t *testing.T) {
	a, err := Open(node.Options{Home: t.TempDir(), CacheHome: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	for _, hour := range []int{14, 16} { // on either side of midnight in Tokyo
		a.Ledger.Record(&ledger.Row{
			Time: time.Date(2026, 3, 1, hour, 0, 0, 0, time.UTC), Agent: "codex", Provider: "p", Model: "m", Status: 200,
			Charge: ledger.Charge{Usage: wire.Usage{Input: 10, CacheRead: 5}, Cost: float64(hour)},
		})
	}
	read := PageRead{Name: plugin.ReadUsageDay}
	read.Params.Date = "2026-03-02"
	read.Params.Zone = "Asia/Tokyo"
	for from, wantCost := range map[string]float64{"": 16, "2026-03-01": 30, "all": 30} {
		read.Params.From = from
		day, err := a.dayForPage(t.Context(), &read)
		if err != nil {
			t.Fatal(err)
		}
		wantDays := []pageDate{{"2026-03-01", 1, 15, 14}, {"2026-03-02", 1, 15, 16}}
		if day.Cost != wantCost || day.Agents[0].Name != "Codex" || day.Agents[0].Models[0].Cost != wantCost || !slices.Equal(day.Days, wantDays) {
			t.Errorf("from %q: got %+v", from, day)
		}
	}
	read.Params.Date = "tomorrow"
	if _, err := a.dayForPage(t.Context(), &read); problem.FieldOf(err) != "date" {
		t.Errorf("got %v", err)
	}
	read.Params.Zone = "Nowhere/Else"
	if _, err := a.dayForPage(t.Context(), &read); problem.FieldOf(err) != "tz" {
		t.Errorf("got %v", err)
	}
}
