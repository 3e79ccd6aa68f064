package ledger

import (
	"cmp"
	"maps"
	"slices"
	"sync"
)

// sessionShare is a part of a session's sums.
type sessionShare struct {
	turns int64
	Totals
}

func (s *sessionShare) add(other *sessionShare) {
	s.turns += other.turns
	s.Add(&other.Totals)
}

type sessionKey struct{ agent, name, provider, model string }

// sessionSum is what a batch adds to a session, on one model.
type sessionSum struct {
	id, first, last int64
	folder          string
	sessionShare
}

// sessionDay is the key of the table session_days.
type sessionDay struct{ session, start, lane int64 }

// hasModel searches with replace, which is the one such function that both engines have.
const hasModel = "replace('\n' || sessions.models, '\n' || excluded.models, '') <> '\n' || sessions.models"

var (
	// A session's models are kept one to a line, in the order first used.
	upsertSession = sync.OnceValue(func() string {
		return "INSERT INTO sessions VALUES " + placeholders(8+len(new(Totals).fields())) + ` ON CONFLICT (id) DO UPDATE SET
			folder = coalesce(nullif(sessions.folder, ''), excluded.folder),
			models = CASE WHEN ` + hasModel + ` THEN sessions.models ELSE sessions.models || excluded.models END,
			first = CASE WHEN excluded.first < sessions.first THEN excluded.first ELSE sessions.first END,
			last = CASE WHEN excluded.last > sessions.last THEN excluded.last ELSE sessions.last END,
			turns = sessions.turns + excluded.turns, ` + addingTotals("sessions")
	})
	upsertSessionDay = sync.OnceValue(func() string {
		return "INSERT INTO session_days VALUES " + placeholders(4+len(new(Totals).fields())) +
			" ON CONFLICT (session, start, lane) DO UPDATE SET turns = session_days.turns + excluded.turns, " + addingTotals("session_days")
	})
)

// beginsTurn is false for a turn that failed, since the agent sends it again.
func (r *Row) beginsTurn() bool { return r.NewTurn && r.outcome() != failed }

// joinSession notes that the row's session was active at a moment, and returns
// the sum that the row is to be counted in.
func (b *batch) joinSession(row *Row, at int64) *sessionSum {
	key := sessionKey{agent: row.Agent, name: row.Session}
	if row.outcome() != failed {
		key.provider = row.Provider
		key.model = row.Model
	}
	sum := b.sessions[key]
	if sum == nil {
		sum = &sessionSum{id: hash([]byte(tidy(row.Agent) + "\n" + tidy(row.Session))), first: at}
		b.sessions[key] = sum
	}
	sum.first = min(sum.first, at)
	sum.last = max(sum.last, at)
	sum.folder = cmp.Or(sum.folder, row.Folder)
	return sum
}

func (b *batch) saveSessions() {
	const maxFolder = 1024
	earlier := func(x, y sessionKey) int { return cmp.Compare(b.sessions[x].first, b.sessions[y].first) }
	for _, key := range slices.SortedFunc(maps.Keys(b.sessions), earlier) {
		sum := b.sessions[key]
		model := ""
		if key.provider != "" {
			model = tidy(key.provider) + "/" + tidy(key.model) + "\n"
		}
		values := []any{sum.id, tidy(key.agent), tidy(key.name), tidyTo(sum.folder, maxFolder), model, sum.first, sum.last, sum.turns}
		b.exec(upsertSession(), append(values, sum.fields()...)...)
	}
	for key, share := range b.sessionDays {
		values := []any{key.session, key.start, key.lane, share.turns}
		b.exec(upsertSessionDay(), append(values, share.fields()...)...)
	}
}
