package allowance

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"magpie/internal/provider"
)

func readChatGPT(reply any) provider.Quota {
	quota := provider.Quota{Plan: nameAt(reply, "plan_type"), Windows: chatGPTWindows(reply)}
	for _, extra := range listAt(reply, "additional_rate_limits") {
		name := nameAt(extra, "limit_name") // a model's, such as GPT-5.3-Codex-Spark
		for _, w := range chatGPTWindows(extra) {
			w.Name = strings.TrimSpace(w.Name + " " + name)
			w.Model = name
			w.Aside = name == ""
			quota.Windows = append(quota.Windows, w)
		}
	}
	if credits, _ := numberAt(reply, "credits.balance"); credits > 0 {
		quota.Balance = strconv.FormatFloat(credits, 'f', 2, 64) + " credits"
	}
	return quota
}

func chatGPTWindows(holder any) (windows []provider.Window) {
	for _, name := range []string{"primary", "secondary"} {
		told := provider.Dig(holder, "rate_limit."+name+"_window")
		if used, ok := numberAt(told, "used_percent"); ok {
			seconds, _ := numberAt(told, "limit_window_seconds")
			windows = append(windows, window(spanOf(seconds, time.Second), name, used, momentAt(told, "reset_at")))
		}
	}
	return windows
}

func readCopilot(reply any) provider.Quota {
	quota := provider.Quota{Plan: nameAt(reply, "copilot_plan"), User: nameAt(reply, "login")}
	resets := momentAt(reply, "quota_reset_date")
	premium := "premium requests"
	if provider.Dig(reply, "token_based_billing") == true {
		premium = "credits"
	}
	for _, kind := range []struct{ member, name string }{{"premium_interactions", premium}, {"chat", "chat"}} {
		snapshot := provider.Dig(reply, "quota_snapshots."+kind.member)
		entitlement, _ := numberAt(snapshot, "entitlement")
		if provider.Dig(snapshot, "unlimited") == true {
			quota.Windows = append(quota.Windows, provider.Window{Name: kind.name, Unlimited: true, Aside: true})
		} else if entitlement > 0 && provider.Dig(snapshot, "remaining") != nil {
			remaining, _ := numberAt(snapshot, "remaining") // negative once it is overspent
			quota.Windows = append(quota.Windows, counted(0, kind.name, remaining, entitlement, resets))
		}
	}
	return quota
}

var zaiUnits = map[float64]time.Duration{3: time.Hour, 6: week}

func readZai(reply any) provider.Quota {
	quota := provider.Quota{Plan: nameAt(reply, "data.level")}
	for _, limit := range listAt(reply, "data.limits") {
		used, ok := numberAt(limit, "percentage")
		if kind := nameAt(limit, "type"); !ok || (kind != "TOKENS_LIMIT" && kind != "CREDIT_LIMIT") {
			continue // the others count its search and reader tools
		}
		unit, _ := numberAt(limit, "unit")
		count, _ := numberAt(limit, "number")
		if zaiUnits[unit] == week {
			count = 1 // its number may be the days of that week
		}
		quota.Windows = append(quota.Windows, window(spanOf(count, zaiUnits[unit]), "tokens", used, momentAt(limit, "nextResetTime")))
	}
	return quota
}

var kimiUnits = map[string]time.Duration{
	"TIME_UNIT_SECOND": time.Second, "TIME_UNIT_MINUTE": time.Minute, "TIME_UNIT_HOUR": time.Hour, "TIME_UNIT_DAY": day,
}

func readKimi(reply any) (quota provider.Quota) {
	add := func(span time.Duration, detail any) {
		limit, _ := numberAt(detail, "limit")
		used, toldUsed := numberAt(detail, "used")
		remaining, toldRemaining := numberAt(detail, "remaining")
		if !toldRemaining { // a figure of zero is left out
			remaining = limit - used
		}
		if limit > 0 && (toldUsed || toldRemaining) {
			quota.Windows = append(quota.Windows, counted(span, "requests", remaining, limit, momentAt(detail, "resetTime")))
		}
	}
	for _, limit := range listAt(reply, "limits") {
		count, _ := numberAt(limit, "window.duration")
		add(spanOf(count, kimiUnits[nameAt(limit, "window.timeUnit")]), provider.Dig(limit, "detail"))
	}
	add(week, provider.Dig(reply, "usage"))
	return quota
}

func readMiniMax(reply any) (quota provider.Quota) {
	for _, row := range listAt(reply, "model_remains") {
		if nameAt(row, "model_name") != "general" { // the others count video and speech
			continue
		}
		if left, ok := numberAt(row, "current_interval_remaining_percent"); ok {
			quota.Windows = append(quota.Windows, window(5*time.Hour, "", 100-left, momentAt(row, "end_time")))
		}
		weekly, _ := numberAt(row, "current_weekly_status")
		if left, ok := numberAt(row, "current_weekly_remaining_percent"); ok && weekly == 1 {
			quota.Windows = append(quota.Windows, window(week, "", 100-left, momentAt(row, "weekly_end_time")))
		}
	}
	return quota
}

func readOpenCodeGo(reply any) (quota provider.Quota) {
	for _, kind := range []struct {
		member string
		span   time.Duration
	}{{"rolling", 5 * time.Hour}, {"weekly", week}, {"monthly", 30 * day}} {
		told := provider.Dig(reply, "usage."+kind.member)
		if used, ok := numberAt(told, "percent"); ok {
			quota.Windows = append(quota.Windows, window(kind.span, "", used, momentAt(told, "resetsAt")))
		}
	}
	return quota
}

// readOpenRouter tells of the key alone: only a management key may read the account's credits.
func readOpenRouter(reply any) (quota provider.Quota) {
	limit, _ := numberAt(reply, "data.limit")
	spent, toldSpent := numberAt(reply, "data.usage")
	switch {
	case limit > 0 && provider.Dig(reply, "data.limit_remaining") != nil:
		remaining, _ := numberAt(reply, "data.limit_remaining") // negative once it is overspent
		w := counted(0, cmp.Or(nameAt(reply, "data.limit_reset"), "key")+" limit", remaining, limit, time.Time{})
		w.Unit = "USD"
		w.Aside = true // money that is not spent is not lost, so it gives no reason to prefer the key
		quota.Windows = append(quota.Windows, w)
	case toldSpent:
		display := strconv.FormatFloat(spent, 'f', 2, 64) + " USD spent"
		quota.Windows = append(quota.Windows, provider.Window{Name: "key limit", Display: display, Unlimited: true, Aside: true})
	}
	return quota
}
