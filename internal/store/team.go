package store

import (
	"context"
	"slices"
	"time"

	"magpie/internal/problem"
)

// Team keeps the documents and locks that several machines share.
type Team interface {
	// Document returns this process's copy of a document, or nil. It never waits.
	Document(name string) []byte
	// Edit replaces a document with what edit makes of its latest content, while
	// no other machine can. An empty result removes it.
	Edit(ctx context.Context, name string, edit func(old []byte) ([]byte, error)) error
	// TryLock takes a lock or fails with ErrLocked. Once it is held, Document
	// shows all that its last holder wrote.
	TryLock(name string) (unlock func(), err error)
}

// ErrUnavailable matches the errors of a Team that cannot be reached.
var ErrUnavailable = problem.New("database.unavailable", "the team's database cannot be reached")

// TeamDocuments are those that a Team keeps. The others describe one machine.
var TeamDocuments = []string{
	"caller-keys.json", "keychain", "lessons.json", "model-lists.json", "plugin-auth.json", "plugin-marks.json",
	"plugin-upkeep.json", "plugins.json", "providers.json", "redact.key", "refusals.json", "settings.json",
}

// teamLockPoll is longer than a file's, since each try is a query.
const teamLockPoll = 25 * time.Millisecond

// Join makes the folder take its TeamDocuments from team, and ignore its own files
// of those names. Call it before d is used.
func (d *Dir) Join(team Team) { d.team = team }

// InTeam reports whether the folder has joined a Team.
func (d *Dir) InTeam() bool { return d.team != nil }

// Local returns the folder with only its own files.
func (d *Dir) Local() *Dir { return &Dir{path: d.path, state: d.state} }

// Shares reports whether the named document is kept by a Team.
func (d *Dir) Shares(name string) bool { return d.InTeam() && slices.Contains(TeamDocuments, name) }

// Place says where a document is kept, for a message.
func (d *Dir) Place(name string) string {
	if d.Shares(name) {
		return "MAGPIE_DATABASE_URL:" + name
	}
	return d.Path(name)
}

// LockTeam is Lock, but also excludes the team's other machines, if there are any.
func (d *Dir) LockTeam(ctx context.Context, name string) (unlock func(), err error) {
	if !d.InTeam() {
		return d.Lock(ctx, name)
	}
	return awaitLock(ctx, name, d.team.TryLock, teamLockPoll)
}

// TryLockTeam is LockTeam without the wait.
func (d *Dir) TryLockTeam(name string) (unlock func(), err error) {
	if !d.InTeam() {
		return d.TryLock(name)
	}
	return d.team.TryLock(name)
}
