package node

import (
	"context"

	"magpie/internal/postgres"
	"magpie/internal/redact"
)

// spoolFile holds the usage rows that wait for a team's database.
const spoolFile = "usage-unsaved.jsonl"

// team is a Node's link to the others of its team. The zero value is for a Node on its own.
type team struct {
	config postgres.Config
	db     *postgres.DB
}

// joinTeam makes the folder's shared documents those of a database, if there is one.
func (n *Node) joinTeam(config postgres.Config) error {
	if config.URL == "" {
		return nil
	}
	db, err := postgres.Open(context.Background(), config, n.Log)
	if err != nil {
		return err
	}
	n.team = team{config, db}
	n.Dir.Join(db)
	n.Vault.Team = n.Dir
	return nil
}

// becomeReplica has a team's gateway follow the others from now on. The caller holds the gateway's lock.
func (n *Node) becomeReplica(ctx context.Context) error {
	if n.team.db == nil {
		return nil
	}
	if err := n.Ledger.SpoolAt(n.Dir.StatePath(spoolFile)); err != nil {
		return err
	}
	// Made now, so that no request has to. If it is damaged, redaction says so once it is on.
	_, _ = redact.LoadKey(n.Dir)
	return n.team.db.Follow(ctx, postgres.Follower{
		Hear:        n.Router.Hear,
		Reconnected: func() { _ = n.Ledger.Flush() }, // it logs a failure, and tries again
	})
}

// stopIfDatabaseIsReplaced leaves it to a new start to follow the new database. All
// that this process remembers of the old one, such as the ledger's ids, is wrong there.
func (s *Server) stopIfDatabaseIsReplaced(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-s.Node.team.db.Replaced():
		s.askStop()
	}
}

// HearOfRests tells a command's router what the team's replicas have told each other.
func (n *Node) HearOfRests(ctx context.Context) error {
	if n.team.db == nil {
		return nil
	}
	return n.team.db.ReadNotes(ctx, n.Router.Hear)
}

func (t team) id() string {
	if t.db == nil {
		return ""
	}
	return t.db.ID()
}

func (t team) replacedErr() error {
	if t.db == nil {
		return nil
	}
	select {
	case <-t.db.Replaced():
		return postgres.ErrReplaced
	default:
		return nil
	}
}

func (t team) sync(ctx context.Context) error {
	if t.db == nil {
		return nil
	}
	return t.db.Sync(ctx)
}

func (t team) revision() int64 {
	if t.db == nil {
		return 0
	}
	return t.db.Revision()
}

func (t team) isDown() bool { return t.db != nil && t.db.Down() }

func (t team) isBehind() bool { return t.db != nil && t.db.Behind() }

func (t team) leave() error {
	if t.db == nil {
		return nil
	}
	return t.db.Close()
}
