package store

import (
	"bytes"
	"context"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lockWait bounds the wait for another process's edit of a document.
const lockWait = time.Minute

// Read decodes the named document. A missing or empty one is the zero T. A
// byte-order mark, comments and trailing commas are accepted; any other fault
// is a *ParseError.
func Read[T any](d *Dir, name string) (T, error) {
	var doc T
	data, err := d.ReadBytes(name)
	if err == nil {
		err = Decode(d.Place(name), data, &doc)
	}
	return doc, err
}

// Update reads the named document, lets edit change it and writes it back,
// under the document's lock. If edit fails or changes nothing, nothing is
// written. Comments survive, and so do the members that T does not declare if
// it has a field such as
//
//	Unknown jsontext.Value `json:",embed"`
func Update[T any](d *Dir, name string, edit func(*T) error) error {
	return d.EditBytes(name, func(old []byte) ([]byte, error) {
		var doc T
		if err := Decode(d.Place(name), old, &doc); err != nil {
			return nil, err
		}
		before, err := encode(&doc)
		if err != nil {
			return nil, err
		}
		if err := edit(&doc); err != nil {
			return nil, err
		}
		after, err := encode(&doc)
		if err != nil || bytes.Equal(before, after) {
			return old, err
		}
		return keepComments(bytes.TrimPrefix(old, []byte(byteOrderMark)), after), nil
	})
}

// ReadBytes returns a document as it is stored, or nil if there is none. The
// caller must not change the result.
func (d *Dir) ReadBytes(name string) ([]byte, error) {
	if d.Shares(name) {
		return d.team.Document(name), nil
	}
	return readIfPresent(d.Path(name))
}

// EditBytes replaces a document with what edit makes of it, under the document's
// lock. An empty result removes it.
func (d *Dir) EditBytes(name string, edit func(old []byte) ([]byte, error)) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	// For a team's document too, so that one machine's editors wait here, and not
	// each on a connection of its own.
	unlock, err := d.Lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	if d.Shares(name) {
		return d.team.Edit(ctx, name, edit)
	}

	path := d.Path(name)
	old, err := readIfPresent(path)
	if err != nil {
		return err
	}
	fresh, err := edit(old)
	if err != nil || bytes.Equal(old, fresh) {
		return err
	}
	RemoveLeftovers(path)
	if len(fresh) == 0 {
		return os.Remove(path)
	}
	return WriteFile(path, fresh, 0o600)
}

// WriteBytes replaces a document, whatever it holds. Empty data removes it.
func (d *Dir) WriteBytes(name string, data []byte) error {
	return d.EditBytes(name, func([]byte) ([]byte, error) { return data, nil })
}

func encode(doc any) ([]byte, error) {
	data, err := json.Marshal(doc, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(data, '\n'), err
}
