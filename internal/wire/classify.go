package wire

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"magpie/internal/wire/jsonx"
)

// IsError reports whether a body or event under status 200 is a failure.
func IsError(v jsonx.Value) bool {
	if v.Kind() == jsonx.Array {
		v = v.First()
	}
	for name, member := range v.Members() {
		switch string(name) {
		case "error":
			if !member.Empty() || len(member.Text()) > 0 {
				return true
			}
		case "type", "object":
			if member.Is("error") || member.Is("response.failed") {
				return true
			}
		case "base_resp":
			if member.Get("status_code").Int() != 0 {
				return true
			}
		}
	}
	return false
}

// Classify reads a vendor's failure by its meaning. status may be 200, and
// header nil.
func Classify(api API, status int, header http.Header, body []byte) *Error {
	root, _ := jsonx.Parse(body)
	if root.Kind() == jsonx.Array {
		root = root.First()
	}
	e := &Error{Status: status, FromVendor: true}
	detail := root
	if nested := root.Get("response").Get("error"); nested.Exists() {
		detail = nested
	} else if nested := root.Either("error", "base_resp"); nested.Kind() == jsonx.Object {
		detail = nested
		if nested.Get("message").Exists() {
			e.API = api
			e.Body = bytes.Clone(root.Raw())
		}
	}
	e.Message = describe(status, detail, body)
	e.Code = detail.Get("code").String()
	if code := int(detail.Either("code", "status_code").Int()); status < 300 && code >= 400 && code < 600 {
		e.Status = code
	}
	wording := wordingOf(e.Message, detail)
	shortWait := readHints(e, header, detail, wording)
	e.interpret(wording)
	switch {
	case status == http.StatusTooManyRequests && header.Get("Anthropic-Ratelimit-Unified-Status") == "rejected":
		e.Fault = FaultQuota // a Claude plan words a full window as a rate limit
		if at, err := strconv.ParseInt(header.Get("Anthropic-Ratelimit-Unified-Reset"), 10, 35); err == nil {
			e.ResetAt = time.Unix(at, 0)
		}
	case e.Fault == FaultOverflow:
		e.Tokens, e.Limit = overflowCounts(e.Message, detail)
	case e.Fault == FaultQuota && shortWait && !strings.Contains(wording, "perday"):
		e.Fault = FaultRateLimit // a limit for the minute can read like a spent quota
	}
	return e
}

// wordingOf joins an error's message and labels, in lower case. Its code reads
// "code=1308;", so that a number can be looked for.
func wordingOf(message string, detail jsonx.Value) string {
	code := "code=" + strings.Trim(string(detail.Get("code").Raw()), `"`) + ";"
	labels := []string{message, code, detail.Get("type").String(), detail.Get("status").String(), string(detail.Get("details").Raw())}
	return strings.ToLower(strings.Join(labels, " "))
}

// interpret sets the fault, and the status if the vendor's would mislead an agent.
func (e *Error) interpret(wording string) {
	if e.Status < 300 {
		e.Status = http.StatusOK
	}
	m := meaningOf(e.Status, wording)
	if m == nil {
		e.Fault, e.Status = faultByStatus(e.Status, wording)
		return
	}
	e.Fault = m.fault
	passes := m.fault == FaultRateLimit || m.fault == FaultServer
	if isBadInput(e.Status) && passes || e.Status == http.StatusOK || m.fault == FaultOverflow {
		e.Status = m.status
	}
	if passes && containsAny(wording, finalLabels) {
		e.Body = nil
	}
}

// finalLabels make agents give up, so an error that will pass must not reach them under one.
var finalLabels = []string{"insufficient_quota", "invalid_request_error"}

// faultByStatus reads an error whose words have no known meaning.
func faultByStatus(status int, wording string) (Fault, int) {
	switch {
	case status < 400:
		return FaultServer, http.StatusBadGateway
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return FaultAuth, status
	case status == http.StatusPaymentRequired:
		return FaultCredit, status
	case status == http.StatusNotFound, isBadInput(status) && strings.Contains(wording, "model") && containsAny(wording, unserved):
		return FaultModel, status
	case status == http.StatusRequestEntityTooLarge:
		return FaultOverflow, http.StatusBadRequest
	case status == http.StatusTooManyRequests:
		return FaultRateLimit, status
	case status == http.StatusRequestTimeout, status >= 500:
		return FaultServer, status
	}
	return FaultRequest, status
}

var unserved = []string{"does not exist", "not found", "not available", "not served"}

// describe finds an error's message, or says what came instead.
func describe(status int, detail jsonx.Value, body []byte) string {
	for _, name := range []string{"message", "error", "detail", "msg", "status_msg"} {
		if message := detail.Get(name).String(); message != "" {
			if cause := detail.Get("metadata").Get("raw").String(); cause != "" { // from a vendor behind a reseller
				message += ": " + cause
			}
			return message
		}
	}
	body = bytes.TrimSpace(body)
	switch {
	case status/100 == 3:
		return fmt.Sprintf("the provider's address redirects (HTTP %d), and a key follows no redirect; set the final address", status)
	case len(body) == 0:
		return fmt.Sprintf("the provider answered HTTP %d with an empty body", status)
	case body[0] == '<':
		return fmt.Sprintf("the provider answered HTTP %d with a web page; check its address", status)
	case status < 300 && !IsError(detail) && detail.Get("code").Kind() == jsonx.Missing:
		return "the provider's answer is not a reply in the API that it was asked in"
	}
	return fmt.Sprintf("the provider answered HTTP %d: %s", status, bytes.ToValidUTF8(body[:min(len(body), 500)], nil))
}
