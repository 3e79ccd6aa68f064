package gateway

import (
	"bytes"
	"io"
	"mime/multipart"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"magpie/internal/access"
	"magpie/internal/route"
	"magpie/internal/wire/jsonx"
)

func formOf(pairs ...string) (body io.Reader, contentType string) {
	var out bytes.Buffer
	form := multipart.NewWriter(&out)
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i] == "file" {
			file, _ := form.CreateFormFile("file", "talk.wav")
			file.Write([]byte(pairs[i+1]))
		} else {
			_ = form.WriteField(pairs[i], pairs[i+1])
		}
	}
	_ = form.Close()
	return &out, "Content-Type: " + form.FormDataContentType()
}

func TestAFormKeepsItsFileAndLosesItsSecrets(t *testing.T) {
	const sound = "RIFF\x00\xff\r\n--hunter2\r\n"
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		file, header, err := req.FormFile("file")
		if err != nil {
			t.Error(err)
			return
		}
		got, _ := io.ReadAll(file)
		if string(got) != sound || header.Filename != "talk.wav" || req.URL.Path != "/v1/audio/transcriptions" ||
			req.FormValue("model") != "wire-m" || req.FormValue("prompt") != "\"HIDDEN\"\n" || req.FormValue("language") != "de" {
			t.Errorf("the vendor got %q and %q at %s", got, req.Form, req.URL)
		}
		w.Header().Set("Content-Type", "application/json")
		w.Write([]byte(`{"text":"Tor","usage":{"input_tokens":14,"output_tokens":3}}`))
	})
	r.snapshot.Masker = blanker("hunter2")
	body, contentType := formOf("file", sound, "model", "chat/m", "prompt", "\"hunter2\"\n", "language", "de")
	r.expect(r.do("POST /v1/audio/transcriptions", body, contentType), 200, `"Tor"`)
	if row := r.rows[0]; row.Kind != "transcription" || row.Provider != "chat" || row.Usage.Input != 14 || row.Usage.Output != 3 {
		t.Errorf("the ledger got %+v", row)
	}

	body, contentType = formOf("model", "chat/m", "model", "other")
	r.expect(r.do("POST /v1/images/edits", body, contentType), 400, "model is given twice")
	body, contentType = formOf("model", "chat/m", "file", sound)
	r.expect(r.do("POST /v1/images/edits", io.LimitReader(body, 300), contentType), 400, "multipart body cannot be read")
	r.expect(r.post("/v1/images/edits", "x", "Content-Type: multipart/form-data"), 400, "boundary")
	r.expect(r.post("/v1/rerank", `{"model":"chat/m"}`, "Authorization: Bearer wrong"), 401, "error")
}

func TestMediaFailsOverUntilItsFirstByte(t *testing.T) {
	asked := 0
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
		asked++
		w.Header().Set("Content-Type", "audio/mpeg")
		w.Header().Set("Set-Cookie", "a=b")
		if asked > 1 {
			w.Write([]byte("\xff\xfbsound"))
		}
	})
	providers := r.snapshot.Table.Providers()
	for _, p := range providers {
		if p.ID == "anthropic" {
			p.Fallback = []string{"chat/m", "responses/m"}
		}
	}
	r.snapshot.Table = route.NewTable(providers, nil, nil)
	w := r.post("/v1/audio/speech", `{"model":"anthropic/m","input":"Hello there."}`)
	r.expect(w, 200, "\xff\xfbsound")
	if h := w.Header(); h.Get("Content-Type") != "audio/mpeg" || h.Get("X-Magpie-Provider") != "responses" || h.Get("Set-Cookie") != "" {
		t.Errorf("the headers are %v", h)
	}
	if row := r.rows[0]; len(row.Why.Tries) != 3 || !row.Estimated || row.Usage.Input != 3 {
		t.Errorf("the ledger got %+v", row)
	}
}

func TestAFileThatBreaksOffDoesNotPassForWhole(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "audio/mpeg")
		w.Header().Set("Content-Length", "100")
		w.Write([]byte("half"))
	})
	port, err := access.Listen("127.0.0.1:0", func(addr string) (net.Listener, error) { return net.Listen("tcp", addr) })
	if err != nil {
		t.Fatal(err)
	}
	server := &httptest.Server{Listener: Listener(port), Config: &http.Server{Handler: r, ConnContext: ConnContext}}
	server.Start()
	defer server.Close()
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/v1/audio/speech", strings.NewReader(`{"model":"chat/m","input":"Hi"}`))
	req.Header.Set("Authorization", "Bearer "+ownerKey)
	resp, err := server.Client().Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if got, err := io.ReadAll(resp.Body); string(got) != "half" || err == nil {
		t.Errorf("read %q, with the error %v", got, err)
	}
}

func TestMediaIsCountedAsEachVendorTellsIt(t *testing.T) {
	for reply, want := range map[string]int64{
		`{"results":[],"usage":{"total_tokens":7}}`:                                  7,
		`{"results":[],"meta":{"tokens":{"input_tokens":8}}}`:                        8,
		`{"results":[],"usage":{"prompt_tokens":9}}`:                                 9,
		"data: {\"b64_json\":\"AA\"}\n\ndata: {\"usage\":{\"input_tokens\":10}}\n\n": 10,
	} {
		r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", map[byte]string{'{': "application/json", 'd': "text/event-stream"}[reply[0]])
			w.Write([]byte(reply))
		})
		r.expect(r.post("/v1/rerank", `{"model":"chat/m","query":"a"}`), 200, reply)
		if row := r.rows[0]; row.Usage.Input != want || row.Estimated {
			t.Errorf("%s: the ledger got %+v", reply, row.Charge)
		}
	}
}

func TestAMediaReplyIsJudgedByWhatItHolds(t *testing.T) {
	for reply, failed := range map[string]bool{
		`[{"index":0,"score":0.9}]`:                                       false,
		"data: {\"b64_json\":\"AA\",\"error\":null}\n\n":                  false,
		"event: error\ndata: {\"type\":\"error\",\"message\":\"no\"}\n\n": true,
	} {
		r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", map[bool]string{true: "application/json", false: "text/event-stream"}[reply[0] == '['])
			w.Write([]byte(reply))
		})
		r.expect(r.post("/v1/rerank", `{"model":"chat/m","query":"a"}`), 200, reply)
		if row := r.rows[0]; (row.Status != 200) != failed || len(row.Why.Tries) != 1 {
			t.Errorf("%s: the ledger got %d after %+v", reply, row.Status, row.Why.Tries)
		}
	}
}

func TestAListIsNoImage(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Write([]byte(`[]`))
	})
	r.expect(r.post("/v1/images/generations", `{"model":"chat/m","prompt":"a"}`), 502, "error")
}

func TestAVideoIsFollowedOnTheSeatThatMadeIt(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		switch req.Method + " " + req.URL.RequestURI() {
		case "POST /v1/videos", "GET /v1/videos/job%2F1", "DELETE /v1/videos/job%2F1":
			w.Header().Set("Content-Type", "application/json")
			w.Write([]byte(`{"id":"job/1","status":"` + req.Method + `"}`))
		case "GET /v1/videos/job%2F1/content?variant=thumbnail":
			w.Header().Set("Content-Type", "image/webp")
			w.Write([]byte("picture"))
		default:
			http.NotFound(w, req)
		}
	})
	made, _ := jsonx.Parse(r.post("/v1/videos", `{"model":"responses/m","prompt":"a gate"}`).Body.Bytes())
	id := made.Get("id").String()
	r.expect(r.do("GET /v1/videos/"+id, nil), 200, id, "GET")
	r.expect(r.do("GET /v1/videos/"+id+"/content?variant=thumbnail&key=secret", nil), 200, "picture")
	r.expect(r.do("DELETE /v1/videos/"+id, nil), 200, "DELETE")
	r.expect(r.do("GET /v1/videos/"+id+"/content", nil), 404, "error")
	for _, row := range r.rows[1:] {
		if row.Provider != "responses" || row.Billed().Estimated || row.Why.Tries[0].RestMs != 0 {
			t.Errorf("a look-up left %+v", row)
		}
	}
	r.expect(r.do("GET /v1/videos/job1", nil), 404, "made through magpie")
}

func TestAModelThatWritesNoTextHoldsNoConversation(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte(`{"data":[]}`)) })
	for _, p := range r.snapshot.Table.Providers() {
		p.Models[0].NoText = p.ID == "chat"
	}
	r.expect(r.ask("chat", "chat/m", false, "Hi"), 400, "writes no text")
	if list := r.do("GET /v1/models", nil).Body.String(); strings.Contains(list, "chat/m") || !strings.Contains(list, "gemini/m") {
		t.Errorf("the list is %s", list)
	}
}
