package media

import (
	"bytes"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"slices"
	"strings"

	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

const (
	maxParts     = 1000
	maxTextBytes = 1 << 20
)

// A form is a multipart body. Its files are read again for each try, and never copied aside.
type form struct {
	body     []byte
	boundary string
}

func (f *form) contentType() string {
	return mime.FormatMediaType("multipart/form-data", map[string]string{"boundary": f.boundary})
}

// isField reports whether magpie reads, and may change, the part of that name.
func isField(name string) bool { return name == "model" || slices.Contains(proseFields, name) }

// read checks the whole form, and returns its fields as a JSON object.
func (f *form) read(contentType string) ([]byte, *wire.Error) {
	_, parameters, _ := mime.ParseMediaType(contentType) // without a boundary, it is refused next
	f.boundary = parameters["boundary"]
	if multipart.NewWriter(io.Discard).SetBoundary(f.boundary) != nil {
		return nil, wire.Invalid("the Content-Type of a multipart body must name its boundary")
	}
	fields := new(jsonx.Writer).Lit("{")
	var seen []string
	err := f.eachPart(func(part *multipart.Part) error {
		name := part.FormName()
		switch {
		case name == "": // a vendor might find a name in it that magpie did not
			return errors.New("a part has no name")
		case !isField(name):
			return nil
		case slices.Contains(seen, name):
			return errors.New(name + " is given twice")
		}
		seen = append(seen, name)
		text, err := io.ReadAll(io.LimitReader(part, maxTextBytes+1))
		if len(text) > maxTextBytes {
			return errors.New(name + " is longer than the limit of 1 MiB")
		}
		fields.Key(name).String(strings.ToValidUTF8(string(text), "\uFFFD"))
		return err
	})
	if err != nil {
		return nil, wire.Invalid("the multipart body cannot be read: %.200v", err)
	}
	return fields.End().B, nil
}

func (f *form) eachPart(visit func(*multipart.Part) error) error {
	parts := multipart.NewReader(bytes.NewReader(f.body), f.boundary)
	for range maxParts + 1 {
		part, err := parts.NextPart()
		if err == io.EOF { // not errors.Is: a body that is cut short gives an error that wraps it
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(part); err != nil {
			return err
		}
	}
	return errors.New("it has more parts than the limit of 1000")
}

// appendTo writes the form again with these fields. Nothing in it can fail:
// read has checked the form, and it is written to memory.
func (f *form) appendTo(dst []byte, fields jsonx.Value, model string) []byte {
	out := bytes.NewBuffer(dst)
	parts := multipart.NewWriter(out)
	_ = parts.SetBoundary(f.boundary)
	_ = f.eachPart(func(part *multipart.Part) error {
		var content io.Reader = part
		if name := part.FormName(); name == "model" {
			content = strings.NewReader(model)
		} else if isField(name) {
			content = strings.NewReader(fields.Get(name).String())
		}
		part.Header.Del("Content-Length") // the field's length may have changed
		w, _ := parts.CreatePart(part.Header)
		_, err := io.Copy(w, content)
		return err
	})
	_ = parts.Close()
	return out.Bytes()
}
