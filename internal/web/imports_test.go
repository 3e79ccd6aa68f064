package web

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"magpie/internal/app/apptest"
)

func TestImportExportAndRestore(t *testing.T) {
	const key = "sk-relay-0123456789abcdef"
	r := apptest.New(t)
	r.Serve()
	s := openSite(t, r, New)
	r.Must(os.Mkdir(filepath.Join(r.Home, ".claude"), 0o700))
	settings := `{"env": {"ANTHROPIC_BASE_URL": "` + r.VendorURL + `", "ANTHROPIC_AUTH_TOKEN": "` + key + `", "ANTHROPIC_MODEL": "a"}, "apiKeyHelper": "x"}`
	r.Must(os.WriteFile(filepath.Join(r.Home, ".claude", "settings.json"), []byte(settings), 0o600))

	if !strings.Contains(s.get(homePath).body, importPath) {
		t.Error("the first screen does not offer an import")
	}
	found := s.get(importPath).body
	if !strings.Contains(found, `value="provider:local"`) || !strings.Contains(found, "Its key comes from a command") || strings.Contains(found, key) {
		t.Errorf("the dialog is %s", found)
	}
	if s.act(importPath).Error == "" {
		t.Error("an import of nothing was taken for a success")
	}
	s.do(importPath, "item", "provider:local")
	apptest.WantReply(t, "the imported model", r.Chat("local/a"), 200)
	if refused := s.act(importPath+"-file", "file", "~/missing.yaml"); refused.Field != "file" {
		t.Errorf("a missing file gave %+v", refused)
	}

	if refused := s.act("/settings/export", "file", "~/all.age", "passphrase", "one", "again", "two"); refused.Field != "again" {
		t.Errorf("two passphrases gave %+v", refused)
	}
	s.do("/settings/export", "file", "~/all.age", "passphrase", "one", "again", "one")
	r.Must(r.Providers.Remove(t.Context(), "local"))
	if dialog := s.get(s.do(importPath+"-file", "file", "~/all.age").Open).body; !strings.Contains(dialog, restorePath) {
		t.Errorf("an export opened %s", dialog)
	}
	restore := []string{"file", filepath.Join(r.Home, "all.age"), "passphrase", "one"}
	if s.do(restorePath, restore...).Ask == "" {
		t.Error("a set-up was replaced unasked")
	}
	s.do(restorePath+"?confirmed=true", restore...)
	apptest.WantReply(t, "the restored model", r.Chat("local/a"), 200)
}

func TestAProjectsModel(t *testing.T) {
	s := openSite(t, apptest.Start(t), New)
	file := filepath.Join(s.Home, "app", ".claude", "settings.local.json")
	if refused := s.act("/agents/claude/project", "folder", "~/app", "model", "mock/b"); refused.Field != "folder" {
		t.Errorf("a missing folder gave %+v", refused)
	}
	s.Must(os.Mkdir(filepath.Join(s.Home, "app"), 0o700))
	s.do("/agents/claude/project", "folder", "~/app", "model", "mock/b")
	if written, _ := os.ReadFile(file); !strings.Contains(string(written), "mock/b") || !strings.Contains(s.get("/agents/claude").body, "~/app") {
		t.Errorf("the project has %s", written)
	}
	s.do("/agents/claude/project", "folder", "~/app", "model", "default")
	if _, err := os.Stat(file); err == nil {
		t.Error("the project's file stayed")
	}
}

func TestPlansAreOffered(t *testing.T) {
	s := openSite(t, apptest.Start(t), New)
	if asked := s.do(plansPath, "plan", "copilot").Ask; !strings.Contains(asked, "not known whether GitHub allows") {
		t.Errorf("before installing, it asks %q", asked)
	}
	if methods := s.get(s.do(plansPath, "plan", "chatgpt").Open).body; !strings.Contains(methods, "Continue with ChatGPT") {
		t.Errorf("ChatGPT opened %s", methods)
	}
	s.do(plansPath, "plan", "claude")
	s.do(plansPath, "plan", "claude")
	if page := s.get("/providers").body; strings.Count(page, `id="provider-claude-plan`) != 1 {
		t.Error("Claude's plan was not added once")
	}
}
