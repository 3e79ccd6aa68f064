package ledger

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Session is one agent's conversation, as the agent names it. First and Last are
// of its whole life; Models, Turns and Totals are of the period that was asked for.
type Session struct {
	ID     string    `json:"id"`
	Agent  string    `json:"agent"`
	Folder string    `json:"folder,omitempty"`
	Models []string  `json:"models"`
	First  time.Time `json:"first"`
	Last   time.Time `json:"last"`
	Turns  int64     `json:"turns"`
	Totals

	key int64 // its id in the table
}

// Page picks a stretch of a list. A Limit of -1 takes all that follows.
type Page struct{ Offset, Limit int }

// noLimit is a LIMIT that takes everything, in both engines.
const noLimit int64 = 1 << 62

func (p Page) limit() int64 {
	if p.Limit < 0 {
		return noLimit
	}
	return int64(p.Limit)
}

// Sessions returns a page of the sessions that made a request in f's period, the
// latest first, and how many there are. Of f's other fields only Agent counts.
func (l *Ledger) Sessions(ctx context.Context, f Filter, page Page) (sessions []Session, total int, err error) {
	f = Filter{Since: f.Since, Until: f.Until, Agent: f.Agent}
	p := f.period()
	// A session that began before the period and went on after it may have been idle in it.
	const where = `last >= ?1 AND first < ?2 AND ?3 IN ('', agent) AND (first >= ?1 OR last < ?2 OR EXISTS (
		SELECT 1 FROM session_days JOIN days USING (start) WHERE session = sessions.id AND "end" > ?1 AND start < ?2))`
	values := []any{p.start, p.end, tidy(f.Agent)}
	err = l.readFiltered(ctx, &f, func(r *reader) error {
		count := func(rows *sql.Rows) error { return rows.Scan(&total) }
		if err := r.each("SELECT count(*) FROM sessions WHERE "+where, count, values...); err != nil {
			return err
		}
		if sessions, err = r.sessions(where, values, page); err != nil {
			return err
		}
		return r.confine(sessions, p)
	})
	return sessions, total, err
}

// Session returns the whole of an agent's session of that id, or nil.
func (l *Ledger) Session(ctx context.Context, agent, id string) (session *Session, err error) {
	err = l.read(ctx, func(r *reader) error {
		found, err := r.sessions("name = ? AND agent = ?", []any{tidy(id), tidy(agent)}, Page{Limit: 1})
		if len(found) > 0 {
			session = &found[0]
		}
		return err
	})
	return session, err
}

// sessions reads sessions with the figures of their whole lives.
func (r *reader) sessions(where string, values []any, page Page) (sessions []Session, err error) {
	query := "SELECT id, name, agent, folder, models, first, last, turns, " + totalsColumns +
		" FROM sessions WHERE " + where + " ORDER BY last DESC LIMIT ? OFFSET ?"
	err = r.each(query, func(rows *sql.Rows) error {
		var s Session
		var models string
		var first, last int64
		err := rows.Scan(append([]any{&s.key, &s.ID, &s.Agent, &s.Folder, &models, &first, &last, &s.Turns}, s.fields()...)...)
		s.Models = strings.FieldsFunc(models, func(r rune) bool { return r == '\n' })
		s.First = time.UnixMilli(first)
		s.Last = time.UnixMilli(last)
		sessions = append(sessions, s)
		return err
	}, append(values, page.limit(), page.Offset)...)
	return sessions, err
}

// A recount gathers a session's figures for a period.
type recount struct {
	sessionShare
	models map[string]bool
}

// confine cuts the figures of the sessions that reach outside p down to p.
func (r *reader) confine(sessions []Session, p period) error {
	recounts := map[int64]*recount{}
	for i := range sessions {
		if s := &sessions[i]; s.First.UnixMilli() < p.start || s.Last.UnixMilli() >= p.end {
			recounts[s.key] = &recount{models: map[string]bool{}}
		}
	}
	if len(recounts) == 0 {
		return nil
	}
	add := func(session, laneID int64, share *sessionShare) {
		recounts[session].add(share)
		if lane := r.lanes[laneID]; lane != nil && share.Calls > share.Errors {
			recounts[session].models[lane.Provider+"/"+lane.Model] = true
		}
	}
	inSessions := isAmong("session", slices.Collect(maps.Keys(recounts)))
	for _, piece := range coverByDays(p, r.days) {
		sum := r.sumSessionDays
		if piece.raw {
			sum = r.sumSessionCalls
		}
		if err := sum(piece.period, inSessions, add); err != nil {
			return err
		}
	}
	for i := range sessions {
		s := &sessions[i]
		if counted := recounts[s.key]; counted != nil {
			s.Turns = counted.turns
			s.Totals = counted.Totals
			s.Models = slices.DeleteFunc(s.Models, func(model string) bool { return !counted.models[model] })
		}
	}
	return nil
}

func (r *reader) sumSessionDays(p period, inSessions string, add func(session, lane int64, share *sessionShare)) error {
	var session, lane int64
	var share sessionShare
	into := append([]any{&session, &lane, &share.turns}, share.fields()...)
	query := "SELECT session, lane, turns, " + totalsColumns + " FROM session_days WHERE start >= ? AND start < ? AND " + inSessions
	return r.each(query, func(rows *sql.Rows) error {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		add(session, lane, &share)
		return nil
	}, p.start, p.end)
}

func (r *reader) sumSessionCalls(p period, inSessions string, add func(session, lane int64, share *sessionShare)) error {
	var session int64
	var call storedCall
	into := append([]any{&session}, call.fields()...)
	query := "SELECT session, " + callFigureColumns + " FROM calls WHERE id >= ? AND id < ? AND " + inSessions
	return r.each(query, func(rows *sql.Rows) error {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		if call.marks&markTurn != 0 {
			add(session, call.lane, &sessionShare{turns: 1})
		}
		return call.eachShare(func(lane int64, totals *Totals) { add(session, lane, &sessionShare{Totals: *totals}) })
	}, firstID(p.start), firstID(p.end))
}

// isAmong is the SQL condition that a column holds one of the ids.
func isAmong(column string, ids []int64) string {
	if len(ids) == 0 {
		return "false"
	}
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.FormatInt(id, 10)
	}
	return column + " IN (" + strings.Join(texts, ",") + ")"
}
