package gateway

import (
	"context"

	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

// Masker keeps secrets from vendors.
type Masker interface {
	// Mask returns the edits that replace the secrets in a prompt, and what puts
	// them back; either is nil if it is not needed. An error is the caller's
	// answer, and nothing is sent.
	Mask(prompt Prompt) (edits []jsonx.Edit, restorer Restorer, err *wire.Error)
}

// Prompt is what a Masker masks.
type Prompt struct {
	EachProse  func(visit func(wire.Prose))
	KeyID      string // the caller's gateway key, or "" for the owner; a value once masked for it stays so
	Summarised bool   // the history holds a summary that EachProse cannot show
}

// Restorer puts back the values that were masked in one request.
type Restorer interface {
	// Filter starts on one text or one call's arguments. With inJSON the text
	// is itself JSON, so that a value needs escaping twice.
	Filter(inJSON bool) wire.TextFilter
}

// Searcher searches the web for models whose vendor does not.
type Searcher interface {
	// Search answers within its own time limit. The model reads its error.
	Search(ctx context.Context, query string) (*SearchResult, error)
}

// SearchResult is what a search found.
type SearchResult struct {
	Answer  string // a searcher model's summary, if it was one
	Sources []wire.Source
}
