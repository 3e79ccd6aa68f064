package host

// Plan says which plugins to run. It changes nothing until it is applied, so a
// configuration that turns out to be broken elsewhere leaves the host alone.
type Plan struct {
	host  *Host
	setup *setup
}

// Plan reads the sign-ins again, and works out what c would run.
func (h *Host) Plan(c Config) (*Plan, error) {
	plan := &Plan{h, newSetup(c)}
	if h.keepsCode.Load() {
		plan.setup = plan.setup.withCodeOf(h.config())
	}
	if !plan.setup.hasServers {
		return plan, nil
	}
	return plan, h.signIns.reload()
}

// Applied returns the plan in force.
func (h *Host) Applied() *Plan { return &Plan{h, h.config()} }

// Apply puts the plan in force. If the running process no longer matches, it
// ends once its calls have, and the next call starts another.
func (plan *Plan) Apply() {
	h := plan.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if plan.setup.processStamp != h.setup.processStamp {
		h.retireAll()
	}
	for _, p := range plan.setup.Plugins {
		if p.Off {
			h.forgetHung(p.Spec)
		}
	}
	h.setup = plan.setup
}

// Host is the host that the plan is for.
func (plan *Plan) Host() *Host { return plan.host }

// Stamp differs between plans that need different processes.
func (plan *Plan) Stamp() string { return plan.setup.processStamp }
