package traces

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"

	"magpie/internal/format"
	"magpie/internal/ledger"
	"magpie/internal/wire"
)

const (
	traceIDSize = 16
	spanIDSize  = 8
)

// providerNames holds the presets that the conventions know by another name.
var providerNames = map[string]string{
	"azure": "azure.ai.openai", "bedrock": "aws.bedrock", "google": "gcp.gemini", "vertex": "gcp.vertex_ai",
	"mistral": "mistral_ai", "xai": "x_ai", "chatgpt": "openai", "chatgpt-plan": "openai", "claude-plan": "anthropic",
}

var finishReasons = map[wire.Stop]string{
	wire.StopEnd: "stop", wire.StopSequence: "stop", wire.StopTool: "tool_call",
	wire.StopLength: "length", wire.StopFilter: "content_filter", wire.StopPause: "pause",
}

// parent is what a traceparent header says.
type parent struct {
	traceID, spanID []byte
	sampled         bool
}

// readParent returns the zero parent for a header that is missing or not valid.
func readParent(header string) parent {
	fields := strings.Split(header, "-")
	sizes := []int{1, traceIDSize, spanIDSize, 1}
	if len(fields) < len(sizes) {
		return parent{}
	}
	var values [][]byte
	for i, size := range sizes {
		value, err := hex.DecodeString(fields[i])
		if err != nil || len(value) != size {
			return parent{}
		}
		values = append(values, value)
	}
	if slices.Max(values[1]) == 0 || slices.Max(values[2]) == 0 {
		return parent{}
	}
	return parent{traceID: values[1], spanID: values[2], sampled: values[3][0]&1 == 1}
}

func newID(size int) []byte {
	id := make([]byte, size)
	_, _ = rand.Read(id) // never fails
	return id
}

func (c *config) keeps(p parent) bool {
	if c.parentBased && p.spanID != nil {
		return p.sampled
	}
	const randomBits = 53 // of the id's end; a float holds that many
	share := float64(binary.BigEndian.Uint64(p.traceID[spanIDSize:])>>(64-randomBits)) / (1 << randomBits)
	return share < c.ratio
}

// spansOf returns none for a request that is not sampled.
func (c *config) spansOf(row *ledger.Row) []*trace.Span {
	p := readParent(row.Trace.Parent)
	if p.traceID == nil {
		p.traceID = newID(traceIDSize)
	}
	if !c.keeps(p) {
		return nil
	}
	request := newSpan(p, trace.Span_SPAN_KIND_SERVER, row.Time, row.Total, row.Fault, describeRequest(row))
	request.Name = "magpie " + operationOf(row)
	spans := []*trace.Span{request}
	for i := range row.Trace.Tries {
		try := &row.Why.Tries[i]
		traced := &row.Trace.Tries[i]
		span := newSpan(parent{traceID: p.traceID, spanID: request.SpanId}, trace.Span_SPAN_KIND_CLIENT, traced.Began, traced.Took, try.Fault, describeTry(row, i))
		span.Name = clean(operationOf(row) + " " + try.Model)
		spans = append(spans, span)
	}
	return spans
}

func newSpan(p parent, kind trace.Span_SpanKind, began time.Time, took time.Duration, fault wire.Fault, about attributes) *trace.Span {
	span := &trace.Span{
		TraceId: p.traceID, ParentSpanId: p.spanID, SpanId: newID(spanIDSize), Kind: kind,
		StartTimeUnixNano: uint64(began.UnixNano()), EndTimeUnixNano: uint64(began.Add(took).UnixNano()),
	}
	if fault != "" {
		about.text("error.type", string(fault))
		span.Status = &trace.Status{Code: trace.Status_STATUS_CODE_ERROR}
	}
	span.Attributes = about
	return span
}

func operationOf(row *ledger.Row) string { return cmp.Or(row.Kind, "chat") }

// describeRequest leaves the tokens to the tries, or a collector would count them twice.
func describeRequest(row *ledger.Row) (a attributes) {
	a.text("magpie.request.id", row.ID)
	a.text("magpie.request.model", row.Requested)
	a.text("magpie.agent", row.Agent)
	a.text("magpie.key.name", row.CallerKeyName)
	a.text("gen_ai.conversation.id", row.Session)
	a.count("http.response.status_code", int64(row.Status))
	if billed := row.Billed(); !billed.Unpriced {
		a.number("magpie.cost.usd", billed.Cost)
	}
	return a
}

func describeTry(row *ledger.Row, index int) (a attributes) {
	try := &row.Why.Tries[index]
	traced := &row.Trace.Tries[index]
	a.text("gen_ai.operation.name", operationOf(row))
	a.text("gen_ai.provider.name", cmp.Or(providerNames[traced.Preset], traced.Preset, try.Provider))
	a.text("gen_ai.conversation.id", row.Session)
	a.text("gen_ai.request.model", try.Model)
	a.add("gen_ai.request.stream", &common.AnyValue{Value: &common.AnyValue_BoolValue{BoolValue: traced.Stream}})
	a.count("gen_ai.request.max_tokens", traced.MaxTokens)
	a.number("gen_ai.response.time_to_first_chunk", traced.FirstToken.Seconds())
	a.count("gen_ai.usage.input_tokens", traced.Usage.Prompt())
	a.count("gen_ai.usage.output_tokens", traced.Usage.Output)
	a.count("gen_ai.usage.cache_read.input_tokens", traced.Usage.CacheRead)
	a.count("gen_ai.usage.cache_write.input_tokens", traced.Usage.CacheWrite)
	a.count("gen_ai.usage.reasoning.output_tokens", traced.Usage.Reasoning)
	a.text("server.address", traced.Host)
	a.count("http.response.status_code", int64(try.Status))
	a.text("magpie.provider", try.Provider)
	a.text("magpie.account", try.Account)
	if try.Fault == "" {
		a.text("gen_ai.request.reasoning.level", string(row.Effort))
		a.text("gen_ai.response.model", row.Served)
	}
	if try.Fault == "" && row.Kind == "" {
		reasons := &common.ArrayValue{Values: []*common.AnyValue{textValue(finishReasons[traced.Stop])}}
		a.add("gen_ai.response.finish_reasons", &common.AnyValue{Value: &common.AnyValue_ArrayValue{ArrayValue: reasons}})
	}
	return a
}

// attributes leaves out a text or a figure that is empty.
type attributes []*common.KeyValue

func (a *attributes) add(name string, value *common.AnyValue) {
	*a = append(*a, &common.KeyValue{Key: clean(name), Value: value})
}

func (a *attributes) text(name, value string) {
	if value != "" {
		a.add(name, textValue(value))
	}
}

func (a *attributes) count(name string, value int64) {
	if value != 0 {
		a.add(name, &common.AnyValue{Value: &common.AnyValue_IntValue{IntValue: value}})
	}
}

func (a *attributes) number(name string, value float64) {
	if value != 0 {
		a.add(name, &common.AnyValue{Value: &common.AnyValue_DoubleValue{DoubleValue: value}})
	}
}

func textValue(text string) *common.AnyValue {
	return &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: clean(text)}}
}

// clean keeps a name that a caller chose from making its whole batch invalid.
func clean(text string) string {
	const longest = 256
	return strings.ToValidUTF8(format.Cut(text, longest), "\uFFFD")
}
