package dashboard

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"s1edge/runtime/internal/testkit"

	"github.com/gorilla/websocket"
)

// handshake makes a request a WebSocket's.
var handshake = []string{"Connection", "Upgrade", "Upgrade", "websocket", "Sec-WebSocket-Version", "13", "Sec-WebSocket-Key", "AAAAAAAAAAAAAAAAAAAAAA=="}

func TestAPortAloneIsOnLoopback(t *testing.T) {
	for _, listen := range []string{"8470", ":8470", "localhost:8470"} {
		if address, err := (Config{Listen: listen}).address(); address != "127.0.0.1:8470" {
			t.Errorf("%s is %q, %v", listen, address, err)
		}
	}
}

func TestAnyOtherAddressNeedsAToken(t *testing.T) {
	for _, listen := range []string{"0.0.0.0:8470", "[::]:8470", "192.0.2.1:8470", "hub.example:8470", "127.0.0.1.example:8470"} {
		if err := (Config{Listen: listen}).Check(); err == nil || !strings.Contains(err.Error(), "needs a token") {
			t.Errorf("%s with no token: %v", listen, err)
		}
		testkit.Must(t, Config{Listen: listen, Token: goodToken}.Check())
	}
	testkit.Must(t, Config{Listen: "[::1]:8470"}.Check())
}

func TestABadConfigSaysWhatIsWrong(t *testing.T) {
	for _, test := range []struct {
		config Config
		want   string
	}{
		{Config{}, "no address"},
		{Config{Listen: "hub"}, "no address"},
		{Config{Listen: "70000"}, "no address"},
		{Config{Listen: "8470", Token: goodToken[1:]}, "16 or more"},
		{Config{Listen: "8470", Token: goodToken + " x"}, "no space"},
		{Config{Listen: "8470", Key: "hub.key"}, "give both"},
	} {
		if err := test.config.Check(); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: %v, want %q", test.config, err, test.want)
		}
	}
}

func TestAForeignHostOrOriginIsRefused(t *testing.T) {
	s, w := serveWalker(t, Config{}, "")
	for _, foreign := range [][]string{
		{"Host", "other.example"},
		{"Host", "localhost.example"},
		{"Host", "other.example", "Origin", "http://other.example"},
		{"Origin", "http://other.example"},
		{"Origin", "http://127.0.0.1:1"},
		{"Origin", "null"},
	} {
		s.ask("/", "", foreign...).want(t, http.StatusForbidden, "the dashboard")
		s.ask(commands, w.startBody(), foreign...).want(t, http.StatusForbidden, "the dashboard")
		s.ask("/api/stop", stopBody, foreign...).want(t, http.StatusForbidden, "the dashboard")
		s.ask("/api/stream", "", append(foreign, handshake...)...).want(t, http.StatusForbidden, "the dashboard")
	}
	w.wantUntouched(t)
}

func TestItsOwnNamesAreTaken(t *testing.T) {
	s, _ := serveWalker(t, Config{Hosts: []string{"hub.example"}}, "")
	for _, host := range []string{"localhost:8470", "127.0.0.1:8470", "[::1]:8470", "HUB.example"} {
		s.ask("/", "", "Host", host, "Origin", "http://"+host).want(t, http.StatusOK, "<title>")
	}
}

func TestEveryResponseHasAStrictPolicy(t *testing.T) {
	s, _ := serveWalker(t, Config{}, "")
	for _, path := range []string{"/", "/main.js", "/icon.svg", "/api/runs", "/missing"} {
		header := s.ask(path, "").header
		policy := header.Get("Content-Security-Policy")
		for _, rule := range []string{"default-src 'none';", "script-src 'self';", "connect-src 'self';", "frame-ancestors 'none';", "require-trusted-types-for 'script';"} {
			if !strings.Contains(policy, rule) || strings.Contains(policy, "unsafe") || header.Get("X-Content-Type-Options") != "nosniff" {
				t.Errorf("%s has the headers %v, want nosniff and %s", path, header, rule)
			}
		}
	}
}

func TestAWrongTokenGetsOnlyThePage(t *testing.T) {
	s, w := serveWalker(t, Config{Token: goodToken}, t.TempDir())
	s.ask("/", "").want(t, http.StatusOK, "<title>")
	for _, token := range []string{"", goodToken[1:], goodToken + "0"} {
		for path, body := range map[string]string{commands: w.startBody(), "/api/stop": stopBody, "/api/runs": "", "/api/runs/one": ""} {
			s.ask(path, body, "Authorization", "Bearer "+token).want(t, http.StatusUnauthorized, "token")
		}
		if next, err := s.open(echo{Token: token}).read(); !websocket.IsCloseError(err, tokenRefused) {
			t.Errorf("the stream gave %+v, %v", next, err)
		}
	}
	w.wantUntouched(t)
	s.ask(commands, stopBody, "Authorization", "Bearer "+goodToken).want(t, http.StatusOK, `"ok":true`)
	s.open(echo{Token: goodToken}).sees(`"state":"stopped"`)
}

func TestWithACertificateItServesOnlyTLS(t *testing.T) {
	config, roots := certified(t, "hub.example")
	s, _ := serveWalker(t, config, "")
	s.client.Transport = &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "hub.example"}}
	s.ask("/", "", "Host", "hub.example").want(t, http.StatusOK, "<title>")
	s.URL = strings.Replace(s.URL, "https:", "http:", 1)
	s.ask("/", "").want(t, http.StatusBadRequest, "HTTPS")
}

func certified(t *testing.T, name string) (Config, *x509.CertPool) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	testkit.Must(t, err)
	template := &x509.Certificate{DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	testkit.Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	testkit.Must(t, err)
	config := Config{Cert: filepath.Join(t.TempDir(), "crt"), Key: filepath.Join(t.TempDir(), "key")}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	testkit.Must(t, os.WriteFile(config.Cert, certPEM, 0o600))
	testkit.Must(t, os.WriteFile(config.Key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	return config, roots
}
