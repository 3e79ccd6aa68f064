package store

import "magpie/internal/problem"

// Faulty reports a fault in the named document as it is stored. The result
// names no field, so it is not taken for a fault in what the user just typed.
func (d *Dir) Faulty(name string, err error) error {
	return problem.New("file.faulty", "%s: %v", d.Place(name), err)
}
