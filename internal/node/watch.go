package node

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"magpie/internal/pause"
)

const (
	// watchInterval is how often the gateway looks for edits made by hand. Polling
	// sees through symbolic links and network mounts, which notifications do not.
	watchInterval = 400 * time.Millisecond
	settleTime    = 40 * time.Millisecond
)

// stamps records files as they were; nil stands for a missing one.
type stamps map[string]os.FileInfo

func (s stamps) add(path string) { s[path], _ = os.Stat(path) }

func stampDocuments(folder string) stamps {
	s := stamps{}
	for _, path := range Documents(folder) {
		s.add(path)
	}
	return s
}

// Documents lists the JSON files of a config folder.
func Documents(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".json") {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// again records the same files as they are now, and any new document.
func (s stamps) again(folder string) stamps {
	now := stampDocuments(folder)
	for path := range s {
		if _, done := now[path]; !done {
			now.add(path)
		}
	}
	return now
}

func (s stamps) equal(other stamps) bool {
	return maps.EqualFunc(s, other, func(a, b os.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
	})
}

func (s *Server) watchEdits(ctx context.Context) {
	tick := time.NewTicker(watchInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if s.loadIfEdited(ctx) {
			s.Node.OnChange(ctx)
		}
	}
}

func (s *Server) loadIfEdited(ctx context.Context) (loaded bool) {
	s.Node.reloading.Lock()
	defer s.Node.reloading.Unlock()
	now := s.watched.again(s.Node.Dir.Path())
	edited := !now.equal(s.watched)
	if !edited && s.teamRevision == s.Node.team.revision() {
		return false
	}
	// An editor empties a file, or moves it aside, just before it writes it.
	if edited && (!pause.For(ctx, settleTime) || !now.equal(now.again(s.Node.Dir.Path()))) {
		return false
	}
	wasBroken := s.configErr != nil
	// Listings, renewed tokens and saves of a plugin are all edits, and none of them asks for its new code.
	err := s.Node.Host.KeepingCode(s.load)
	switch {
	case err != nil && ctx.Err() == nil:
		s.Node.Log.Error("keeping the last good configuration", "error", err)
	case err == nil && wasBroken:
		s.Node.Log.Info("the configuration loads again")
	}
	return err == nil
}
