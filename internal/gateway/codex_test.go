package gateway

import (
	"net/http"
	"strings"
	"testing"

	"magpie/internal/fakevendor"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

func TestAnyModelCompactsAndReadsItsSummary(t *testing.T) {
	for _, vendor := range wire.APIs {
		r := newRig(t, nil)
		model := `{"model":"` + string(vendor) + `/m",`
		r.vendor.Enqueue(fakevendor.Reply{Reasoning: "Hm.", Text: "Two \"rows\" are dug."})
		w := r.post("/v1/responses", model+`"input":[{"role":"user","content":"Dig."},{"type":"compaction_trigger"}]}`)
		reply, _ := jsonx.Parse(w.Body.Bytes())
		item := reply.Get("output").First()
		if reply.Get("output").Len() != 1 || !item.Get("type").Is("compaction") {
			t.Fatalf("%s gave %s", vendor, w.Body)
		}
		for _, next := range wire.APIs {
			r.expect(r.post("/v1/responses", `{"model":"`+string(next)+`/m","input":[`+string(item.Raw())+`]}`), 200, fakevendor.Greeting)
			if prompt := r.vendor.Last().Prompt(); !strings.HasSuffix(prompt, "\nTwo \"rows\" are dug.") {
				t.Errorf("%s got the summary of %s as %q", next, vendor, prompt)
			}
		}
	}
}

func TestOpenAIsOwnCompactionIsChecked(t *testing.T) {
	const request = `{"model":"responses/m","stream":true,"input":[{"role":"user","content":"Dig."},{"type":"compaction_trigger"}]}`
	r := newRig(t, nil)
	r.preset("responses", "openai")
	r.expect(r.post("/v1/responses", request), 200, `"type":"compaction"`, "response.completed")
	if last := r.vendor.Last(); last.Endpoint != fakevendor.Compact {
		t.Errorf("the vendor got %s", last.Body)
	}

	r = newRig(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("data: " + `{"type":"response.output_text.delta","delta":"Shall I go on?"}` + "\n\n" +
			"data: " + `{"type":"response.completed","response":{"id":"r"}}` + "\n\n"))
	})
	r.preset("responses", "openai")
	r.expect(r.post("/v1/responses", request), 200, "response.failed", "one compaction item")
}

func TestTheCompactEndpointWorksWithOrWithoutTheVendors(t *testing.T) {
	r := newRig(t, nil)
	r.expect(r.post("/v1/responses/compact", `{"model":"anthropic/m","input":"Dig."}`), 200, `"type":"compaction"`, fakevendor.Greeting)
	r.expect(r.post("/v1/responses/compact", `{"model":"responses/m","input":"Dig."}`), 200, `"type":"compaction"`)
	if last := r.vendor.Last(); !strings.HasSuffix(last.URL, "/compact") {
		t.Errorf("the vendor was asked at %s", last.URL)
	}
	r.vendor.Enqueue(fakevendor.Reply{Error: &fakevendor.Error{Status: http.StatusNotFound, Message: "Not Found"}})
	r.expect(r.post("/v1/responses/compact", `{"model":"responses/m","input":"Dig."}`), 200, `"type":"compaction"`, fakevendor.Greeting)
}

// preset has a provider count as made from a preset.
func (r *rig) preset(id, preset string) {
	for _, p := range r.snapshot.Table.Providers() {
		if p.ID == id {
			p.Preset = preset
			p.ForwardsToken = preset == "chatgpt"
		}
	}
}

// blanker is a Masker that hides one word, and restores nothing.
type blanker string

func (b blanker) Mask(prompt Prompt) (edits []jsonx.Edit, _ Restorer, _ *wire.Error) {
	prompt.EachProse(func(p wire.Prose) {
		if at := strings.Index(string(p.Text), string(b)); at >= 0 {
			edits = append(edits, jsonx.Edit{Start: p.Offset + at, End: p.Offset + at + len(b), Text: wire.Text("HIDDEN")})
		}
	})
	return edits, nil, nil
}

func TestCodexsItemsAreMasked(t *testing.T) {
	r := newRig(t, nil)
	r.snapshot.Masker = blanker("hunter2")
	r.post("/v1/responses", `{"model":"chat/m","input":[{"type":"compaction","encrypted_content":"magpie-summary-1:hunter2"},
		{"type":"agent_message","content":[{"type":"encrypted_content","encrypted_content":"Use hunter2."}]},
		{"type":"tool_search_call","execution":"client","call_id":"a","arguments":{"query":"hunter2"}},
		{"type":"tool_search_output","execution":"client","call_id":"a","tools":[{"type":"function","name":"f","description":"hunter2"}]}]}`)
	if body := string(r.vendor.Last().Body); strings.Count(body, "HIDDEN") != 4 {
		t.Errorf("the vendor got %s", body)
	}
}

func TestChatGPTsSearchAndImagesAreRelayedForCodexAlone(t *testing.T) {
	signedIn := []string{"Authorization: Bearer eyJa.b.c", "Originator: codex_exec", "X-Api-Key: " + ownerKey}
	r := newRig(t, nil)
	r.snapshot.Masker = blanker("hunter2")
	r.expect(r.post("/v1/images/generations", `{"model":"gpt-image-2","prompt":"a gate"}`, signedIn...), 404, "gpt-image-2")
	r.preset("responses", "chatgpt")
	r.expect(r.post("/v1/images/generations", `{"model":"gpt-image-2","prompt":"a gate"}`), 404, "gpt-image-2")
	r.expect(r.post("/v1/alpha/search", `{"model":"m"}`), 404, "only to Codex")

	for _, c := range []struct{ path, body, model, reply string }{
		{"/v1/alpha/search", `{"id":"1","model":"responses/m","commands":{"search_query":[{"q":"hunter2"}]}}`, "wire-m", "encrypted_output"},
		{"/v1/alpha/search", `{"id":"1","model":"chat/other","input":"hunter2"}`, "wire-m", "encrypted_output"},
		{"/v1/images/generations", `{"model":"gpt-image-2","prompt":"hunter2"}`, "gpt-image-2", "b64_json"},
		{"/v1/images/edits", `{"model":"gpt-image-2","prompt":"hunter2","images":[]}`, "gpt-image-2", "b64_json"},
	} {
		r.expect(r.post(c.path, c.body, signedIn...), 200, c.reply)
		got := r.vendor.Last()
		if got.URL != c.path || got.Model != c.model || got.Key != "eyJa.b.c" || !strings.Contains(string(got.Body), "HIDDEN") {
			t.Errorf("the vendor got %s at %s", got.Body, got.URL)
		}
	}
	if row := r.rows[len(r.rows)-1]; row.Kind != "image" || row.Provider != "responses" || row.Usage.Output == 0 {
		t.Errorf("the ledger got %+v", row)
	}
}
