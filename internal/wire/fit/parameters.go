package fit

import (
	"slices"

	"magpie/internal/wire"
	"magpie/internal/wire/fit/schema"
	"magpie/internal/wire/jsonx"
)

var one = constant("1")

func (f *Fitted) parameters() {
	r := f.r
	r.Model = f.target.Model
	r.Omit = append(r.Omit, f.traits.refused...)
	r.Changed |= wire.FieldModel
	if !f.target.Bare {
		f.stream()
		f.limit()
	}
	f.thinking()
	f.sampling()
	f.loosensOutput = r.Format.Schema.Exists() && (f.traits.unboundedOutput || (f.traits.closedSchemas && !f.native))
	if !f.native {
		f.format()
	}
	f.placePrompt()
	if f.native {
		return
	}
	r.Stored = false
	if !f.traits.cacheKey {
		r.CacheKey = nil
	} else if len(r.CacheKey) == 0 && f.target.Session != "" {
		r.CacheKey = digest(32, []byte(f.target.Session))
	}
	if !slices.Contains(f.target.Tiers, string(r.ServiceTier)) {
		r.ServiceTier = nil
	}
}

// passOn changes only what this gateway has chosen: the model, and perhaps the effort.
func (f *Fitted) passOn() {
	f.r.Model = f.target.Model
	f.r.Changed |= wire.FieldModel
	if !f.target.Bare {
		f.stream()
	}
	if f.target.Effort != "" {
		f.thinking()
	}
}

func (f *Fitted) stream() {
	r, t := f.r, &f.traits
	stream := r.Stream || t.streamOnly || f.target.StreamOnly
	usage := stream && f.target.API == wire.Chat && !t.noStreamOptions
	if stream != r.Stream || usage != r.StreamUsage {
		r.Stream = stream
		r.StreamUsage = usage
		r.Changed |= wire.FieldStream
	}
	if t.streamOnly && r.Stored {
		r.Stored = false
		r.Changed |= wire.FieldStorage
	}
}

func (f *Fitted) sampling() {
	r, t := f.r, &f.traits
	drop := func(values ...*jsonx.Value) {
		for _, v := range values {
			if v.Exists() {
				*v = jsonx.Value{}
				r.Changed |= wire.FieldSampling
				f.note("dropped sampling settings that the model refuses")
			}
		}
	}
	thinks := f.target.API == wire.Anthropic && r.Thinking.On && (r.Thinking.Budget > 0 || t.thinking != thinksUnknown)
	switch {
	case t.noSampling, t.quietSampling && r.Thinking.Effort != wire.EffortNone:
		drop(&r.Temperature, &r.TopP, &r.TopK)
	case thinks:
		drop(&r.TopK, &r.TopP)
		if r.Temperature.Float() != 1 {
			drop(&r.Temperature)
		}
	case t.oneSampler && r.Temperature.Exists():
		drop(&r.TopP)
	}
	if f.native {
		return
	}
	if t.unitTemperature && r.Temperature.Float() > 1 {
		r.Temperature = one()
	}
	if t.noBlankText {
		r.Stop = slices.DeleteFunc(r.Stop, wire.Text.Blank)
	}
	if t.maxStops != 0 && len(r.Stop) > max(0, t.maxStops) {
		r.Stop = r.Stop[:max(0, t.maxStops)]
		f.note("dropped stop sequences beyond those that the model takes")
	}
}

// format asks in words for what the target has no setting for. OpenAI too wants
// JSON named in the prompt when there is no schema.
func (f *Fitted) format() {
	r := f.r
	switch format := &r.Format; {
	case !format.JSON, !format.Schema.Exists() && f.target.API == wire.Gemini:
	case !format.Schema.Exists():
		r.System = append(r.System, wire.TextPart("Answer with one JSON object and nothing else."))
	case f.traits.noSchemaFormat:
		r.System = append(r.System, wire.TextPart("Answer with JSON and nothing else, following this schema: "+string(format.Schema.Raw())))
		format.Schema = jsonx.Value{}
		f.note("put the output schema into the prompt")
	case f.traits.closedSchemas:
		format.Schema = schema.WriteClosed(new(jsonx.Writer), format.Schema).Parsed()
	}
}

// addMembers adds the vendor's own settings, unless the agent gave them.
func (f *Fitted) addMembers() {
	r, t := f.r, &f.traits
	if t.splitsReasoning && !f.native { // within the dialect, the agent expects the vendor's default
		f.added = append(f.added, `"reasoning_split":true`)
	}
	if t.cacheMember != "" && !r.Src.Either("cache_control", "providerOptions").Exists() && (!f.native || !hasCacheMarks(r)) {
		f.added = append(f.added, t.cacheMember)
	}
}
