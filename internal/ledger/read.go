package ledger

import (
	"context"
	"database/sql"
	"iter"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
)

// Filter picks requests. Its zero value picks them all.
type Filter struct {
	Since, Until time.Time

	Agent     string
	Provider  string
	Model     string // a model's id, provider/model, or group/<id>
	Account   string // a provider's key or sign-in, by id or name
	CallerKey string // a gateway key, by id or name
	// Owner confines the results to the gateway key of exactly this id.
	Owner string
}

func (f *Filter) period() period {
	p := period{0, forever}
	if !f.Since.IsZero() {
		p.start = min(max(f.Since.UnixMilli(), 0), forever)
	}
	if !f.Until.IsZero() {
		p.end = min(max(f.Until.UnixMilli(), 0), forever)
	}
	return p
}

func (f *Filter) takes(l *Lane) bool {
	is := func(wanted string, names ...string) bool { return wanted == "" || slices.Contains(names, wanted) }
	return is(f.Agent, l.Agent) && is(f.Provider, l.Provider) && is(f.Owner, l.CallerKeyID) &&
		is(f.Model, l.Model, l.Provider+"/"+l.Model, l.Group) &&
		is(f.Account, l.ProviderKeyID, l.ProviderKeyName, l.ProviderAccount) &&
		is(f.CallerKey, l.CallerKeyID, l.CallerKeyName)
}

// reader is one consistent view of the database.
type reader struct {
	ctx    context.Context //nolint:containedctx // lives for one call
	tx     *sql.Tx
	engine engine

	// Set by choose.
	lanes   map[int64]*Lane
	inLanes string // a condition on the column lane
	days    []period

	prepared map[string]*sql.Stmt
}

// read runs work on everything recorded so far.
func (l *Ledger) read(ctx context.Context, work func(*reader) error) error {
	l.flushUnlessFailing() // if it is, what was saved can still be read
	return l.readSaved(ctx, work)
}

func (l *Ledger) readSaved(ctx context.Context, work func(*reader) error) error {
	return l.explain(l.engine.read(ctx, func(tx *sql.Tx) error {
		return work(&reader{ctx: ctx, tx: tx, engine: l.engine, prepared: map[string]*sql.Stmt{}})
	}))
}

// readFiltered is read with the filter's lanes chosen.
func (l *Ledger) readFiltered(ctx context.Context, f *Filter, work func(*reader) error) error {
	return l.read(ctx, func(r *reader) error {
		if err := r.choose(f); err != nil {
			return err
		}
		return work(r)
	})
}

func (r *reader) each(query string, scan func(*sql.Rows) error, values ...any) (err error) {
	statement := r.prepared[query]
	if statement == nil {
		if statement, err = r.tx.PrepareContext(r.ctx, r.engine.dialect(query)); err != nil { // closed with the transaction
			return err
		}
		r.prepared[query] = statement
	}
	rows, err := statement.QueryContext(r.ctx, values...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// choose loads the lanes that the filter takes, and the days that it touches.
func (r *reader) choose(f *Filter) error {
	var ids []int64
	r.lanes = map[int64]*Lane{}
	r.inLanes = "true"
	all := true
	err := r.each("SELECT id, "+laneColumns+" FROM lanes", func(rows *sql.Rows) error {
		var id int64
		lane := new(Lane)
		err := rows.Scan(append([]any{&id}, lane.fields()...)...)
		if f.takes(lane) {
			r.lanes[id] = lane
			ids = append(ids, id)
		} else {
			all = false
		}
		return err
	})
	if err != nil {
		return err
	}
	if !all {
		r.inLanes = isAmong("lane", ids)
	}
	p := f.period()
	return r.each(`SELECT start, "end" FROM days WHERE "end" > ? AND start < ? ORDER BY start`, func(rows *sql.Rows) error {
		r.days = append(r.days, period{})
		return rows.Scan(&r.days[len(r.days)-1].start, &r.days[len(r.days)-1].end)
	}, p.start, p.end)
}

// storedCall is the part of a row of calls that is summed.
type storedCall struct {
	lane, outcome, marks int64
	Figures
	failedTries sql.RawBytes
}

const callFigureColumns = "lane, outcome, marks, input, output, cache_read, cache_write, reasoning, cost, ms, ttft_ms, failed_tries"

// fields lists them in the order of callFigureColumns.
func (c *storedCall) fields() []any {
	return []any{
		&c.lane, &c.outcome, &c.marks, &c.Input, &c.Output, &c.CacheRead, &c.CacheWrite, &c.Reasoning, &c.Cost,
		&c.Ms, &c.FirstTokenMs, &c.failedTries,
	}
}

// decode completes a call that has just been scanned, and returns its failed tries.
func (c *storedCall) decode() (tries []storedTry, err error) {
	c.Estimated = c.marks&markEstimated != 0
	if len(c.failedTries) > 0 {
		err = json.Unmarshal(c.failedTries, &tries)
	}
	return tries, err
}

// eachShare calls add with the call's totals, and with those of each failed try.
func (c *storedCall) eachShare(add func(lane int64, totals *Totals)) error {
	tries, err := c.decode()
	totals := totalsOf(&c.Figures, c.outcome)
	add(c.lane, &totals)
	for i := range tries {
		totals = tries[i].totals()
		add(tries[i].Lane, &totals)
	}
	return err
}

// sum calls add with parts that together make up the chosen lanes' totals in p.
func (r *reader) sum(p period, add func(*Lane, *Totals)) error {
	addIfChosen := func(lane int64, totals *Totals) {
		if chosen := r.lanes[lane]; chosen != nil {
			add(chosen, totals)
		}
	}
	for _, piece := range cover(p, r.days) {
		sum := r.sumTotals
		if piece.raw {
			sum = r.sumCalls
		}
		if err := sum(piece, addIfChosen); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) sumTotals(piece piece, add func(lane int64, totals *Totals)) error {
	var lane int64
	var totals Totals
	into := append([]any{&lane}, totals.fields()...)
	query := "SELECT lane, " + totalsColumns + " FROM totals WHERE span = ? AND start >= ? AND start < ? AND " + r.inLanes
	return r.each(query, func(rows *sql.Rows) error {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		add(lane, &totals)
		return nil
	}, piece.span, piece.start, piece.end)
}

// sumCalls also reads calls of other lanes, whose failed tries may be in chosen ones.
func (r *reader) sumCalls(piece piece, add func(lane int64, totals *Totals)) error {
	var call storedCall
	into := call.fields()
	query := "SELECT " + callFigureColumns + " FROM calls WHERE id >= ? AND id < ? AND (" + r.inLanes + " OR failed_tries IS NOT NULL)"
	return r.each(query, func(rows *sql.Rows) error {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		return call.eachShare(add)
	}, firstID(piece.start), firstID(piece.end))
}

// steps yields the days or hours of p, cut to fit it, in which the ledger has
// anything. The first value is the whole step's start.
func (r *reader) steps(p period, stepOf func(int64) period) iter.Seq2[time.Time, period] {
	return func(yield func(time.Time, period) bool) {
		at := p.start
		for _, day := range r.days {
			for at = max(at, day.start); at < min(day.end, p.end); {
				step := stepOf(at)
				if !yield(time.UnixMilli(step.start), period{max(step.start, p.start), min(step.end, p.end)}) {
					return
				}
				at = step.end
			}
		}
	}
}
