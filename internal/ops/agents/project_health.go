package agents

import (
	"context"

	"magpie/internal/agent"
	"magpie/internal/health"
	"magpie/internal/problem"
)

// ProjectState is a project as it is now.
type ProjectState struct {
	Project
	Health health.Report `json:"health"`
	// Remedy says what mends it, if it is troubled.
	Remedy problem.Message `json:"remedy,omitzero"`
}

func (v *agentView) describeProjects(ctx context.Context, d *agent.Descriptor) (states []ProjectState) {
	for _, p := range v.projectsOf(d.ID) {
		report, remedy := v.judgeProject(ctx, d, p)
		states = append(states, ProjectState{p, report, remedy})
	}
	return states
}

func (v *agentView) judgeProject(ctx context.Context, d *agent.Descriptor, p Project) (report health.Report, remedy problem.Message) {
	if p.Gone() {
		report = health.Report{Level: health.Warning, Reason: problem.Say("project.gone", "that folder is gone")}
		return report, problem.Say("project.follow",
			"if it has moved, `magpie %s <model>|default --here` in its new place finds it again; if not, remove it in `magpie web`", d.ID)
	}
	choose := problem.Say("project.choose", "`magpie %s <model>|default --here`, in that folder, sets it anew", d.ID)
	drift, err := v.tx.Drifted(p.Owner())
	if err != nil {
		return health.Report{Level: health.Problem, Reason: problem.Describe(err)}, remedy
	}
	if len(drift) > 0 {
		return health.Report{Level: health.Warning, Reason: driftReasons(drift)[0]}, choose
	}
	judge, err := v.judge(ctx)
	if err != nil {
		return health.Report{Level: health.Problem, Reason: problem.Describe(err)}, remedy
	}
	report = judgeField(judge, d, agent.FieldModel, p.Model)
	if remedy = report.Fix.Advice(); remedy.IsZero() && !report.Serves() {
		remedy = choose
	}
	return report, remedy
}
