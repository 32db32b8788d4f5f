package broker_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/internal/testkit"
)

// selfSigned writes a certificate that is its own CA, and its key.
func selfSigned(t *testing.T, subject x509.Certificate) (cert, key string) {
	t.Helper()
	subject.Subject.CommonName, subject.NotAfter = "broker", time.Now().Add(time.Hour)
	public, private, keyErr := ed25519.GenerateKey(nil)
	signed, signErr := x509.CreateCertificate(rand.Reader, &subject, &subject, public, private)
	secret, encodeErr := x509.MarshalPKCS8PrivateKey(private)
	cert, key = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	if err := errors.Join(keyErr, signErr, encodeErr,
		os.WriteFile(cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600),
		os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600)); err != nil {
		t.Fatal(err)
	}
	return cert, key
}

// listen serves each connection on loopback until the test ends, and returns a proxy's URL for it.
func listen(t *testing.T, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() { defer client.Close(); serve(client) }()
		}
	}()
	return "socks5://" + listener.Addr().String()
}

// socks is a SOCKS5 proxy (RFC 1928) that reaches only loopback. It counts its connections.
func socks(t *testing.T, used *atomic.Int32) string {
	return listen(t, func(client net.Conn) {
		used.Add(1)
		read := func(count byte) []byte {
			data := make([]byte, count)
			_, _ = io.ReadFull(client, data)
			return data
		}
		read(read(2)[1]) // the ways to log in
		_, _ = client.Write([]byte{5, 0})
		const byName = 3
		if read(4)[3] == byName {
			read(read(1)[0])
		} else {
			read(net.IPv4len)
		}
		server, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", binary.BigEndian.Uint16(read(2))))
		if err != nil {
			return
		}
		_, _ = client.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
		go func() { defer server.Close(); _, _ = io.Copy(server, client) }()
		_, _ = io.Copy(client, server)
	})
}

// TestOneAttempt is the process that attempt starts, since a process reads the proxy's variables once.
func TestOneAttempt(t *testing.T) {
	if os.Getenv("BROKER_URL") == "" {
		return
	}
	changes := make(chan error, 1000)
	client, err := broker.Connect(broker.Config{URL: os.Getenv("BROKER_URL"), CA: os.Getenv("BROKER_CA")},
		broker.Session{Role: "test", Changed: func(err error) { changes <- err }})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	fmt.Println("error:", testkit.Await(t, changes))
}

const connected = "error: <nil>"

func attempt(t *testing.T, url string, environment ...string) string {
	t.Helper()
	command := exec.Command(os.Args[0], "-test.run=^TestOneAttempt$")
	command.Env = append([]string{"BROKER_URL=" + url, "GORACE=atexit_sleep_ms=0"}, environment...)
	said, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v:\n%s", err, said)
	}
	return string(said)
}

func TestABrokerBehindAProxy(t *testing.T) {
	t.Parallel()
	start := func(subject x509.Certificate) (port int, ca string) {
		cert, key := selfSigned(t, subject)
		return brokertest.Start(t, "allow_anonymous true", "certfile "+cert, "keyfile "+key).Port, cert
	}
	port, ca := start(x509.Certificate{DNSNames: []string{"localhost"}, IPAddresses: []net.IP{{127, 0, 0, 1}}})
	otherPort, otherCA := start(x509.Certificate{DNSNames: []string{"other.test"}})
	byAddress, byName := fmt.Sprint("mqtts://127.0.0.1:", port), fmt.Sprint("mqtts://localhost:", port)
	plain, trust := brokertest.Start(t).URL, "BROKER_CA="+ca

	for _, variable := range []string{"all_proxy", "ALL_PROXY"} {
		for name, c := range map[string]struct {
			url         string
			environment []string
			want        string
			proxied     bool
		}{
			"no TLS":          {plain, nil, connected, true},
			"an address":      {byAddress, []string{trust}, connected, true},
			"a name":          {byName, []string{trust}, connected, true},
			"the system's CA": {byName, []string{"SSL_CERT_FILE=" + ca}, connected, true},
			"an unknown CA":   {byName, nil, "unknown authority; check the CA", true},
			"another host's":  {fmt.Sprint("mqtts://localhost:", otherPort), []string{"BROKER_CA=" + otherCA}, "valid for other.test, not localhost", true},
			"no_proxy":        {byName, []string{trust, "no_proxy=localhost"}, connected, false},
			"NO_PROXY":        {byAddress, []string{trust, "NO_PROXY=127.0.0.0/8"}, connected, false},
		} {
			t.Run(variable+"/"+name, func(t *testing.T) {
				var used atomic.Int32
				said := attempt(t, c.url, append(c.environment, variable+"="+socks(t, &used))...)
				if proxied := used.Load() > 0; !strings.Contains(said, c.want) || proxied != c.proxied {
					t.Errorf("proxied: %t, and it said %q; want %t and %q", proxied, said, c.proxied, c.want)
				}
			})
		}
	}
	t.Run("an HTTP proxy is passed by", func(t *testing.T) {
		var used atomic.Int32
		said := attempt(t, byName, trust, "all_proxy="+strings.Replace(socks(t, &used), "socks5", "http", 1))
		if !strings.Contains(said, connected) || used.Load() > 0 {
			t.Errorf("the proxy had %d connections, and it said %q", used.Load(), said)
		}
	})
}

func TestAProxyThatFailsIsNamed(t *testing.T) {
	t.Parallel()
	for name, serve := range map[string]func(net.Conn){
		"hangs up":  func(net.Conn) {},
		"is silent": func(client net.Conn) { _, _ = io.Copy(io.Discard, client) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := strings.Replace(brokertest.Start(t).URL, "mqtt", "mqtts", 1)
			if said := attempt(t, url, "all_proxy="+listen(t, serve)); !strings.Contains(said, "check the proxy") {
				t.Error(said)
			}
		})
	}
}
