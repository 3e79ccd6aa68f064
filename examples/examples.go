// Package examples holds one runnable plugin of each kind.
package examples

import "embed"

// All has every example, in a folder named for its kind. `magpie plugin new` copies them.
//
//go:embed agent hooks middleware page pi provider routing search tools
var All embed.FS
