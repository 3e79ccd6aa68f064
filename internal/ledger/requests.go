package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"magpie/internal/recent"
)

// ErrNotFound says that the ledger has no such request.
var ErrNotFound = errors.New("no such request")

// RequestFilter picks single requests.
type RequestFilter struct {
	Filter
	Session string
	Failed  bool // only those that ended in an error
}

// stretch is a period and how many of the requests picked fall in it.
type stretch struct {
	period
	count int
}

// search is a RequestFilter as SQL.
type search struct {
	*reader
	period period
	where  string // a condition on calls
	failed bool
	counts bool // the totals can say how many match
}

func (l *Ledger) search(ctx context.Context, f *RequestFilter, work func(*search) error) error {
	return l.readFiltered(ctx, &f.Filter, func(r *reader) error {
		s := &search{reader: r, period: f.period(), where: r.inLanes, failed: f.Failed, counts: f.Session == ""}
		if f.Failed {
			s.where += fmt.Sprint(" AND outcome = ", failed)
		}
		if f.Session != "" {
			if err := s.confineTo(f.Session); err != nil {
				return err
			}
		}
		return work(s)
	})
}

// confineTo narrows the search to the sessions of a name. Their first and last
// calls bound it, in place of an index.
func (s *search) confineTo(name string) error {
	var ids []int64
	life := period{forever, 0}
	err := s.each("SELECT id, first, last FROM sessions WHERE name = ?", func(rows *sql.Rows) error {
		var id, first, last int64
		err := rows.Scan(&id, &first, &last)
		ids = append(ids, id)
		life = period{min(life.start, first), max(life.end, last+1)}
		return err
	}, tidy(name))
	s.period = period{max(s.period.start, life.start), min(s.period.end, life.end)}
	s.where += " AND " + isAmong("session", ids)
	return err
}

// stretches divides the search into the days that have matches, the latest
// first, so that a far page or a rare filter need not read every call.
func (s *search) stretches() (stretches []stretch, total int, err error) {
	column := "calls"
	if s.failed {
		column = "errors"
	}
	for _, day := range slices.Backward(s.days) {
		part := stretch{period: period{max(day.start, s.period.start), min(day.end, s.period.end)}}
		if part.start >= part.end {
			continue
		}
		pieces := []piece{{period: part.period, raw: true}}
		if s.counts {
			pieces = cover(part.period, []period{day})
		}
		for _, piece := range pieces {
			query := "SELECT coalesce(sum(" + column + "), 0) FROM totals WHERE span = ? AND start >= ? AND start < ? AND " + s.inLanes
			values := []any{piece.span, piece.start, piece.end}
			if piece.raw {
				query = "SELECT count(*) FROM calls WHERE id >= ? AND id < ? AND " + s.where
				values = []any{firstID(piece.start), firstID(piece.end)}
			}
			var count int
			if err := s.each(query, func(rows *sql.Rows) error { return rows.Scan(&count) }, values...); err != nil {
				return nil, 0, err
			}
			part.count += count
		}
		if part.count > 0 {
			stretches = append(stretches, part)
			total += part.count
		}
	}
	return stretches, total, nil
}

// Requests returns a page of the requests that f picks, the latest first, and
// how many there are.
func (l *Ledger) Requests(ctx context.Context, f RequestFilter, page Page) (entries []Entry, total int, err error) {
	err = l.search(ctx, &f, func(s *search) error {
		stretches, count, err := s.stretches()
		total = count
		for _, part := range stretches {
			if wanted := min(page.Limit-len(entries), part.count-page.Offset); wanted > 0 && err == nil {
				err = s.entries(part.ids(), "DESC", Page{page.Offset, wanted}, func(e *Entry) error {
					entries = append(entries, *e)
					return nil
				})
			}
			page.Offset = max(page.Offset-part.count, 0)
		}
		return err
	})
	return entries, total, err
}

// Each calls visit with every request that f picks, the oldest first. The Entry
// is good only until visit returns.
func (l *Ledger) Each(ctx context.Context, f RequestFilter, visit func(*Entry) error) error {
	var visitErr error
	err := l.search(ctx, &f, func(s *search) error {
		return s.entries(s.period.ids(), "ASC", Page{Limit: -1}, func(e *Entry) error {
			visitErr = visit(e)
			return visitErr
		})
	})
	return cmp.Or(visitErr, err)
}

// mainKinds are those of requests that someone makes for their own sake: a turn, or media.
var mainKinds = []string{"", KindImage, KindSpeech, KindTranscription, KindRerank, KindVideo}

// Find returns the request of that id if f picks it. With no id, it returns the
// latest that f picks, passing over the side requests that follow a turn's own.
func (l *Ledger) Find(ctx context.Context, f RequestFilter, id string) (found *Entry, err error) {
	const sideRequests = 32 // as many as are passed over
	aside := func(e *Entry) bool { return e.Agent == OwnAgent || !slices.Contains(mainKinds, e.Kind) }
	err = l.search(ctx, &f, func(s *search) error {
		ids := s.period.ids()
		if id != "" {
			n, _ := parseID(id)
			ids = [2]int64{max(ids[0], n), min(ids[1], n+1)}
		}
		return s.entries(ids, "DESC", Page{Limit: sideRequests}, func(e *Entry) error {
			if found == nil || (aside(found) && !aside(e) && found.Time.Sub(e.Time) < time.Minute) {
				found = new(*e)
			}
			return nil
		})
	})
	if err == nil && found == nil {
		err = ErrNotFound
	}
	return found, err
}

// Earliest returns the first request that f picks, or ErrNotFound.
func (l *Ledger) Earliest(ctx context.Context, f Filter) (found *Entry, err error) {
	err = l.search(ctx, &RequestFilter{Filter: f}, func(s *search) error {
		return s.entries(s.period.ids(), "ASC", Page{Limit: 1}, func(e *Entry) error {
			found = new(*e)
			return nil
		})
	})
	if err == nil && found == nil {
		err = ErrNotFound
	}
	return found, err
}

func (p period) ids() [2]int64 { return [2]int64{firstID(p.start), firstID(p.end)} }

// entries reads the matching calls from the first id up to the second.
func (s *search) entries(ids [2]int64, order string, page Page, visit func(*Entry) error) error {
	var (
		call           storedCall
		id, story      int64
		session, tryMs string
		counts         string
		miss           Miss
		text           sql.RawBytes
		stories        = recent.New[int64, storedStory](maxRemembered)
		e              Entry
	)
	into := append([]any{&id, &story, &text, &session, &tryMs, &counts, &miss.Cause, &miss.Tokens, &miss.Cost}, call.fields()...)
	query := `SELECT id, story, (SELECT story FROM stories WHERE stories.id = calls.story),
		coalesce((SELECT name FROM sessions WHERE sessions.id = session), ''), try_ms,
		coalesce(context, ''), coalesce(cause, ''), coalesce(tokens, 0), extra_cost, ` + callFigureColumns +
		" FROM calls LEFT JOIN misses USING (id) WHERE id >= ? AND id < ? AND " + s.where + " ORDER BY id " + order + " LIMIT ? OFFSET ?"
	return s.each(query, func(rows *sql.Rows) error {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		failedTries, err := call.decode()
		if err != nil {
			return err
		}
		e = Entry{
			ID: formatID(id), Time: time.UnixMilli(millisOf(id)), Lane: *s.lanes[call.lane],
			Figures: call.Figures, Session: session, Retried: call.outcome == retried,
		}
		for _, try := range failedTries {
			e.addFailedTry(try.BilledTry)
		}
		if miss.Cause != "" {
			e.Miss = new(miss)
		}
		stored, known := stories.Get(story)
		if !known {
			if err := json.Unmarshal(text, &stored); err != nil {
				return err
			}
			stories.Put(story, stored)
		}
		e.Story = stored.Story
		e.Context = stored.context(counts)
		e.Why.Tries = slices.Clone(e.Why.Tries)
		for i := range e.Why.Tries {
			var ms string
			ms, tryMs, _ = strings.Cut(tryMs, ",")
			e.Why.Tries[i].Ms, _ = strconv.ParseInt(ms, 10, 64)
		}
		return visit(&e)
	}, ids[0], ids[1], page.limit(), page.Offset)
}
