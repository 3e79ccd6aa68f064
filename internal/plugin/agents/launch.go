package agents

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"magpie/internal/agent"
	"magpie/internal/problem"
)

// launch calls the module's export of that name.
func (a *Agent) launch(w *agent.Wiring, l *agent.Launch) error {
	config, err := l.Copy(a.config(w))
	if err != nil {
		return err
	}
	output, err := a.call("launch", w, config)
	if err != nil || output == nil {
		return err
	}
	var launch struct {
		Args []string          `json:"args"`
		Env  map[string]string `json:"env"`
	}
	if err := json.Unmarshal(output, &launch); err != nil {
		return fmt.Errorf("plugin %s: %w", a.Plugin, wrongType("launch()", err))
	}
	l.Args = launch.Args
	maps.Copy(l.Env, launch.Env)
	return nil
}

// describeLaunch has `magpie run` follow agent.launch.
func (a *Agent) describeLaunch() {
	declared := a.declared.Launch
	values := slices.Concat(slices.Collect(maps.Values(declared.Args)), slices.Collect(maps.Values(declared.Env)))
	passesConfig := slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, "{config}") })
	a.Launch = a.launchAsDeclared
	a.Plain = declared.Plain
	a.LaunchNeedsFiles = !passesConfig && a.module.Has("connect")
	if len(declared.Env) == 0 {
		return
	}
	howToStart := problem.Say("agent.onlyByRun", "%s reaches magpie only when it is started with `magpie run %s`.", a.Name, a.ID)
	if a.declared.Notice == "" {
		a.Notice = howToStart
	} else {
		a.Notice = problem.Join([]problem.Message{a.Notice, howToStart}, " ")
	}
}

// flagsWithKey lists the arguments that ask for the key. Other users can read a
// program's arguments, so it is never put there.
func (l *launching) flagsWithKey() []string {
	flags := slices.Sorted(maps.Keys(l.Args))
	return slices.DeleteFunc(flags, func(flag string) bool { return !strings.Contains(l.Args[flag], "{key}") })
}

func (a *Agent) launchAsDeclared(w *agent.Wiring, l *agent.Launch) error {
	declared := a.declared.Launch
	if flags := declared.flagsWithKey(); len(flags) > 0 {
		return fmt.Errorf("plugin %s: agent.launch.args has {key} in %s, where other users could read it; pass it in agent.launch.env", a.Plugin, flags[0])
	}
	config, err := l.Copy(a.config(w))
	if err != nil {
		return err
	}
	inVariables := strings.NewReplacer("{key}", w.Key, "{url}", w.URL, "{config}", config)
	for name, value := range declared.Env {
		l.Env[name] = inVariables.Replace(value)
	}
	inArguments := strings.NewReplacer("{url}", w.URL, "{config}", config)
	for _, flag := range slices.Sorted(maps.Keys(declared.Args)) {
		l.Args = append(l.Args, flag, inArguments.Replace(declared.Args[flag]))
	}
	if declared.Model != "" && w.Model.Model != nil {
		l.Args = append(l.Args, declared.Model, a.Prefix+w.Model.ID)
	}
	return nil
}
