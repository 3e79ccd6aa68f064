package web

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"magpie/internal/ops/imports"
	"magpie/internal/ops/transfer"
	"magpie/internal/problem"
)

// These lie under /agents, since they can edit agents' files, which a demo must not.
const (
	importPath  = "/agents/-/import"
	restorePath = "/agents/-/restore"
)

func (w *window) importRoutes() {
	w.part(importPath, loadImport)
	w.action(importPath, takeImport)
	w.action(importPath+"-file", func(c *call) (outcome, error) {
		file, err := typedPath(c, "file")
		if err == nil && !transfer.IsExport(file) {
			_, err = c.app.Imports.Find(c.ctx, file) // so that a fault is shown beside the field
		}
		return outcome{Open: link(importPath, "file", file)}, err
	})
	w.action(restorePath, restoreExport)
	w.part("/settings/export", func(*call) (view, error) { return exportDialog(), nil })
	w.action("/settings/export", writeExport)
}

// typedPath reads a field that names a file of this machine, perhaps from ~.
func typedPath(c *call, name string) (string, error) {
	typed := c.value(name)
	if rest, inHome := strings.CutPrefix(filepath.ToSlash(typed), "~/"); inHome {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	if !filepath.IsAbs(typed) { // the gateway's working folder means nothing to the user
		return "", problem.Invalid(name, "input.wholePath", "give the whole path, from the root or from ~/")
	}
	return typed, nil
}

func loadImport(c *call) (view, error) {
	file := c.value("file")
	if transfer.IsExport(file) {
		return restoreDialog(file), nil
	}
	found, err := c.app.Imports.Find(c.ctx, file)
	return importDialog(file, found), err
}

func takeImport(c *call) (outcome, error) {
	items := c.Form["item"]
	if len(items) == 0 {
		return outcome{}, problem.New("import.noneChosen", "choose at least one")
	}
	c.progress(c.t("providers.asking"), 0, 0)
	result, err := c.app.Imports.Take(c.ctx, imports.Request{File: c.value("file"), Items: items, Share: c.checked("share")})
	if err != nil {
		return outcome{}, err
	}
	var warnings []string
	for _, warning := range result.Warnings {
		warnings = append(warnings, warning.Name+": "+c.say(warning.Reason))
	}
	return doneWith(c.tn("imports.done", len(result.Taken)), warnings), nil
}

// doneWith is a toast or, if there are warnings to read, a dialog.
func doneWith(news string, warnings []string) outcome {
	if len(warnings) == 0 {
		return outcome{Toast: news}
	}
	return outcome{Dialog: warningsDialog(news, warnings)}
}

func sayEach(c *call, messages []problem.Message) (texts []string) {
	for _, m := range messages {
		texts = append(texts, c.say(m))
	}
	return texts
}

func restoreExport(c *call) (outcome, error) {
	if c.app.Transfer.HasSetUp() {
		if err := c.ask(c.t("imports.restore.ask"), c.t("common.replace")); err != nil {
			return outcome{}, err
		}
	}
	c.progress(c.t("imports.restoring"), 0, 0)
	restored, err := c.app.Transfer.Restore(c.ctx, c.value("file"), c.value("passphrase"), c.checked("confirmed"))
	if err != nil {
		return outcome{}, err
	}
	return doneWith(c.t("imports.restored"), sayEach(c, restored.Warnings)), nil
}

func writeExport(c *call) (outcome, error) {
	file, err := typedPath(c, "file")
	if err != nil {
		return outcome{}, err
	}
	if c.value("passphrase") != c.value("again") {
		return outcome{}, problem.Invalid("again", "transfer.passphrasesDiffer", "the two passphrases differ")
	}
	c.progress(c.t("imports.exporting"), 0, 0)
	exported, err := c.app.Transfer.Export(c.ctx, file, c.value("passphrase"))
	if err != nil {
		return outcome{}, err
	}
	return doneWith(c.t("imports.exported", shortPath(exported.File)), sayEach(c, exported.Warnings)), nil
}

func importSummary(c *call, item *imports.Item) string {
	parts := append([]string{item.Detail}, item.Keys[:min(len(item.Keys), 3)]...)
	if len(item.Models) > 0 {
		parts = append(parts, c.tn("common.models", len(item.Models)))
	}
	return joined(parts...)
}

func anyInLibrary(items []*imports.Item) bool {
	return slices.ContainsFunc(items, (*imports.Item).InLibrary)
}
