package foreign

import (
	"cmp"
	"strings"

	"magpie/internal/agent"
	"magpie/internal/problem"
)

var errBlock = problem.New("import.block", "it is a block that is defined elsewhere, which magpie does not fetch")

func (r reader) findContinue(d *agent.Descriptor) {
	r.own = textsOf(r.loadSettings(d.Dir + "/.env"))
	config := r.load(d.Config)
	for _, entry := range r.withoutBlocks(config.get("models")) {
		e := commonEndpoint("", entry)
		e.Preset = entry.get("provider").text()
		e.Headers = entry.get("requestOptions", "headers").pairs()
		if model := entry.get("model").text(); model != "AUTODETECT" {
			e.Models = []string{model}
		}
		r.add(e)
	}
	for _, entry := range r.withoutBlocks(config.get("mcpServers")) {
		r.readServer(entry.get("name").text(), entry)
	}
	var rules []string
	for _, rule := range r.withoutBlocks(config.get("rules")) {
		if rule.hasAny("globs", "regex") || rule.get("alwaysApply").isFalse() {
			r.skip(rule.get("name").text(), problem.New("import.conditionalRule", "it applies only at times, and the Library's instructions always do"))
			continue
		}
		rules = append(rules, cmp.Or(rule.text(), rule.get("rule").text()))
	}
	r.addInstructions(strings.Join(rules, "\n\n"), d.ID)
	r.skipOthers("", config.whole(), "name", "version", "schema", "models", "mcpServers", "rules")
}

// withoutBlocks names the entries of a list that only refer to a block, and returns the others.
func (r reader) withoutBlocks(list value) (entries []value) {
	for _, entry := range list.list() {
		if entry.hasAny("uses") {
			r.skip(entry.get("uses").text(), errBlock)
		} else {
			entries = append(entries, entry)
		}
	}
	return entries
}
