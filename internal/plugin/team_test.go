package plugin

import "testing"

func TestWhenAReplicaLacksAPluginsHooks(t *testing.T) {
	remote := Source{Origin: FromNPM, Name: "guard"}
	pinned := func(version string, seesNoRequests bool) Entry {
		return Entry{TeamFacts: TeamFacts{Pin: version, SeesNoRequests: seesNoRequests}}
	}
	for name, c := range map[string]struct {
		Installed
		lacks bool
	}{
		"missing":                       {Installed{Entry: pinned("2", false), Err: ErrNotInstalled}, true},
		"missing, and of no known kind": {Installed{Err: ErrNotInstalled}, true},
		"missing, with no hooks":        {Installed{Entry: pinned("2", true), Err: ErrNotInstalled}, false},
		"missing, and off":              {Installed{Entry: Entry{Off: true}, Err: ErrNotInstalled}, false},
		"from before it had hooks":      {Installed{Entry: pinned("2", false), Manifest: Manifest{Version: "1"}}, true},
		"with its earlier hooks":        {Installed{Entry: pinned("2", false), Manifest: Manifest{Version: "1", Hooks: "h.js"}}, false},
		"whole":                         {Installed{Entry: pinned("2", false), Manifest: Manifest{Version: "2", Middleware: "m.js"}}, false},
	} {
		c.Source = remote
		if got := c.LacksHooks(); got != c.lacks {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
