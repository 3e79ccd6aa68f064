// Package ledger keeps one row for each request in SQLite or PostgreSQL, with the
// reason it went where it did. It never holds a prompt, a reply or a secret.
//
// Rows are written in batches, off the way of a request. A clean Close loses
// none, a crash at most the last second's, and a disk that fails loses no
// request: rows wait in memory until it works again.
package ledger

import (
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"magpie/internal/wire"
)

// OwnAgent is the agent of magpie's own requests, such as a classifier's.
const OwnAgent = "magpie"

// The Kinds of requests for media.
const (
	KindImage         = "image"
	KindSpeech        = "speech"
	KindTranscription = "transcription"
	KindRerank        = "rerank"
	KindVideo         = "video"
)

// KindReplay is the Kind of a captured request that the owner sent again.
const KindReplay = "replay"

// Row is one request, however many tries it took. Its strings must not be
// parts of a buffer that will be reused.
type Row struct {
	ID   string    // from NewID; made from Time if empty
	Time time.Time // when the request arrived
	Kind string    // empty for a conversation; else such as "embeddings"

	Agent         string
	CallerKeyID   string
	CallerKeyName string
	Session       string // empty if the agent named none
	Folder        string // needed on only one of a session's rows
	NewTurn       bool

	Requested string // the name asked for
	Provider  string // of the seat that answered, or else of the last one tried
	Model     string
	Served    string // the model that the vendor says it was
	Effort    wire.Effort

	ProviderKeyID   string // the account's id, whether a key or a sign-in
	ProviderKeyName string // set for a key
	ProviderAccount string // set for a sign-in: its name

	Charge                  // for the try that answered; zero if none did
	FailedTries []FailedTry // those that failed or were cut short, and were billed all the same

	Status            int
	Fault             wire.Fault // empty for a success
	Total, FirstToken time.Duration

	Why     Why
	Context Context // of the prompt that was sent last
	Miss    *Miss   // nil unless the prompt cache was missed

	Trace *Trace `json:"-"` // nil unless traces are exported

	next *Row // in the queue
}

// Trace is what a request's spans need beyond its Row. It is not stored.
type Trace struct {
	Parent string      // the caller's traceparent header
	Tries  []TracedTry // one for each of Why.Tries
}

// TracedTry is the part of a Trace that is about one try.
type TracedTry struct {
	Began            time.Time
	Took, FirstToken time.Duration
	Usage            wire.Usage
	Stream           bool
	MaxTokens        int64
	Preset, Host     string // the provider's
	Stop             wire.Stop
}

// Why explains a request's way through the gateway.
type Why struct {
	Resolved string     `json:"resolved,omitempty"`
	Reason   string     `json:"reason,omitempty"` // how the name resolved, or why it did not
	Order    string     `json:"order,omitempty"`  // what ordered the seats
	Seats    []SeatNote `json:"seats,omitempty"`  // the first MaxSeats; a lone seat may be left out
	Tries    []Try      `json:"tries,omitempty"`
	// Plugins tells of the hooks that failed or changed the model.
	Plugins []string `json:"plugins,omitempty"`
	// Prefix compares the prompt with the conversation's last: "kept",
	// "changed at …", or empty if there was none.
	Prefix string `json:"prefix,omitempty"`
}

// MaxSeats is how many seats of a plan are worth recording.
const MaxSeats = 16

// SeatNote is a seat's place in the order.
type SeatNote struct {
	Provider string `json:"provider"`
	Account  string `json:"account,omitempty"` // its name
	Model    string `json:"model"`
	Note     string `json:"note,omitempty"`
}

// Try is one attempt on a seat.
type Try struct {
	Provider string     `json:"provider"`
	Account  string     `json:"account,omitempty"` // its name
	Model    string     `json:"model"`
	API      wire.API   `json:"api,omitempty"`
	Status   int        `json:"status,omitzero"`
	Fault    wire.Fault `json:"fault,omitempty"`
	Note     string     `json:"note,omitempty"` // magpie's own words, never the vendor's
	Ms       int64      `json:"ms,omitzero"`
	RestMs   int64      `json:"restMs,omitzero"`   // how long the seat was rested for
	Pricing  string     `json:"pricing,omitempty"` // what besides tokens at standard prices made its cost
	Fit      []string   `json:"fit,omitempty"`     // what was changed or dropped to suit the vendor

	Lessons  []string `json:"lessons,omitempty"`  // earlier lessons that it went with
	Remedies []string `json:"remedies,omitempty"` // those that it tried, after a refusal
	Learned  []string `json:"learned,omitempty"`  // what its success taught
	// Remedied says that its refusal was met with a remedy, so the seat is not at fault.
	Remedied bool `json:"remedied,omitzero"`
}

// An id is a time in milliseconds followed by a counter, so that the table's
// key is also its index by time.
const (
	counterBits = 20
	idBase      = 36
)

// counter starts anywhere, to keep two processes' ids apart.
var counter = func() *atomic.Uint32 {
	var c atomic.Uint32
	c.Store(rand.Uint32())
	return &c
}()

// NewID returns the id for a request that arrived at t.
func NewID(t time.Time) string { return formatID(newID(t)) }

func newID(t time.Time) int64 {
	return firstID(t.UnixMilli()) | int64(counter.Add(1)&(1<<counterBits-1))
}

// id is the row's id as a number, or a new one if it has none.
func (r *Row) id() int64 {
	if id, ok := parseID(r.ID); ok {
		return id
	}
	return newID(r.Time)
}

func firstID(ms int64) int64   { return ms << counterBits }
func millisOf(id int64) int64  { return id >> counterBits }
func formatID(id int64) string { return strconv.FormatInt(id, idBase) }

func parseID(text string) (int64, bool) {
	id, err := strconv.ParseInt(text, idBase, 64)
	return id, err == nil && id > 0
}
