//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
)

// joinTeam gives a magpie a database of its own on the server of -database.
func (b *bench) joinTeam(magpie *target) error {
	address, err := url.Parse(b.database)
	if err != nil {
		return err
	}
	name := "bench_" + strings.ToLower(rand.Text())
	if err := b.onDatabaseServer("CREATE DATABASE " + name); err != nil {
		return err
	}
	b.databases = append(b.databases, name)
	address.Path = "/" + name
	magpie.env = append(magpie.env, "MAGPIE_DATABASE_URL="+address.String(), "MAGPIE_SECRET="+rand.Text())
	magpie.argv = append(magpie.argv, "--linger", "0")
	return nil
}

func (b *bench) dropDatabases() {
	for _, name := range b.databases {
		_ = b.onDatabaseServer("DROP DATABASE " + name + " WITH (FORCE)") // the figures stand without it
	}
}

func (b *bench) onDatabaseServer(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, b.database)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

// setUpKey has the bench call with a gateway key, as a team's members do.
func setUpKey(_ *bench, magpie *target) error {
	magpie.key = "a-key-of-the-bench"
	_, err := magpie.run(magpie.key+"\n", "gateway-key", "add", "bench", "--key", "-")
	return err
}

// setUpLimits sets every limit that replicas share, too high to be reached.
func setUpLimits(b *bench, magpie *target) error {
	if err := setUpKey(b, magpie); err != nil {
		return err
	}
	return magpie.runAll("gateway-key limit bench day --tokens 1000000m", "provider set to-chat concurrency=1000 rpm=1000000")
}
