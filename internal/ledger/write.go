package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/recent"
)

const (
	callColumns    = 17
	callsAtOnce    = 16   // rows in one INSERT
	maxRemembered  = 4096 // lanes, and stories, whose ids are kept in memory
	storiesPerLane = 4
)

var (
	insertCall      = sync.OnceValue(func() string { return inserting(1) })
	insertManyCalls = sync.OnceValue(func() string { return inserting(callsAtOnce) })
	upsertTotals    = sync.OnceValue(func() string {
		return "INSERT INTO totals VALUES " + placeholders(3+len(new(Totals).fields())) +
			" ON CONFLICT (span, start, lane) DO UPDATE SET " + addingTotals("totals")
	})
)

func inserting(calls int) string {
	row := placeholders(callColumns)
	return "INSERT INTO calls VALUES " + strings.Repeat(row+", ", calls-1) + row + " ON CONFLICT DO NOTHING"
}

// writer holds what is worth keeping from one batch to the next.
type writer struct {
	conn       connection
	generation int64 // of the ledger that the rest is about
	lanes      *recent.Map[Lane, *knownLane]
	stories    *recent.Map[int64, struct{}] // the ids of those that are stored
	day        period
}

// knownLane is a stored lane and its latest stories, which spare most rows the
// cost of JSON and a hash.
type knownLane struct {
	id      int64
	stories [storiesPerLane]struct {
		id int64
		storedStory
	}
	oldest int
}

// batch is one transaction. After its first error it does nothing more.
type batch struct {
	*writer
	err error

	calls       []any // values not yet inserted
	quarters    tally[bucket]
	sessions    map[sessionKey]*sessionSum
	sessionDays map[sessionDay]*sessionShare
}

// bucket is a lane's share of a stretch of time.
type bucket struct{ span, start, lane int64 }

// write saves rows and bindings in one transaction. The first rows, as many as
// retried, were in one that failed, though perhaps only after it was committed.
func (w *writer) write(e engine, rows []*Row, retried int, bindings []Binding) (err error) {
	if w.conn == nil {
		if w.conn, err = e.connect(); err != nil {
			return err
		}
	}
	ids := make([]int64, len(rows))
	for i, row := range rows {
		ids[i] = row.id()
	}
	b := &batch{writer: w, quarters: tally[bucket]{}, sessions: map[sessionKey]*sessionSum{}, sessionDays: map[sessionDay]*sessionShare{}}
	taken := b.begin(ids)
	for i, row := range rows {
		switch {
		case !taken[ids[i]]:
			b.add(row, ids[i])
		case i >= retried: // another replica gave a request the same id
			b.add(row, newID(time.UnixMilli(millisOf(ids[i]))))
		}
	}
	b.insertCalls()
	b.saveTotals()
	b.saveSessions()
	b.saveBindings(bindings)
	if b.err == nil {
		b.err = w.conn.commit()
	}
	if b.err != nil {
		w.close() // the ids that it remembers may be void
	}
	return b.err
}

// begin returns which of the ids calls have already.
func (b *batch) begin(ids []int64) (taken map[int64]bool) {
	found, err := b.conn.begin(ids)
	b.fail(err)
	if b.lanes == nil || b.generation != found.generation {
		b.generation = found.generation
		b.lanes = recent.New[Lane, *knownLane](maxRemembered)
		b.stories = recent.New[int64, struct{}](maxRemembered)
		b.day = period{}
	}
	return found.taken
}

func (w *writer) close() {
	if w.conn != nil {
		w.conn.close()
	}
	*w = writer{}
}

func (b *batch) add(row *Row, id int64) {
	at := millisOf(id)
	lane := b.lane(row.lane())
	f := row.figures()
	outcome := row.outcome()
	totals := totalsOf(&f, outcome)

	var marks int64
	if f.Estimated {
		marks |= markEstimated
	}
	if row.beginsTurn() {
		marks |= markTurn
	}
	var sum *sessionSum
	var session, cost any
	if row.Session != "" {
		sum = b.joinSession(row, at)
		session = sum.id
	}
	if f.Cost != nil {
		cost = *f.Cost
	}
	b.count(at, lane.id, sum, &totals, row.beginsTurn())

	b.calls = append(b.calls, id, lane.id, b.story(lane, row), session, outcome,
		f.Input, f.Output, f.CacheRead, f.CacheWrite, f.Reasoning, cost, f.Ms, f.FirstTokenMs, tryTimes(row.Why.Tries),
		marks, b.addFailedTries(row, at, sum), row.Context.column())
	if row.Miss != nil {
		b.addMiss(id, lane.id, row.Miss)
	}
	if len(b.calls) == callsAtOnce*callColumns {
		b.exec(insertManyCalls(), b.calls...)
		b.calls = b.calls[:0]
	}
}

// The bits of the column marks.
const (
	markEstimated = 1 << iota
	markTurn
)

// count adds to a lane's sums, and to those of a session if it is not nil.
func (b *batch) count(at, lane int64, session *sessionSum, totals *Totals, beginsTurn bool) {
	b.quarters.add(bucket{quarterHour, floorTo(at, quarterHour), lane}, totals)
	if session == nil {
		return
	}
	share := sessionShare{Totals: *totals}
	if beginsTurn {
		share.turns = 1
	}
	session.add(&share)
	key := sessionDay{session.id, b.dayOf(at), lane}
	if b.sessionDays[key] == nil {
		b.sessionDays[key] = new(sessionShare)
	}
	b.sessionDays[key].add(&share)
}

// addFailedTries counts them, each in its own lane, and returns their column's value.
func (b *batch) addFailedTries(row *Row, at int64, session *sessionSum) any {
	if len(row.FailedTries) == 0 {
		return nil
	}
	stored := make([]storedTry, len(row.FailedTries))
	for i := range row.FailedTries {
		try := &row.FailedTries[i]
		stored[i] = storedTry{b.lane(row.laneOf(try)).id, BilledTry{try.Index, try.amount()}}
		totals := stored[i].totals()
		b.count(at, stored[i].Lane, session, &totals, false)
	}
	text, err := json.Marshal(stored)
	b.fail(err)
	return string(text)
}

func (b *batch) insertCalls() {
	for ; len(b.calls) > 0; b.calls = b.calls[callColumns:] {
		b.exec(insertCall(), b.calls[:callColumns]...)
	}
}

// tryTimes stores the tries' milliseconds apart from their story, which can
// then repeat. It reads like "12,340".
func tryTimes(tries []Try) string {
	if len(tries) == 1 {
		return strconv.FormatInt(tries[0].Ms, 10)
	}
	times := make([]string, len(tries))
	for i := range tries {
		times[i] = strconv.FormatInt(tries[i].Ms, 10)
	}
	return strings.Join(times, ",")
}

func (b *batch) lane(key Lane) *knownLane {
	if known, found := b.lanes.Get(key); found {
		return known
	}
	known := &knownLane{}
	lane := key.tidy()
	fields := lane.fields()
	b.scan("INSERT INTO lanes ("+laneColumns+") VALUES "+placeholders(len(fields))+
		" ON CONFLICT ("+laneColumns+") DO UPDATE SET kind = excluded.kind RETURNING id", fields, &known.id)
	b.lanes.Put(lane, known)
	return known
}

func (b *batch) story(lane *knownLane, row *Row) int64 {
	story := storedStory{row.story(), row.Context.Tools, row.Context.Window}
	for i := range lane.stories {
		if known := &lane.stories[i]; known.id != 0 && story.repeats(&known.storedStory) {
			return known.id
		}
	}
	stored := story
	stored.Story = story.tidy()
	for i := range stored.Why.Tries {
		stored.Why.Tries[i].Ms = 0
	}
	text, err := json.Marshal(&stored, jsontext.AllowInvalidUTF8(true))
	b.fail(err)
	id := hash(text)
	if _, known := b.stories.Get(id); !known {
		b.exec("INSERT INTO stories VALUES (?, ?) ON CONFLICT DO NOTHING", id, string(text))
		b.stories.Put(id, struct{}{})
	}
	lane.stories[lane.oldest].id = id
	lane.stories[lane.oldest].storedStory = stored
	lane.oldest = (lane.oldest + 1) % storiesPerLane
	return id
}

func hash(data []byte) int64 {
	sum := sha256.Sum256(data)
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

// saveTotals adds the batch's quarter hours to the sums of every span.
func (b *batch) saveTotals() {
	sums := tally[bucket]{}
	for quarter, totals := range b.quarters {
		sums.add(bucket{wholeDay, b.dayOf(quarter.start), quarter.lane}, totals)
		for _, span := range spans {
			sums.add(bucket{span, floorTo(quarter.start, span), quarter.lane}, totals)
		}
	}
	for key, totals := range sums {
		b.exec(upsertTotals(), append([]any{key.span, key.start, key.lane}, totals.fields()...)...)
	}
}

// dayOf returns the start of the stored day that holds t. A new one is the local
// day, cut short where days kept in another time zone already cover it.
func (b *batch) dayOf(t int64) int64 {
	if b.day.start <= t && t < b.day.end {
		return b.day.start
	}
	var before period
	var after int64
	b.scan(`SELECT coalesce(max(start), 0), coalesce(max("end"), 0),
		(SELECT coalesce(min(start), ?2) FROM days WHERE start > ?1) FROM days WHERE start <= ?1`,
		[]any{t, forever}, &before.start, &before.end, &after)
	b.day = before
	if t >= before.end {
		local := localDay(t)
		b.day = period{max(local.start, before.end), min(local.end, after)}
		b.exec("INSERT INTO days VALUES (?, ?)", b.day.start, b.day.end)
	}
	return b.day.start
}

func (b *batch) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *batch) exec(query string, values ...any) {
	if b.err == nil {
		b.err = b.conn.exec(query, values...)
	}
}

func (b *batch) scan(query string, values []any, into ...any) {
	if b.err == nil {
		b.err = b.conn.scan(query, values, into...)
	}
}
