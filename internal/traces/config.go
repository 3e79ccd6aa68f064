package traces

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// config is what OpenTelemetry's standard variables say.
type config struct {
	endpoint string
	headers  map[string]string
	resource map[string]string
	gzip     bool
	tls      *tls.Config

	timeout, delay time.Duration

	ratio       float64 // the share of traces that is kept
	parentBased bool    // a caller's decision overrules ratio
}

// exporterVariable prefers the variable for traces to the one for all signals.
func exporterVariable(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// Wanted reports whether the environment asks for traces over OTLP.
func Wanted() bool {
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return false
	}
	if exporters := os.Getenv("OTEL_TRACES_EXPORTER"); exporters != "" {
		return slices.Contains(strings.Split(strings.ToLower(strings.ReplaceAll(exporters, " ", "")), ","), "otlp")
	}
	return exporterVariable("ENDPOINT") != ""
}

// readConfig never quotes a value in its errors, since headers and addresses hold keys.
func readConfig(version string) (*config, error) {
	c := &config{
		endpoint: os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"),
		gzip:     exporterVariable("COMPRESSION") == "gzip",
		timeout:  millis(exporterVariable("TIMEOUT"), 10*time.Second),
		delay:    millis(os.Getenv("OTEL_BSP_SCHEDULE_DELAY"), 5*time.Second),
		resource: map[string]string{"service.name": "magpie", "service.version": version},
	}
	if c.endpoint == "" {
		base := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"), "http://localhost:4318")
		c.endpoint = strings.TrimRight(base, "/") + "/v1/traces"
	}
	if u, err := url.Parse(c.endpoint); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT must be a URL that starts with http:// or https://")
	}
	// A receiver of OTLP over HTTP takes protobuf, whichever form its other senders use.
	if protocol := exporterVariable("PROTOCOL"); protocol != "" && !strings.HasPrefix(protocol, "http/") {
		return nil, errors.New("magpie sends OTLP over HTTP only; set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf, and the collector's HTTP address (port 4318) as the endpoint")
	}
	var headersErr error
	c.headers, headersErr = pairs("OTEL_EXPORTER_OTLP_HEADERS", exporterVariable("HEADERS"))
	for name := range c.headers {
		if !httpguts.ValidHeaderFieldName(name) { // as in "Authorization: Basic a2V5=", which net/http would quote
			headersErr = errors.New("OTEL_EXPORTER_OTLP_HEADERS has a name that no header can have; write each as name=value")
		}
	}
	attributes, attributesErr := pairs("OTEL_RESOURCE_ATTRIBUTES", os.Getenv("OTEL_RESOURCE_ATTRIBUTES"))
	maps.Copy(c.resource, attributes)
	if name := os.Getenv("OTEL_SERVICE_NAME"); name != "" {
		c.resource["service.name"] = name
	}
	return c, errors.Join(headersErr, attributesErr, c.readSampler(), c.readCertificates())
}

func millis(text string, otherwise time.Duration) time.Duration {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil || n == 0 {
		return otherwise
	}
	return time.Duration(n) * time.Millisecond
}

// pairs reads "a=1,b=two%20words".
func pairs(variable, text string) (map[string]string, error) {
	values := map[string]string{}
	for pair := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, escaped, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if !found || err != nil {
			return nil, fmt.Errorf("%s must be name=value pairs between commas, with %% written as %%25", variable)
		}
		values[strings.TrimSpace(name)] = value
	}
	return values, nil
}

func (c *config) readSampler() (err error) {
	var sampler string
	sampler, c.parentBased = strings.CutPrefix(cmp.Or(os.Getenv("OTEL_TRACES_SAMPLER"), "parentbased_always_on"), "parentbased_")
	switch sampler {
	case "always_on":
		c.ratio = 1
	case "always_off":
	case "traceidratio":
		c.ratio, err = strconv.ParseFloat(cmp.Or(os.Getenv("OTEL_TRACES_SAMPLER_ARG"), "1"), 64)
		if err != nil || !(c.ratio >= 0 && c.ratio <= 1) {
			return errors.New("OTEL_TRACES_SAMPLER_ARG must be a number from 0 to 1")
		}
	default:
		return errors.New("OTEL_TRACES_SAMPLER must be always_on, always_off or traceidratio, with or without parentbased_ before it")
	}
	return nil
}

func (c *config) readCertificates() error {
	c.tls = &tls.Config{MinVersion: tls.VersionTLS12}
	if file := exporterVariable("CERTIFICATE"); file != "" {
		trusted, err := os.ReadFile(file)
		if err != nil {
			return fmt.Errorf("OTEL_EXPORTER_OTLP_CERTIFICATE: %w", err)
		}
		c.tls.RootCAs = x509.NewCertPool()
		if !c.tls.RootCAs.AppendCertsFromPEM(trusted) {
			return errors.New("the file of OTEL_EXPORTER_OTLP_CERTIFICATE holds no certificate in PEM")
		}
	}
	if file := exporterVariable("CLIENT_CERTIFICATE"); file != "" {
		own, err := tls.LoadX509KeyPair(file, exporterVariable("CLIENT_KEY"))
		if err != nil {
			return fmt.Errorf("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: %w", err)
		}
		c.tls.Certificates = []tls.Certificate{own}
	}
	return nil
}
