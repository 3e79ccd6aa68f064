package route_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"magpie/internal/fakevendor"
	"magpie/internal/ledger"
	"magpie/internal/route"
	"magpie/internal/wire"
)

func saying(status int, message string) fakevendor.Reply {
	return fakevendor.Reply{Error: &fakevendor.Error{Kind: fakevendor.BadRequest, Status: status, Message: message}}
}

func minutes(counts ...int) (each []time.Duration) {
	for _, n := range counts {
		each = append(each, time.Duration(n)*time.Minute)
	}
	return each
}

// Each failure is tried from a vendor of each API, streamed and not.
func TestTheFailoverTable(t *testing.T) {
	const stops = -1
	errorRests := minutes(1, 2, 4, 8, 10, 10)
	for name, c := range map[string]struct {
		failure fakevendor.Reply
		rests   []time.Duration // after each failure in a row
	}{
		"no credit":          {fakevendor.Fail(fakevendor.NoCredit), minutes(30, 30)},
		"402":                {saying(402, "no"), minutes(30)},
		"403 about credit":   {saying(403, "Insufficient balance. Please top up."), minutes(30)},
		"quota":              {saying(429, "You have used up your weekly usage limit."), minutes(15, 15)},
		"rate limit":         {saying(429, "Slow down."), minutes(1, 2, 4, 8, 16, 30, 30)},
		"rate limit, hinted": {fakevendor.FailFor(fakevendor.RateLimit, 7*time.Second), []time.Duration{7 * time.Second, 7 * time.Second}},
		"hint of a day":      {fakevendor.FailFor(fakevendor.RateLimit, 24*hour), minutes(60)},
		"bad key":            {fakevendor.Fail(fakevendor.BadKey), errorRests},
		"403":                {fakevendor.Fail(fakevendor.Forbidden), errorRests},
		"404":                {fakevendor.Fail(fakevendor.NoModel), errorRests},
		"408":                {fakevendor.FailStatus(408), errorRests},
		"500":                {fakevendor.Fail(fakevendor.Server), errorRests},
		"overloaded":         {fakevendor.Fail(fakevendor.Overloaded), errorRests},
		"reset":              {fakevendor.Reply{Break: fakevendor.Reset}, errorRests},
		"unserved model":     {saying(400, "The requested model is not supported."), errorRests},
		"unserved region":    {saying(422, "This model is not available in your region."), errorRests},
		"200 with HTML":      {fakevendor.Reply{Break: fakevendor.HTML}, errorRests},
		"200 and empty":      {fakevendor.Reply{Break: fakevendor.Empty}, errorRests},
		"200 with rubbish":   {fakevendor.Reply{Break: fakevendor.Rubbish}, errorRests},
		"200 with an error":  {fakevendor.Reply{Break: fakevendor.InBody, Error: &fakevendor.Error{Kind: fakevendor.Overloaded}}, errorRests},
		"cut before content": {fakevendor.Reply{Text: "lost", Break: fakevendor.Cut}, errorRests},
		"rejected field":     {saying(400, "Unknown parameter: 'frobnicate'."), minutes(0, 0)},
		"rejected schema":    {saying(422, "Invalid schema for function 'read'."), minutes(0)},
		"safety refusal":     {fakevendor.Reply{Stop: fakevendor.Filtered}, minutes(0)},
		"overflow":           {fakevendor.Fail(fakevendor.Overflow), []time.Duration{stops}},
		"other 400":          {saying(400, "That makes no sense."), []time.Duration{stops}},
		"409":                {saying(409, "Conflict."), []time.Duration{stops}},
	} {
		for i := range 2 * len(wire.APIs) {
			first := wire.APIs[i/2]
			second := wire.APIs[(i/2+1)%4]
			agent := wire.APIs[(i/2+i%2*2)%4]
			stream := i%2 == 0
			inFarm(t, fmt.Sprint(name, " from ", first, " stream=", stream), func(f *farm) {
				f.add("a", first, fakevendor.Config{}).always(c.failure)
				f.add("b", second, fakevendor.Config{}).always(fakevendor.Reply{Text: "rescued"})
				f.start(route.Group{Routing: route.Order})
				expect := func(tries string) {
					f.t.Helper()
					w := f.ask(agent, stream, "hello")
					if rescued := strings.Contains(w.Body.String(), "rescued"); f.tries() != tries || rescued != (tries != "a") || rescued != (f.last.Fault == "") {
						f.t.Fatalf("tried %+v, want %s; the agent got %d %s", f.last.Why.Tries, tries, w.Code, w.Body)
					}
				}
				for _, rest := range c.rests {
					if rest == stops {
						expect("a")
						expect("a")
						continue
					}
					expect("ab")
					if got := time.Duration(f.last.Why.Tries[0].RestMs) * time.Millisecond; got != rest {
						f.t.Fatalf("rests %v, want %v: %+v", got, rest, f.last.Why.Tries[0])
					}
					if rest > 0 {
						time.Sleep(rest - time.Millisecond)
						expect("b")
						time.Sleep(time.Millisecond)
					}
				}
			})
		}
	}
}

func TestHowLongAQuotaRests(t *testing.T) {
	spent := func(wait time.Duration) fakevendor.Reply {
		return fakevendor.Reply{Error: &fakevendor.Error{Kind: fakevendor.RateLimit, Message: "Your weekly quota is used up.", Wait: wait}}
	}
	for name, c := range map[string]struct {
		failure      fakevendor.Reply
		window, rest time.Duration
	}{
		"the error's reset":  {fakevendor.FailFor(fakevendor.PlanLimit, 30*hour), 3 * hour, 30 * hour},
		"eight days at most": {fakevendor.FailFor(fakevendor.PlanLimit, 5*week), 0, 8 * 24 * hour},
		"the window's reset": {spent(20 * time.Minute), 3 * hour, 3 * hour},
		"Retry-After":        {spent(20 * time.Minute), 0, 20 * time.Minute},
		"an hour at most":    {spent(5 * hour), 0, hour},
	} {
		inFarm(t, name, func(f *farm) {
			a := f.add("a", wire.Responses, fakevendor.Config{})
			a.Enqueue(c.failure)
			if c.window > 0 {
				a.allow(window(99, 5*hour, c.window))
			}
			f.chats("b")
			f.start(route.Group{Routing: route.Order})
			f.expectServers("1", "b")
			time.Sleep(c.rest - time.Second)
			f.expectServers("2", "b")
			synctest.Wait() // for the reading of the allowance that the request began
			f.expectServers("4", "b")
			time.Sleep(time.Second)
			f.expectServers("3", "a")
		})
	}
}

func TestWhenEverySeatFails(t *testing.T) {
	inFarm(t, "the last is tried twice more", func(f *farm) {
		f.chats("ab")
		f.seats["a"].always(fakevendor.Fail(fakevendor.Server))
		f.seats["b"].always(fakevendor.FailStatus(503))
		f.start(route.Group{Routing: route.Order})
		start := time.Now()
		if w := f.ask(wire.Chat, false, "hello"); w.Code != 503 || f.tries() != "abbb" || time.Since(start) != 3*time.Second {
			f.t.Errorf("%d after %s in %v", w.Code, f.tries(), time.Since(start))
		}
		f.seats["b"].Enqueue(fakevendor.Reply{Break: fakevendor.Reset}, fakevendor.Reply{Text: "hi"}, fakevendor.Reply{Text: "hi"})
		f.expectServers("1", "b")
		f.expectOrder("ba")
	})

	inFarm(t, "the agent is told the soonest wait", func(f *farm) {
		f.chats("abc")
		for id, seconds := range map[string]int{"a": 40, "b": 12, "c": 90} {
			f.seats[id].always(fakevendor.FailFor(fakevendor.RateLimit, time.Duration(seconds)*time.Second))
		}
		f.start(route.Group{Routing: route.Order})
		if w := f.ask(wire.Anthropic, false, "hello"); w.Code != 429 || w.Header().Get("Retry-After") != "12" || f.tries() != "abc" {
			f.t.Errorf("%d %v after %s", w.Code, w.Header(), f.tries())
		}
	})
}

func TestFailoverEndsWithTheFirstContent(t *testing.T) {
	for _, agent := range wire.APIs {
		inFarm(t, "two replies are never joined for "+string(agent), func(f *farm) {
			f.chats("ab")
			f.seats["a"].always(fakevendor.Reply{Text: "begun and never finished", Chunk: 5, Break: fakevendor.Reset, After: 1, Pace: time.Millisecond})
			f.start(route.Group{Routing: route.Order})
			body := f.ask(agent, true, "hello").Body.String()
			if f.tries() != "a" || f.last.Fault == "" || !strings.Contains(body, "begun") || !strings.Contains(body, "error") {
				f.t.Errorf("tried %s, and the agent got %s", f.tries(), body)
			}
		})

		inFarm(t, "keep-alives are not content for "+string(agent), func(f *farm) {
			f.chats("ab")
			f.seats["a"].always(fakevendor.Reply{Delay: 40 * time.Second, Error: &fakevendor.Error{}})
			f.seats["b"].always(fakevendor.Reply{Text: "rescued"})
			f.start(route.Group{Routing: route.Order})
			if w := f.ask(agent, true, "hello"); f.tries() != "ab" || !strings.Contains(w.Body.String(), "rescued") {
				f.t.Errorf("tried %s, and the agent got %s", f.tries(), w.Body)
			}
		})
	}

	inFarm(t, "a silent member is skipped and not rested", func(f *farm) {
		f.chats("ab")
		f.seats["a"].Enqueue(fakevendor.Reply{Text: "late", Delay: time.Minute})
		f.seats["b"].Enqueue(fakevendor.Reply{Text: "late, but last", Delay: time.Minute})
		f.start(route.Group{Routing: route.Order, FirstToken: 5})
		f.expectServers("12", "ba")
	})
}

// Of three seats, two fail each request in one of five ways.
func TestTenThousandRequestsAmidFailures(t *testing.T) {
	const clients = 32
	requests := 10_000
	if testing.Short() {
		requests = 1000
	}
	failures := []fakevendor.Reply{
		fakevendor.FailFor(fakevendor.RateLimit, 20*time.Second), fakevendor.Fail(fakevendor.Server), {Break: fakevendor.Reset},
		{Break: fakevendor.HTML}, {Break: fakevendor.InBody, Error: &fakevendor.Error{Kind: fakevendor.Overloaded}},
	}
	inFarm(t, "", func(f *farm) {
		for seat, api := range []wire.API{wire.Chat, wire.Anthropic, wire.Responses} {
			f.add(fmt.Sprint("p", seat), api, fakevendor.Config{Forget: true, Respond: func(r *fakevendor.Request) fakevendor.Reply {
				n, _ := strconv.ParseUint(r.Prompt(), 10, 64)
				if rand.New(rand.NewPCG(n, 0)).IntN(3) == seat {
					return fakevendor.Reply{Text: fmt.Sprintf("(%d)", n)}
				}
				return failures[rand.New(rand.NewPCG(n, uint64(seat+1))).IntN(len(failures))]
			}})
		}
		usage := ledger.New(filepath.Join(f.t.TempDir(), "usage.db"), ledger.Options{})
		defer usage.Close()
		f.record = usage.Record
		f.start(route.Group{})

		var all sync.WaitGroup
		for client := range clients {
			all.Go(func() {
				for n := client; n < requests && !f.t.Failed(); n += clients {
					w := f.ask(wire.APIs[client%4], n%3 > 0, strconv.Itoa(n))
					if body := w.Body.String(); w.Code != http.StatusOK || !strings.Contains(body, fmt.Sprintf("(%d)", n)) || strings.Contains(body, "event: error") {
						f.t.Errorf("request %d: %d %s", n, w.Code, body)
					}
					time.Sleep(15 * time.Second) // so that rests expire
				}
			})
		}
		all.Wait()

		summary, err := usage.Summary(f.t.Context(), ledger.Filter{})
		if err != nil {
			f.t.Fatal(err)
		}
		rows := 0
		if err := usage.Each(f.t.Context(), ledger.RequestFilter{}, func(*ledger.Entry) error { rows++; return nil }); err != nil {
			f.t.Fatal(err)
		}
		f.t.Logf("%d rows, %d failovers", rows, summary.Retried)
		if rows != requests || summary.Calls != int64(requests) || summary.Errors > 0 || summary.Retried < int64(requests/5) {
			f.t.Errorf("%+v", summary.Totals)
		}
	})
}
