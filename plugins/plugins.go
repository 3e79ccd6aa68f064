// Package plugins holds the ready-made middleware that ships inside magpie.
package plugins

import "embed"

// FS has one folder per plugin, named by its short name. They import from the
// folder "lib", so a module is loaded with all of FS as its root.
//
//go:embed */*.js */package.json */README.md
var FS embed.FS

// Types declares what the in-process engine gives a module, for new plugins to start from.
//
//go:embed magpie.d.ts
var Types []byte
