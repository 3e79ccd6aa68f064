// Package redaction shows what the settings of redaction would do to a text.
package redaction

import (
	"maps"
	"strings"

	"magpie/internal/health"
	"magpie/internal/node"
	"magpie/internal/problem"
	"magpie/internal/redact"
	"magpie/internal/settings"
)

// Service is the operations on redaction.
type Service struct {
	node *node.Node
}

// New returns the service that works on n.
func New(n *node.Node) *Service {
	return &Service{node: n}
}

// Preview is what a text would become on its way to a vendor.
type Preview struct {
	// On is false if redaction is off; Text is then what `redact` would make of it.
	On       bool             `json:"on"`
	Text     string           `json:"text"`
	Blocked  bool             `json:"blocked"` // a request with this text would be refused
	Findings []redact.Finding `json:"findings"`
}

// Preview masks a text by the saved settings. It sends nothing.
func (s *Service) Preview(text string) (Preview, error) {
	values, err := settings.Load(s.node.Dir)
	if err == nil {
		err = settings.CheckRedaction(values)
	}
	if err != nil {
		return Preview{}, err
	}
	config := settings.Redaction(values)
	on := config.Enabled()
	if !on {
		withRedact := settings.Values{}
		maps.Copy(withRedact, values)
		withRedact[settings.Redact.Key] = []byte("true")
		config = settings.Redaction(withRedact)
	}
	redactor, err := s.node.NewRedactor(config)
	if err != nil {
		return Preview{}, err
	}
	masked, result := redactor.MaskText(strings.ToValidUTF8(text, "\uFFFD"))
	return Preview{On: on, Text: masked, Blocked: len(result.Kinds(redact.Block)) > 0, Findings: result.Findings}, nil
}

// Health warns of rules and actions that do nothing.
func (s *Service) Health() health.Report {
	values, err := settings.Load(s.node.Dir)
	if err != nil {
		return health.Report{Level: health.Problem, Reason: problem.Describe(err)}
	}
	config := settings.Redaction(values)
	report := health.Report{Level: health.Warning, Fix: health.Fix{Action: health.TurnOnSetting}}
	switch secrets, personal := config.Idle(); {
	case secrets:
		report.Reason = problem.Say("redact.idleSecrets", "the rules and actions for secrets do nothing while redact is off")
		report.Fix.Of = settings.Redact.Key
	case personal:
		report.Reason = problem.Say("redact.idlePersonal", "the actions for personal data do nothing while redactPersonal is off")
		report.Fix.Of = "redactPersonal"
	case !config.Enabled():
		return health.Report{Level: health.Off}
	default:
		return health.Fine()
	}
	return report
}
