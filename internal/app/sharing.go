package app

import (
	"context"
	"crypto/tls"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"magpie/internal/access"
)

var (
	lanSetting = define(setting[bool]{
		Key:  "lan",
		Help: "Share the gateway with other machines. They always need a gateway key.",
	})
	allowIPsSetting = define(setting[[]string]{
		Key:   "allowIPs",
		Help:  "The addresses or ranges that may call a shared gateway. Empty allows any.",
		Check: checkEach(access.ParseNetwork),
	})
	corsOriginsSetting = define(setting[[]string]{
		Key:   "corsOrigins",
		Help:  "The web origins whose pages may call the gateway, with a key.",
		Check: checkEach(access.ParseOrigin),
	})
	tlsCertSetting = define(setting[string]{
		Key:       tlsCertKey,
		Help:      "A PEM certificate file, set together with tlsKey. Other machines must then use https.",
		Parse:     absolutePath,
		CheckWith: checkCertificate,
	})
	tlsKeySetting = define(setting[string]{
		Key:       tlsKeyKey,
		Help:      "The PEM file of tlsCert's private key.",
		Parse:     absolutePath,
		CheckWith: checkCertificate,
	})
)

const tlsCertKey, tlsKeyKey = "tlsCert", "tlsKey"

func parseEach[T any](texts []string, parse func(string) (T, error)) (values []T, err error) {
	for _, text := range texts {
		value, err := parse(text)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func checkEach[T any](parse func(string) (T, error)) func([]string) error {
	return func(texts []string) error {
		_, err := parseEach(texts, parse)
		return err
	}
}

func absolutePath(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	return filepath.Abs(path)
}

func checkCertificate(settings Settings) error {
	// Naming the two settings' variables here would be an initialization cycle.
	path := func(key string) string { return (&setting[string]{Key: key}).of(settings) }
	_, err := loadCertificate(path(tlsCertKey), path(tlsKeyKey))
	return err
}

// loadCertificate returns nil if neither file is named.
func loadCertificate(certFile, keyFile string) (*tls.Certificate, error) {
	switch {
	case certFile == "" && keyFile == "":
		return nil, nil
	case certFile == "" || keyFile == "":
		return nil, Invalid(tlsCertKey, "set and reset it together with tlsKey: `magpie settings set tlsCert <file> tlsKey <file>`")
	}
	certPEM, err := os.ReadFile(certFile)
	if err != nil {
		return nil, blame(tlsCertKey, err)
	}
	keyPEM, err := os.ReadFile(keyFile)
	if err != nil {
		return nil, blame(tlsKeyKey, err)
	}
	cert, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, Invalid(tlsCertKey, "%s and %s are not a certificate and its key: %v", certFile, keyFile, err)
	}
	return &cert, nil
}

// listenAddr is gatewayAddr, on every interface while sharing. MAGPIE_ADDR is
// always taken as it is.
func listenAddr(settings Settings) (host, port string, err error) {
	addr, err := gatewayAddr(settings)
	if err != nil {
		return "", "", err
	}
	host, port, err = net.SplitHostPort(addr)
	if lanSetting.of(settings) && os.Getenv("MAGPIE_ADDR") == "" {
		host = ""
	}
	return host, port, err
}

func (a *App) openListener() (*access.Listener, error) {
	a.buildMu.Lock()
	defer a.buildMu.Unlock()
	settings := a.current.Load().Settings
	cert, err := loadCertificate(tlsCertSetting.of(settings), tlsKeySetting.of(settings))
	if err != nil {
		return nil, err
	}
	host, port, err := listenAddr(settings)
	if err != nil {
		return nil, err
	}
	listener, err := access.Listen(net.JoinHostPort(host, port), func(addr string) (net.Listener, error) {
		return listenTCP(addr, "set another with MAGPIE_ADDR or `magpie settings set port N`")
	})
	if err != nil {
		return nil, err
	}
	listener.SetCertificate(cert)
	a.access.listener = listener
	return listener, nil
}

// adjustListener makes the open port follow the settings of a new snapshot.
func (a *App) adjustListener(s *Snapshot) error {
	certFile, keyFile := tlsCertSetting.of(s.Settings), tlsKeySetting.of(s.Settings)
	if certFile != "" {
		s.watch(certFile)
		s.watch(keyFile)
	}
	if a.access.listener == nil {
		return nil
	}
	switch cert, err := loadCertificate(certFile, keyFile); {
	case err == nil:
		a.access.listener.SetCertificate(cert)
	case tlsCertSetting.of(a.current.Load().Settings) != "":
		// A renewal half written must not hold up another edit, such as a key's removal.
		a.Log.Warn("keeping the last good certificate", "error", err)
	default:
		return err
	}
	host, _, err := listenAddr(s.Settings)
	if err != nil {
		return err
	}
	return a.access.listener.Move(host)
}

// Sharing says whether and where other machines reach the gateway.
type Sharing struct {
	On   bool     `json:"on"`
	TLS  bool     `json:"tls"`
	URLs []string `json:"urls"` // none if it is off, or MAGPIE_ADDR keeps the gateway on loopback
}

const sharingQuery query[none, Sharing] = "sharing"

// Sharing describes the running gateway, or else the one that would start.
func (a *App) Sharing(ctx context.Context) (Sharing, error) {
	return sharingQuery.askOr(ctx, a, none{}, a.sharingOnceStarted)
}

func (a *App) sharingOnceStarted(context.Context, none) (Sharing, error) {
	settings, err := a.loadSettings()
	if err != nil {
		return Sharing{}, err
	}
	host, port, err := listenAddr(settings)
	if err != nil {
		return Sharing{}, err
	}
	return describeSharing(settings, host, port), nil
}

func (a *App) sharingNow(context.Context, none) (Sharing, error) {
	a.buildMu.Lock()
	defer a.buildMu.Unlock()
	addr, _ := a.access.listener.Addr().(*net.TCPAddr)
	return describeSharing(a.current.Load().Settings, addr.IP.String(), strconv.Itoa(addr.Port)), nil
}

func describeSharing(settings Settings, host, port string) Sharing {
	sharing := Sharing{On: lanSetting.of(settings), TLS: tlsCertSetting.of(settings) != ""}
	if !sharing.On || access.LoopbackHost(host) {
		return sharing
	}
	scheme := "http://"
	if sharing.TLS {
		scheme = "https://"
	}
	if host != "" && !net.ParseIP(host).IsUnspecified() {
		sharing.URLs = []string{scheme + net.JoinHostPort(host, port)}
		return sharing
	}
	addrs, _ := net.InterfaceAddrs() // with none there is only less to show
	for _, addr := range addrs {
		if network, ok := addr.(*net.IPNet); ok && network.IP.IsGlobalUnicast() {
			sharing.URLs = append(sharing.URLs, scheme+net.JoinHostPort(network.IP.String(), port))
		}
	}
	return sharing
}
