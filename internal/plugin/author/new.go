// Package author helps people who write plugins: it starts one from an
// example, and finds the mistakes that would puzzle its users.
package author

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"magpie/examples"
	"magpie/internal/plugin"
	"magpie/plugins"
)

// Kinds lists what New can write. Each is a folder of the examples.
func Kinds() []string {
	return []string{"provider", "pi", "middleware", "routing", "hooks", "tools", "search", "agent", "page"}
}

// Canonical returns the name in Kinds of a kind that has two.
func Canonical(kind string) string {
	if kind == "usage" {
		return "routing"
	}
	return kind
}

// Created is a new plugin.
type Created struct {
	Folder string   `json:"folder"`
	Name   string   `json:"name"` // its short name
	Files  []string `json:"files"`
}

const tsconfig = `{
  "compilerOptions": {
    "allowJs": true,
    "checkJs": true,
    "strict": true,
    "noEmit": true,
    "target": "ES2023",
    "module": "ESNext",
    "moduleResolution": "Bundler",
    "lib": [%s],
    "types": []
  },
  "exclude": ["test", "node_modules"]
}
`

const readme = "# %[1]s\n\nA magpie plugin. Say here what it does, and which options it takes.\n\n```sh\n" +
	"magpie plugin check .   # load it as magpie does\n" +
	"magpie plugin add .\n" +
	"bun test                # or: node --test\n" +
	"```\n\n`magpie.d.ts` has the types, which editors and `tsc` check the code against.\n"

// New copies the example of a kind into a folder that is new or empty, under
// the folder's name.
func New(kind, folder string) (*Created, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	if entries, err := os.ReadDir(folder); len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty", folder)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	name := strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(filepath.Base(folder)), "-"), "-")
	if name == "" {
		return nil, errors.New("its name must hold a letter from a to z or a digit, since it names the package")
	}
	files, err := render(kind, name)
	if err != nil {
		return nil, err
	}
	created := &Created{Folder: folder, Name: plugin.ShortName(filepath.Base(folder))}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		target := filepath.Join(folder, filepath.FromSlash(file))
		//nolint:gosec // source code, to be shared
		if err := errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, files[file], 0o644)); err != nil {
			return nil, err
		}
		created.Files = append(created.Files, file)
	}
	return created, nil
}

func render(kind, name string) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(examples.All, kind, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(file, kind+"/")], err = examples.All.ReadFile(file)
		}
		return err
	})
	libraries := `"ES2023", "DOM"`
	switch kind {
	case "middleware", "routing":
		files["magpie.d.ts"] = plugins.Types
		fallthrough
	case "agent":
		libraries = `"ES2023"` // the in-process engine has no fetch and no timers
	case "provider", "pi":
		id := []byte(`const ID = "` + plugin.ShortName(name) + `"`)
		files["index.js"] = regexp.MustCompile(`const ID = "[\w-]+"`).ReplaceAllLiteral(files["index.js"], id)
	}
	// The first name in package.json is the package's.
	manifest := files["package.json"]
	files["package.json"] = bytes.Replace(manifest, regexp.MustCompile(`"name": "[^"]*"`).Find(manifest), []byte(`"name": "`+name+`"`), 1)
	files["README.md"] = fmt.Appendf(nil, readme, name)
	files["tsconfig.json"] = fmt.Appendf(nil, tsconfig, libraries)
	return files, err
}
