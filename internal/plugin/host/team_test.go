package host_test

import (
	"strings"
	"testing"
	"time"

	"magpie/internal/postgres"
	"magpie/internal/postgres/pgtest"
	"magpie/internal/store"
)

// inTeam is a magpie on another machine, with r's plugins and the sign-ins of d.
func (r *rig) inTeam(d *pgtest.Database) (*rig, *postgres.DB) {
	db := d.Open()
	other := *r
	other.dir = must(store.Open(r.t.TempDir()))
	other.dir.Join(db)
	if db.Document("plugin-auth.json") == nil {
		same(r.t, other.dir.WriteBytes("plugin-auth.json", []byte(token(time.Hour))), nil)
	}
	other.open()
	other.configure()
	other.list()
	return &other, db
}

func (r *rig) setToken(left time.Duration) {
	same(r.t, r.dir.WriteBytes("plugin-auth.json", []byte(token(left))), nil)
	r.configure()
}

func TestATokenThatIsRenewedDuringAnOutageIsNotRenewedAgain(t *testing.T) {
	eachWayToRenew(t, func(t *testing.T, r *rig, v *issuer) {
		d := pgtest.New(t)
		v.diskFull.Store(true)
		renewer, _ := r.inTeam(d)
		renewer.SetSaveRetry(time.Hour)
		other, db := r.inTeam(d)
		renewer.setToken(-time.Minute)
		same(t, db.Sync(t.Context()), nil)
		other.configure()

		answer := make(chan string)
		go func() { answer <- renewer.text(renewer.provider(), 0, "/") }()
		await(t, "the exchange", v.asked)
		d.Stop()
		close(v.proceed)
		same(t, <-answer, "access-1")
		eventually(t, "the warning", func() bool { return strings.Contains(r.logs.String(), "kept in memory") })
		d.Start()
		eventually(t, "the refusal", func() bool { return strings.Contains(other.text(other.provider(), 0, "/"), "cannot save it yet") })

		same(t, renewer.Close(), nil)
		eventually(t, "the other's answer", func() bool { return other.text(other.provider(), 0, "/") == "access-1" })
		same(t, v.exchanges.Load(), 1)
	})
}

func TestATokenThatIsDueServesThroughAnOutage(t *testing.T) {
	eachWayToRenew(t, func(t *testing.T, r *rig, v *issuer) {
		d := pgtest.New(t)
		replica, _ := r.inTeam(d)
		replica.setToken(30 * time.Second)
		d.Stop()
		same(t, []any{replica.text(replica.provider(), 0, "/"), v.exchanges.Load()}, "[access-0 0]")
	})
}
