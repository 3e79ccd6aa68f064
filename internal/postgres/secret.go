package postgres

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"

	"github.com/jackc/pgx/v5"

	"magpie/internal/problem"
)

const (
	// leastSecretLength is there because the key is derived quickly, so a short secret could be guessed.
	leastSecretLength = 16
	keyLength         = 32
)

func checkSecret(secret string) error {
	switch {
	case secret == "":
		return problem.New("database.noSecret", "%s is set, but %s is not; it encrypts the keys in the database, and is the same on every machine. For a new database, make one with `openssl rand -base64 32`", URLVariable, SecretVariable)
	case len(secret) < leastSecretLength:
		return problem.New("database.shortSecret", "%s must have at least %d characters; make one with `openssl rand -base64 32`", SecretVariable, leastSecretLength)
	}
	return nil
}

func newCipher(secret string, salt []byte) (cipher.AEAD, error) {
	key, err := hkdf.Key(sha256.New, []byte(secret), salt, "magpie documents", keyLength)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// unseal sets the documents' cipher. The first process to use a database decides its secret.
func (db *DB) unseal(ctx context.Context, secret string) (err error) {
	var salt, sample []byte
	read := func() error { return db.Pool.QueryRow(ctx, "SELECT salt, sample FROM secret").Scan(&salt, &sample) }
	if err = read(); errors.Is(err, pgx.ErrNoRows) {
		err = errors.Join(db.proposeSecret(ctx, secret), read())
	}
	if err != nil {
		return Explain(err)
	}
	if db.documents.cipher, err = newCipher(secret, salt); err != nil {
		return err
	}
	if _, err := db.documents.cipher.Open(nil, nil, sample, nil); err != nil {
		return problem.New("database.wrongSecret", "%s is not the secret that this database was encrypted with; set the one that the other replicas have", SecretVariable)
	}
	db.identity.set(salt)
	return nil
}

func (db *DB) proposeSecret(ctx context.Context, secret string) error {
	salt := []byte(rand.Text())
	proposed, err := newCipher(secret, salt)
	if err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue("SELECT take_turn('secret')")
	batch.Queue("INSERT INTO secret SELECT $1, $2 WHERE NOT EXISTS (SELECT FROM secret)", salt, proposed.Seal(nil, nil, nil, nil))
	return db.ask(ctx, &batch)
}
