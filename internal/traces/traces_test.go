package traces_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"magpie/internal/app/apptest"
	"magpie/internal/fakevendor"
)

type export struct {
	path   string
	header http.Header
	raw    []byte
	body   collector.ExportTraceServiceRequest
}

// collect starts a collector that first answers with the given statuses.
func collect(t *testing.T, statuses ...int) chan *export {
	exports := make(chan *export, 100)
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if call := int(calls.Add(1)); call <= len(statuses) {
			w.WriteHeader(statuses[call-1])
			return
		}
		var from io.Reader = r.Body
		if r.Header.Get("Content-Encoding") == "gzip" {
			from, _ = gzip.NewReader(from)
		}
		e := &export{path: r.URL.Path, header: r.Header}
		e.raw, _ = io.ReadAll(from)
		if err := proto.Unmarshal(e.raw, &e.body); err != nil {
			t.Error(err)
		}
		exports <- e
	}))
	t.Cleanup(server.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL+"/otlp/")
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "1")
	return exports
}

func (e *export) spans() []*trace.Span { return e.body.ResourceSpans[0].ScopeSpans[0].Spans }

func wantAttributes(t *testing.T, attributes []*common.KeyValue, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for _, a := range attributes {
		switch value := a.Value; {
		case value.GetArrayValue() != nil:
			got[a.Key] = value.GetArrayValue().Values[0].GetStringValue()
		case value.GetIntValue() != 0:
			got[a.Key] = fmt.Sprint(value.GetIntValue())
		default:
			got[a.Key] = value.GetStringValue()
		}
	}
	for name, value := range want {
		if got[name] != value {
			t.Errorf("%s is %q, want %q", name, got[name], value)
		}
	}
}

const traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"

func TestARequestHasASpanForEachTryAndNoText(t *testing.T) {
	exports := collect(t, http.StatusServiceUnavailable)
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Basic%20a+b=, x-team = core")
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_COMPRESSION", "gzip")
	t.Setenv("OTEL_RESOURCE_ATTRIBUTES", "service.name=other,deployment.environment.name=test")
	t.Setenv("OTEL_SERVICE_NAME", "gateway")
	r := apptest.Start(t)
	r.WriteConfig("providers.json", strings.Replace(string(must(r.Dir.ReadBytes("providers.json"))), "{", `{"groups": [{"id": "both", "members": ["mock/a", "mock/b"], "routing": "order"}],`, 1))
	r.Must(r.Refresh(t.Context()))
	r.Vendor.Enqueue(
		fakevendor.Fail(fakevendor.RateLimit),
		fakevendor.Reply{Text: "a private answer", Usage: &fakevendor.Usage{Input: 10, CacheRead: 30, Output: 5}})
	reply := r.Chat("group/both", "Traceparent: 00-"+traceID+"-"+parentID+"-01", "X-Session-Id: s\xff1")
	apptest.WantReply(t, "the request", reply, 200)

	e := <-exports
	if e.path != "/otlp/v1/traces" || e.header.Get("Authorization") != "Basic a+b=" || e.header.Get("X-Team") != "core" {
		t.Errorf("%s with %v", e.path, e.header)
	}
	for _, private := range []string{"hello", "private answer", apptest.Key} {
		if strings.Contains(string(e.raw), private) {
			t.Errorf("the trace holds %q", private)
		}
	}
	wantAttributes(t, e.body.ResourceSpans[0].Resource.Attributes, map[string]string{"service.name": "gateway", "deployment.environment.name": "test"})
	spans := e.spans()
	var got []string
	for _, span := range spans {
		parent := strings.Replace(fmt.Sprintf("%x", span.ParentSpanId), fmt.Sprintf("%x", spans[0].SpanId), "request", 1)
		got = append(got, fmt.Sprintf("%s %v %x %s %v", span.Name, span.Kind, span.TraceId, parent, span.Status.GetCode()))
	}
	want := "magpie chat SPAN_KIND_SERVER " + traceID + " " + parentID + " STATUS_CODE_UNSET\n" +
		"chat a SPAN_KIND_CLIENT " + traceID + " request STATUS_CODE_ERROR\n" +
		"chat b SPAN_KIND_CLIENT " + traceID + " request STATUS_CODE_UNSET"
	if strings.Join(got, "\n") != want {
		t.Fatalf("got\n%s", strings.Join(got, "\n"))
	}
	if spans[0].StartTimeUnixNano > spans[1].StartTimeUnixNano || spans[1].EndTimeUnixNano > spans[2].StartTimeUnixNano {
		t.Error("the spans are not in the order of time")
	}
	wantAttributes(t, spans[0].Attributes, map[string]string{"magpie.request.id": reply.Header.Get("X-Magpie-Request-Id"), "magpie.request.model": "group/both"})
	wantAttributes(t, spans[1].Attributes, map[string]string{"error.type": "rate_limit", "http.response.status_code": "429", "gen_ai.response.finish_reasons": ""})
	wantAttributes(t, spans[2].Attributes, map[string]string{
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": "mock", "gen_ai.request.model": "b", "gen_ai.response.model": "b",
		"gen_ai.conversation.id": "s\uFFFD1", "gen_ai.response.finish_reasons": "stop", "server.address": "127.0.0.1",
		"gen_ai.usage.input_tokens": "40", "gen_ai.usage.cache_read.input_tokens": "30", "gen_ai.usage.output_tokens": "5",
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestWhichRequestsAreTraced(t *testing.T) {
	const sampled, unsampled = "00-" + traceID + "-" + parentID + "-01", "00-" + traceID + "-" + parentID + "-00"
	for _, c := range []struct {
		variables, parent string
		traced            bool
		logged            string
	}{
		{"", "", true, ""},
		{"", "00-zz--", true, ""},
		{"", unsampled, false, ""},
		{"OTEL_TRACES_SAMPLER=always_on", unsampled, true, ""},
		{"OTEL_TRACES_SAMPLER=parentbased_always_off", sampled, true, ""},
		{"OTEL_TRACES_SAMPLER=traceidratio OTEL_TRACES_SAMPLER_ARG=0.5", sampled, false, ""}, // the id's share is 0.517
		{"OTEL_TRACES_SAMPLER=traceidratio OTEL_TRACES_SAMPLER_ARG=0.52", sampled, true, ""},
		{"OTEL_SDK_DISABLED=true", "", false, ""},
		{"OTEL_TRACES_EXPORTER=none", "", false, ""},
		{"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "", false, "over HTTP only"},
		{"OTEL_EXPORTER_OTLP_HEADERS=hunter2", "", false, "OTEL_EXPORTER_OTLP_HEADERS must be"},
		{"OTEL_EXPORTER_OTLP_HEADERS=Authorization:hunter2==", "", false, "a name that no header can have"},
		{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://127.0.0.1:1/?key=hunter2", "", false, "traces are being lost"},
	} {
		t.Run(c.variables, func(t *testing.T) {
			exports := collect(t)
			for variable := range strings.FieldsSeq(c.variables) {
				name, value, _ := strings.Cut(variable, "=")
				t.Setenv(name, value)
			}
			r := apptest.Start(t)
			apptest.WantReply(t, "the request", r.Chat("mock/a", "Traceparent: "+c.parent), 200)
			r.Must(r.Server.Stop(t.Context()))
			if (len(exports) > 0) != c.traced || !strings.Contains(r.Logged(), c.logged) || strings.Contains(r.Logged(), "hunter2") {
				t.Errorf("%d exports; the log:\n%s", len(exports), r.Logged())
			}
		})
	}
}
