package lessons

import (
	"slices"
	"time"

	"magpie/internal/store"
)

// Store keeps lessons across restarts, the oldest first. Several processes may
// use one at once.
type Store interface {
	Load() ([]Lesson, error)
	// Update makes an edit atomically.
	Update(Edit) error
	// Clear removes every lesson without reading any, so it works on a damaged store.
	Clear() error
}

// FileName is the document of the config folder that File keeps lessons in.
const FileName = "lessons.json"

// File is the Store of a config folder.
type File struct{ Dir *store.Dir }

type document struct {
	Lessons []Lesson `json:"lessons"`
}

// Load implements Store.
func (f File) Load() ([]Lesson, error) {
	doc, err := store.Read[document](f.Dir, FileName)
	return doc.Lessons, err
}

// Update implements Store.
func (f File) Update(edit Edit) error {
	return store.Update(f.Dir, FileName, func(doc *document) error {
		doc.Lessons = edit(doc.Lessons)
		return nil
	})
}

// Clear implements Store.
func (f File) Clear() error { return f.Dir.WriteBytes(FileName, nil) }

// List returns the stored lessons that still hold.
func List(s Store) ([]Lesson, error) {
	all, err := s.Load()
	return inForce(all), err
}

// Forget removes the stored lessons about some subjects, and returns them.
func Forget(s Store, about func(Subject) bool) (forgotten []Lesson, err error) {
	err = s.Update(func(all []Lesson) (kept []Lesson) {
		forgotten = nil
		for _, lesson := range inForce(all) {
			if about(lesson.Subject) {
				forgotten = append(forgotten, lesson)
			} else {
				kept = append(kept, lesson)
			}
		}
		return kept
	})
	return forgotten, err
}

func inForce(all []Lesson) []Lesson {
	now := time.Now()
	return slices.DeleteFunc(all, func(l Lesson) bool { return !l.holds(now) })
}
