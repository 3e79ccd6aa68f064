package app

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/access"
	"magpie/internal/health"
	"magpie/internal/node"
	"magpie/internal/problem"
	"magpie/internal/store"
	"magpie/internal/version"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts. A problem keeps something from working; a warning may not.
const (
	VerdictOK      Verdict = "ok"
	VerdictWarning Verdict = "warning"
	VerdictProblem Verdict = "problem"
)

// Finding is the outcome of one of Doctor's checks.
type Finding struct {
	Subject problem.Message `json:"subject"` // such as "gateway" or "agent codex"
	Verdict Verdict         `json:"verdict"`
	Message problem.Message `json:"message"`
	Remedy  problem.Message `json:"remedy,omitzero"`
}

// DoctorOptions adjusts Doctor.
type DoctorOptions struct {
	// Folder is where agents would be started, for their project files.
	Folder string
	// Offline keeps it from asking vendors whether they take the keys.
	Offline bool
}

type checkup struct {
	DoctorOptions
	app      *App
	findings []Finding
}

// An examination collects what a checkup finds about one subject.
type examination struct {
	checkup *checkup
	subject problem.Message
	faulty  bool
}

func (c *checkup) examine(subject problem.Message) *examination {
	return &examination{checkup: c, subject: subject}
}

func (e *examination) problem(message, remedy problem.Message) {
	e.fault(VerdictProblem, message, remedy)
}

func (e *examination) warning(message, remedy problem.Message) {
	e.fault(VerdictWarning, message, remedy)
}

func (e *examination) fault(verdict Verdict, message, remedy problem.Message) {
	e.faulty = true
	// One broken file fails many checks; it is said once. Each agent that another fault stops is named.
	alreadySaid := slices.ContainsFunc(e.checkup.findings, func(f Finding) bool {
		return f.Message.Text == message.Text && (f.Remedy.Code == mendFile.Code || f.Subject.Text == e.subject.Text)
	})
	if !alreadySaid {
		e.checkup.findings = append(e.checkup.findings, Finding{e.subject, verdict, message, remedy})
	}
}

// report adds what is wrong with the subject's health, if anything is.
func (e *examination) report(report health.Report) {
	switch report.Level {
	case health.Problem:
		e.problem(report.Reason, report.Fix.Advice())
	case health.Warning:
		e.warning(report.Reason, report.Fix.Advice())
	}
}

// otherwise says how the subject is, if nothing was found wrong with it.
func (e *examination) otherwise(fine problem.Message) {
	if !e.faulty {
		e.checkup.findings = append(e.checkup.findings, Finding{Subject: e.subject, Verdict: VerdictOK, Message: fine})
	}
}

var mendFile = problem.Say("doctor.mendFile", "correct that place in the file")

// Doctor checks the whole setup, and changes none of it. It notes the keys that vendors refuse.
func (a *App) Doctor(ctx context.Context, options DoctorOptions) []Finding {
	c := &checkup{DoctorOptions: options, app: a}
	s := c.config(ctx)
	c.gateway(ctx)
	if s != nil {
		c.providers(ctx, s)
		c.groups(ctx)
		c.plugins(ctx)
		c.bun(ctx, s)
		c.keys(ctx)
		c.examine(problem.Say("doctor.redaction", "redaction")).report(a.Redaction.Health())
	}
	c.agents(ctx)
	c.profiles(ctx)
	return c.findings
}

// documentsWithKeys should be readable by their owner alone.
var documentsWithKeys = []string{"providers.json", "plugin-auth.json", "caller-keys.json", "stash.json", "library.json"}

// config returns the snapshot, or nil if there can be none.
func (c *checkup) config(ctx context.Context) *node.Snapshot {
	folder := c.app.Dir.Path()
	e := c.examine(problem.Say("doctor.config", "config"))
	for _, path := range node.Documents(folder) {
		name := filepath.Base(path)
		if c.app.Dir.Shares(name) && name != access.KeyringFile { // which also holds this machine's own keys
			e.warning(
				problem.Say("doctor.config.ignored", "%s is ignored, since the team's database takes its place", path),
				problem.Say("doctor.config.move", "to keep what it holds, `magpie export` without MAGPIE_DATABASE_URL and `magpie import` with it; then delete the file"))
		}
		if _, err := store.Read[jsontext.Value](c.app.Dir, name); err != nil {
			e.problem(problem.Describe(err), mendFile)
		}
		if slices.Contains(documentsWithKeys, name) && openToOthers(path) {
			e.warning(
				problem.Say("doctor.config.open", "%s may hold keys, and is open to other users", path),
				problem.Say("doctor.config.close", "chmod 600 %s", path))
		}
	}
	snapshot, err := c.app.Snapshot(ctx)
	if err != nil {
		e.problem(problem.Describe(err), mendFile)
	}
	if c.app.Dir.InTeam() {
		e.otherwise(problem.Say("doctor.config.team", "%s, and the team's database", folder))
	} else {
		e.otherwise(problem.Verbatim(folder))
	}
	return snapshot
}

// openToOthers is false on Windows, where a user's folder is private already.
func openToOthers(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o077 != 0 && runtime.GOOS != "windows"
}

func (c *checkup) gateway(ctx context.Context) {
	restart := problem.Say("doctor.gateway.restart", "restart it: `magpie daemon restart`, or stop and start `magpie serve`")
	e := c.examine(problem.Say("doctor.gateway", "gateway"))
	status, err := c.app.Status(ctx)
	switch {
	case err != nil:
		e.problem(problem.Describe(err), problem.Say("doctor.gateway.mend", "mend that, or stop the gateway and start it again"))
	case !status.Running:
		if err := c.app.TryPort(); err != nil {
			e.problem(problem.Describe(err), problem.Say("doctor.gateway.move", "stop that program, or move: `magpie settings set port N`"))
		} else {
			e.warning(
				problem.Say("doctor.gateway.stopped", "not running; it would listen at %s", status.URL),
				problem.Say("doctor.gateway.start", "`magpie serve`, or `magpie daemon install` to have it always"))
		}
	case !status.ConfigError.IsZero():
		e.problem(status.ConfigError, problem.Say("doctor.gateway.mendFile", "correct that place in the file; until then it keeps its last configuration"))
	case status.Version != version.Name():
		e.warning(problem.Say("doctor.gateway.version", "it is version %s, and this magpie is %s", status.Version, version.Name()), restart)
	}
	if reason := c.app.Usage.Problem(ctx); !reason.IsZero() {
		e.problem(
			problem.Say("doctor.usage.unsaved", "usage is not being recorded: %s", reason),
			problem.Say("doctor.usage.makeRoom", "make room on the disk, or move usage.db away, and %s", restart))
	}
	e.otherwise(problem.Say("doctor.gateway.running", "running at %s", status.URL))
}
