package app

import (
	"errors"
	"fmt"

	"magpie/internal/store"
)

// FieldError refuses an input, and names the field at fault.
type FieldError = store.FieldError

// Invalid returns a *FieldError.
func Invalid(field, format string, args ...any) error { return store.Invalid(field, format, args...) }

// blame names the field that err is about, unless err names one already.
func blame(field string, err error) error {
	if _, named := errors.AsType[*FieldError](err); named || err == nil {
		return err
	}
	return Invalid(field, "%v", err)
}

// ErrNotFound matches, by errors.Is, any error about a name that is not there.
var ErrNotFound = errors.New("not found")

type notFoundError string

func (e notFoundError) Error() string      { return string(e) }
func (notFoundError) Is(target error) bool { return target == ErrNotFound }

// NotFound returns an error that matches ErrNotFound.
func NotFound(format string, args ...any) error {
	return notFoundError(fmt.Sprintf(format, args...))
}
