package foreign

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	_ "modernc.org/sqlite" // the driver
)

// database is another program's SQLite file, open for reading.
type database struct {
	*sql.DB
	path   string
	tables []string
}

// row holds a row's columns by name. Releases add columns, and a missing one is empty.
type row map[string]string

func openDatabase(path string) (*database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	options := "mode=ro&_pragma=busy_timeout(3000)"
	if _, err := os.Stat(path + "-wal"); err != nil {
		options += "&immutable=1" // or SQLite may leave files of its own beside it
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: options}
	opened, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	db := &database{DB: opened, path: path}
	tables, err := db.query("SELECT name FROM sqlite_schema WHERE type = 'table'")
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, table := range tables {
		db.tables = append(db.tables, table["name"])
	}
	return db, nil
}

// rows reads a whole table. One that this release lacks has no rows.
func (db *database) rows(table string) ([]row, error) {
	if !slices.Contains(db.tables, table) {
		return nil, nil
	}
	rows, err := db.query("SELECT * FROM " + table)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", db.path, err)
	}
	return rows, nil
}

func (db *database) query(query string) (all []row, err error) {
	rows, err := db.QueryContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	cells := make([]any, len(names))
	for i := range cells {
		cells[i] = new(sql.NullString)
	}
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return nil, err
		}
		read := row{}
		for i, name := range names {
			read[name] = cells[i].(*sql.NullString).String
		}
		all = append(all, read)
	}
	return all, rows.Err()
}

func (r row) isTrue(column string) bool { return r[column] == "1" || r[column] == "true" }
