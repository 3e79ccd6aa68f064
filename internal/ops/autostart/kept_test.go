package autostart

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestOnlyATeamsServiceKeepsTheDatabasesVariables(t *testing.T) {
	environ := []string{"MAGPIE_SECRET=a", "PGPASSWORD=b", "PGSSLMODE=verify-full", "OPENAI_API_KEY=c"}
	for inTeam, want := range map[bool]string{true: "MAGPIE_SECRET PGPASSWORD PGSSLMODE", false: "MAGPIE_SECRET"} {
		if got := strings.Join(slices.Sorted(maps.Keys(keptVariables(environ, inTeam))), " "); got != want {
			t.Errorf("in a team: %v; got %s", inTeam, got)
		}
	}
}
