//go:build e2e

package e2e

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"magpie/internal/fakevendor"
	"magpie/internal/fakevendor/fakeagent"
)

const (
	upheavalRequests = 10_000
	upheavalClients  = 12

	// A request reserves its output limit, so each reply uses more than it would by itself.
	tokensEach  = 20_000
	tightBudget = 600 * tokensEach

	// slack is how late a busy machine may notice a kill or an outage, or save a row.
	slack = 3 * time.Second
)

// upheaval sends requests through nginx to three replicas, while replicas are killed
// and restarted and the database crashes.
type upheaval struct {
	*team
	replicas []*home
	servers  []*server
	proxy    string
	client   *http.Client
	issuer   *tokenIssuer

	asked    atomic.Int64
	allowed  atomic.Int64 // how many may be asked at full speed
	kills    []kill
	down, up time.Time // the outage

	mu       sync.Mutex
	outcomes []outcome
}

type kill struct {
	replica string // its address
	at      time.Time
}

type outcome struct {
	key, id, replica string
	began, ended     time.Time
	status           int
	err              error
}

func TestThreeReplicasOutlastKillsAndADatabaseCrash(t *testing.T) {
	u := &upheaval{team: newTeam(t)}
	u.setUp()
	var clients sync.WaitGroup
	for range upheavalClients {
		clients.Go(u.keepAsking)
	}

	u.proceedTo(1500)
	u.kill(0)
	u.proceedTo(2500)
	u.servers[0] = u.replicas[0].serveReplica("--linger", "500ms")
	u.proceedTo(3500)
	for i, replica := range u.replicas { // a rolling restart
		u.allowed.Add(500)
		u.servers[i].stop(syscall.SIGTERM)
		u.servers[i] = replica.serveReplica("--linger", "500ms")
	}
	u.proceedTo(5500)
	u.outage()
	u.proceedTo(9000)
	u.kill(2)
	u.proceedTo(9500)
	u.servers[2] = u.replicas[2].serveReplica()
	u.allowed.Store(upheavalRequests)
	clients.Wait()
	for _, s := range u.servers {
		s.stop(syscall.SIGTERM)
	}

	u.judgeFailures()
	u.judgeLedger()
	u.judgeBudget()
	if renewals := u.issuer.issued; renewals < 3 {
		t.Errorf("the token was renewed only %d times", renewals)
	}
	t.Logf("the token was renewed %d times", u.issuer.issued)
}

func (u *upheaval) setUp() {
	u.issuer = &tokenIssuer{t: u.t}
	config := fakevendor.Config{Forget: true, Respond: func(r *fakevendor.Request) fakevendor.Reply {
		u.issuer.noteUse(r.Header.Get("X-Token"))
		return fakevendor.Reply{Text: answerTo(r.Prompt()), Pace: time.Millisecond, Usage: &fakevendor.Usage{Input: tokensEach - 10, Output: 10}}
	}}
	u.addProvider("keyed", fakevendor.Chat, "m", config)
	_, root := startVendor(u.t, config)
	tokens := httptest.NewServer(u.issuer)
	u.t.Cleanup(tokens.Close)
	u.magpie("plugin", "add", u.write("plan.js", fmt.Sprintf(planPlugin, root+"/v1", tokens.URL, vendorKey)))
	u.magpie("plugin", "login", "plan")
	for _, name := range []string{"free", "roomy", "tight"} {
		u.addKey(name)
	}
	u.magpie("gateway-key", "limit", "roomy", "total", "--tokens", "100000m")
	u.magpie("gateway-key", "limit", "tight", "total", "--tokens", strconv.Itoa(tightBudget))
	for range 3 {
		replica := u.newMachine()
		u.replicas = append(u.replicas, replica)
		u.servers = append(u.servers, replica.serveReplica("--linger", "500ms"))
	}
	u.proxy, u.client = u.startProxy(u.replicas)
}

func answerTo(prompt string) string { return strings.Repeat("About "+prompt+". ", 4) }

// proceedTo runs the clients at full speed until a little beyond a count, so that
// whatever follows happens under load.
func (u *upheaval) proceedTo(count int64) {
	u.allowed.Store(count + 200)
	eventually(u.t, fmt.Sprint(count, " requests are made"), func() bool { return u.asked.Load() >= count })
}

func (u *upheaval) keepAsking() {
	for u.t.Context().Err() == nil {
		number := u.asked.Add(1)
		if number > upheavalRequests {
			return
		}
		if number > u.allowed.Load() { // a trickle, so that requests are left for the next step
			time.Sleep(200 * time.Millisecond)
		}
		u.ask(number)
	}
}

func (u *upheaval) ask(number int64) {
	o := outcome{key: []string{"free", "free", "free", "roomy", "roomy", "tight"}[rand.IntN(6)], began: time.Now()}
	request := &fakeagent.Request{API: fakevendor.APIs()[rand.IntN(4)], Model: "keyed/m", Stream: rand.IntN(4) > 0, Prompt: fmt.Sprint("question ", number)}
	if rand.IntN(20) == 0 {
		request.Model = "plan/m"
	}
	o.err = u.exchange(request, &o)
	o.ended = time.Now()
	u.mu.Lock()
	defer u.mu.Unlock()
	u.outcomes = append(u.outcomes, o)
}

func (u *upheaval) exchange(request *fakeagent.Request, o *outcome) error {
	req, err := request.HTTP(u.t.Context(), u.proxy, keyOf(o.key), request.Body())
	if err != nil {
		return err
	}
	resp, err := u.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	o.status = resp.StatusCode
	o.id = resp.Header.Get("X-Magpie-Request-Id")
	tried := strings.Split(resp.Header.Get("X-Replica"), ", ")
	o.replica = tried[len(tried)-1]
	body, err := io.ReadAll(resp.Body)
	answer := request.Read(resp, body)
	if answer.Failure != nil {
		return errors.New(answer.Failure.Message)
	}
	return errors.Join(err, answer.Sound(), answer.Matches(fakevendor.Reply{Text: answerTo(request.Prompt)}))
}

func (u *upheaval) kill(replica int) {
	u.issuer.between(func() {
		u.kills = append(u.kills, kill{strings.TrimPrefix(u.replicas[replica].url, "http://"), time.Now()})
		u.servers[replica].stop(syscall.SIGKILL)
	})
}

// outage crashes the database, and kills a replica that has rows waiting for it.
func (u *upheaval) outage() {
	u.issuer.between(func() {
		u.down = time.Now()
		u.stopDatabase()
	})
	u.proceedTo(6500)
	time.Sleep(time.Until(u.down.Add(slack + time.Second)))
	for _, path := range []string{"/healthz", "/readyz"} {
		if said := string(u.replicas[1].get(path)); !strings.HasPrefix(said, "degraded: the database") {
			u.t.Errorf("during the outage, %s says %q", path, said)
		}
	}
	u.replicas[1].magpie("daemon", "status", "--check") // a container's health check
	u.kill(1)
	u.proceedTo(7500)
	u.startDatabase()
	u.up = time.Now()
	u.servers[1] = u.replicas[1].serveReplica()
	for _, replica := range u.replicas {
		eventually(u.t, "the replica is well again", func() bool { return string(replica.get("/healthz")) == "ok\n" })
	}
}

// killAfter returns how long after a request's end its replica was killed, if that was soon.
func (u *upheaval) killAfter(o *outcome) (gap time.Duration, found bool) {
	for _, k := range u.kills {
		if k.replica == o.replica && o.began.Before(k.at.Add(slack)) && o.ended.After(k.at.Add(-slack)) {
			return k.at.Sub(o.ended), true
		}
	}
	return 0, false
}

func (u *upheaval) judgeFailures() {
	counts := map[string]int{}
	for _, o := range u.outcomes {
		gap, killed := u.killAfter(&o)
		inOutage := o.ended.After(u.down) && o.began.Before(u.up.Add(slack))
		switch {
		case o.err == nil && inOutage && o.key == "free":
			counts["answered during the outage"]++
		case o.err == nil:
			counts["answered"]++
		case o.status == http.StatusTooManyRequests && o.key == "tight":
			counts["over the budget"]++
		case o.status == http.StatusServiceUnavailable && o.key != "free" && inOutage:
			counts["limited, during the outage"]++
		case killed && gap <= 0:
			counts["on a killed replica"]++
		default:
			u.t.Errorf("a request failed: %+v", o)
		}
	}
	u.t.Logf("%d requests: %v", len(u.outcomes), counts)
	if len(u.outcomes) != upheavalRequests || counts["on a killed replica"] > len(u.kills)*upheavalClients {
		u.t.Error("requests are missing, or more failed than were in flight")
	}
	for _, kind := range []string{"answered during the outage", "limited, during the outage", "over the budget"} {
		if counts[kind] == 0 {
			u.t.Errorf("no request was %s", kind)
		}
	}
}

func (u *upheaval) judgeLedger() {
	records, err := csv.NewReader(strings.NewReader(u.magpie("usage", "all", "--csv"))).ReadAll()
	if err != nil {
		u.t.Fatal(err)
	}
	rows := map[string]int{}
	for _, record := range records[1:] {
		rows[record[0]]++
	}
	var lost int
	var oldestLost time.Duration
	for _, o := range u.outcomes {
		gap, killed := u.killAfter(&o)
		switch {
		case o.id == "" || rows[o.id] == 1:
		case rows[o.id] == 0 && killed:
			lost++
			oldestLost = max(oldestLost, gap)
		default:
			u.t.Errorf("%d rows for %+v", rows[o.id], o)
		}
		delete(rows, o.id)
	}
	if summed := u.ledgerRows(); len(rows) > 0 || summed != int64(len(records)-1) {
		u.t.Errorf("%d rows of no request; %d rows, and sums of %d", len(rows), len(records)-1, summed)
	}
	u.t.Logf("%d rows; %d were lost, from at most %v before a kill", len(records)-1, lost, oldestLost.Round(time.Millisecond))
}

func (u *upheaval) judgeBudget() {
	answered := slices.DeleteFunc(slices.Clone(u.outcomes), func(o outcome) bool { return o.key != "tight" || o.err != nil })
	spent := len(answered) * tokensEach
	u.t.Logf("%d tokens were spent of a budget of %d", spent, tightBudget)
	if inFlight := upheavalClients * tokensEach; spent > tightBudget+inFlight || spent < tightBudget-inFlight {
		u.t.Error("the budget did not hold")
	}
}

// planPlugin is a provider whose token is due half a second after each renewal.
const planPlugin = `
const [api, tokens, key] = [%q, %q, %q]
const exchange = async (refresh) => (await fetch(tokens, { method: "POST", body: refresh })).json()
export default async () => ({
  config(c) { c.provider = { plan: { name: "Plan", api, models: { m: {} } } } },
  auth: {
    provider: "plan",
    refreshLead: 3600_000,
    methods: [{ type: "oauth", label: "Sign in", authorize: async () => ({
      url: tokens, instructions: "", method: "auto", opened: true,
      callback: async () => ({ type: "success", ...await exchange("refresh-0") }),
    }) }],
    refresh: (auth) => exchange(auth.refresh),
    loader: (getAuth) => ({ async fetch(url, init) {
      const headers = new Headers(init.headers)
      headers.set("authorization", "Bearer " + key)
      headers.set("x-token", (await getAuth()).access)
      return fetch(url, { ...init, headers })
    } }),
  },
})
`

// tokenIssuer takes each refresh token once.
type tokenIssuer struct {
	t *testing.T

	mu     sync.Mutex
	issued int
	inUse  bool // the latest token has been seen in a request, so it was saved
}

func (i *tokenIssuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	given, _ := io.ReadAll(r.Body)
	i.mu.Lock()
	defer i.mu.Unlock()
	if r.Context().Err() != nil {
		return
	}
	if string(given) != fmt.Sprint("refresh-", i.issued) {
		i.t.Errorf("%s was sent again, after %d renewals", given, i.issued)
	}
	i.issued++
	i.inUse = false
	expires := time.Now().Add(time.Hour + 500*time.Millisecond)
	fmt.Fprintf(w, `{"access": "access-%d", "refresh": "refresh-%[1]d", "expires": %d}`, i.issued, expires.UnixMilli())
}

func (i *tokenIssuer) noteUse(token string) {
	if token == "" {
		return
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.inUse = i.inUse || token == fmt.Sprint("access-", i.issued)
}

// between runs do between two renewals. No gateway can keep a token that its vendor
// has issued to a process which is killed before it hears of it.
func (i *tokenIssuer) between(do func()) {
	eventually(i.t, "the latest token is in use", func() bool {
		i.mu.Lock()
		defer i.mu.Unlock()
		if i.inUse {
			do()
			time.Sleep(100 * time.Millisecond) // for a killed replica's call to be seen as ended
		}
		return i.inUse
	})
}
