// Package tools offers the tools that plugins give to every agent, as an MCP server.
package tools

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"magpie/internal/plugin/host"
)

const (
	// callLimit ends a call before agents, which wait a minute, give up on it.
	callLimit = 55 * time.Second

	maxToolName, maxPrefix, maxName = 48, 24, 64
)

var unfitInName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^A-Za-z0-9_-]`) })

// Tool is one tool of one plugin.
type Tool struct {
	Name        string         `json:"name"`    // as agents know it
	OwnName     string         `json:"ownName"` // as the plugin does
	Description string         `json:"description"`
	Schema      jsontext.Value `json:"schema,omitzero"`
	Error       string         `json:"error,omitempty"` // why it is not offered

	Spec   string `json:"-"`
	plugin string
	check  *jsonschema.Resolved // nil when zod checks the arguments
}

// A declaration is a tool as the host describes it.
type declaration struct {
	Tool         `json:",embed"`
	Spec         string `json:"spec"`
	Plugin       string `json:"plugin"`
	ChecksItself bool   `json:"checksItself"`
}

// List starts the host if need be, and returns its plugins' tools in run order.
// It saves them for Known.
func List(ctx context.Context, h *host.Host) ([]Tool, error) {
	stamp := stampOf(h)
	declared, err := ask(ctx, h)
	if err == nil {
		save(h, stamp, declared)
	}
	return toolsOf(declared), err
}

// current is Known without the saving, which a call should not wait for.
func current(ctx context.Context, h *host.Host) ([]Tool, error) {
	if tools, found := standIn(ctx, h); found {
		return tools, nil
	}
	declared, err := ask(ctx, h)
	return toolsOf(declared), err
}

func ask(ctx context.Context, h *host.Host) (declared []declaration, err error) {
	err = h.Call(ctx, "", "tools", nil, &declared)
	return declared, err
}

func toolsOf(declared []declaration) []Tool {
	tools := make([]Tool, len(declared))
	taken := map[string]bool{}
	for i, d := range declared {
		t := d.Tool
		t.OwnName = t.Name
		t.Spec = d.Spec
		t.plugin = d.Plugin
		t.Name = freeName(taken, cut(unfitInName().ReplaceAllString(d.Plugin, "-"), maxPrefix)+"_"+t.OwnName)
		if t.OwnName == "" || len(t.OwnName) > maxToolName || unfitInName().MatchString(t.OwnName) {
			t.Error = fmt.Sprintf("a name is 1 to %d letters, digits, _ and -", maxToolName)
		}
		if t.Error == "" && !d.ChecksItself {
			if err := t.compile(); err != nil {
				t.Error = "args is not a JSON Schema that magpie can check: " + err.Error()
			}
		}
		tools[i] = t
	}
	return tools
}

func cut(text string, length int) string { return text[:min(len(text), length)] }

func freeName(taken map[string]bool, wanted string) string {
	name := cut(wanted, maxName)
	for n := 2; taken[name]; n++ {
		suffix := "_" + strconv.Itoa(n)
		name = cut(wanted, maxName-len(suffix)) + suffix
	}
	taken[name] = true
	return name
}

func (t *Tool) compile() (err error) {
	var schema jsonschema.Schema
	if err := schema.UnmarshalJSON(t.Schema); err != nil {
		return err
	}
	// The validator knows two drafts by their exact names. Others are read as the nearer one.
	if strings.Contains(schema.Schema, "/draft-0") {
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	} else {
		schema.Schema = ""
	}
	t.check, err = schema.Resolve(nil)
	return err
}

// Run calls the tool for the user, and for no agent.
func (t *Tool) Run(ctx context.Context, h *host.Host, arguments []byte) (string, error) {
	return t.run(ctx, h, callLimit, arguments, "")
}

var schemaSteps = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:validating (\S+): )+`) })

// plainly replaces the validator's steps through the schema with the name of the argument that they end at.
func plainly(invalid error) string {
	steps := schemaSteps().FindStringSubmatch(invalid.Error())
	if steps == nil {
		return invalid.Error()
	}
	reason := strings.TrimPrefix(invalid.Error(), steps[0])
	if steps[1] == "root" {
		return reason
	}
	// Past a reference, the last step does not hold the argument's name.
	path, isDirect := strings.CutPrefix(steps[1], "/properties/")
	if !isDirect {
		return invalid.Error()
	}
	return strings.ReplaceAll(path, "/properties/", ".") + ": " + reason
}

// run checks the arguments and calls the tool. Its error is for the model to read.
func (t *Tool) run(ctx context.Context, h *host.Host, limit time.Duration, arguments []byte, agent string) (text string, err error) {
	args := map[string]any{}
	if kind := jsontext.Value(arguments).Kind(); kind != 0 && kind != 'n' && json.Unmarshal(arguments, &args, jsontext.AllowInvalidUTF8(true)) != nil {
		return "", errors.New("invalid arguments: they must be a JSON object")
	}
	if t.check != nil {
		if err := errors.Join(t.check.ApplyDefaults(&args), t.check.Validate(args)); err != nil {
			return "", errors.New("invalid arguments: " + plainly(err))
		}
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	params := map[string]any{"spec": t.Spec, "name": t.OwnName, "args": args, "agent": agent, "directory": h.Dir.Path()}
	if err = h.Call(ctx, t.Spec, "tool", params, &text); errors.Is(err, context.DeadlineExceeded) {
		return "", fmt.Errorf("%s did not finish in %s", t.Name, limit)
	}
	return text, err
}
