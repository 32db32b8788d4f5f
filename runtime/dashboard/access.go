package dashboard

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
)

// TokenVariable is where the command line looks for a token.
const TokenVariable = "S1EDGE_DASHBOARD_TOKEN"

// shortestToken puts guessing out of reach without a limit on attempts, which
// would let anyone lock an operator out of the stop.
const shortestToken = 16

// The page runs its own files and nothing else, and no text can become markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Check says what is wrong with a Config, without listening.
func (c Config) Check() error {
	_, addressErr := c.address()
	_, tlsErr := c.tls()
	return cmp.Or(addressErr, tlsErr)
}

func (c Config) address() (string, error) {
	listen := c.Listen
	if !strings.Contains(listen, ":") {
		listen = ":" + listen
	}
	host, port, err := net.SplitHostPort(listen)
	if _, portErr := netip.ParseAddrPort("127.0.0.1:" + port); err != nil || portErr != nil {
		return "", fmt.Errorf("%q is no address to listen on; give a port such as 8470, or HOST:PORT", c.Listen)
	}
	if host == "" || host == "localhost" {
		host = "127.0.0.1"
	}
	ip, _ := netip.ParseAddr(host)
	switch {
	case c.Token == "" && !ip.IsLoopback():
		return "", fmt.Errorf("other computers can reach %s, so the dashboard needs a token; put a long random one in %s, or in --token-file", host, TokenVariable)
	case c.Token != "" && (len(c.Token) < shortestToken || strings.ContainsFunc(c.Token, func(r rune) bool { return r <= ' ' || r > '~' })):
		return "", fmt.Errorf("the dashboard's token must be %d or more ASCII characters, with no space; `openssl rand -hex 16` makes one", shortestToken)
	}
	return net.JoinHostPort(host, port), nil
}

func (c Config) tls() (*tls.Config, error) {
	if c.Cert == "" && c.Key == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
	if err != nil {
		return nil, fmt.Errorf("cannot load the dashboard's certificate: %w; give both --tls-cert and --tls-key, as PEM files", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
}

// hostNames lists the names that this server goes by.
func (c Config) hostNames(address string, secure *tls.Config) []string {
	host, _, _ := net.SplitHostPort(address)
	names := append([]string{"localhost", host}, c.Hosts...)
	if ip, _ := netip.ParseAddr(host); !ip.IsLoopback() {
		own, _ := os.Hostname()
		names = append(names, own, own+".local")
	}
	if secure != nil {
		names = append(names, secure.Certificates[0].Leaf.DNSNames...)
	}
	return names
}

// guarded refuses a request that another site made a browser send: by a name
// of its own that it pointed at us, or from its own page.
func (s *Server) guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		origin, err := url.Parse(r.Header.Get("Origin"))
		switch {
		case !s.isOurHost(r):
			refuse(w, http.StatusForbidden, errors.New("the dashboard does not go by that name; use its address, or start it with --allow-host NAME"))
		case r.Header.Get("Origin") != "" && (err != nil || !strings.EqualFold(origin.Host, r.Host)):
			refuse(w, http.StatusForbidden, errors.New("the dashboard takes no request from another site's page"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s *Server) isOurHost(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	if ip, err := netip.ParseAddr(host); err == nil {
		local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
		if ip.IsLoopback() || local != nil && ip == local.AddrPort().Addr().Unmap() {
			return true
		}
	}
	return slices.ContainsFunc(s.hosts, func(name string) bool { return strings.EqualFold(name, host) })
}

var errToken = errors.New("the dashboard's token is missing or wrong")

func (s *Server) accepts(token string) bool {
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(s.config.Token))
	return s.config.Token == "" || subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
}

func (s *Server) withToken(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !s.accepts(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, errToken)
			return
		}
		next(w, r)
	}
}

const (
	maxBrowsers = 64
	// maxCommands bounds what can be ahead of a stop on the way to the broker.
	maxCommands = 32
	// maxReaders bounds the work on past runs, which shares a small board with its robot.
	maxReaders = 4
	maxScrapes = 4
	// maxWaits lets a script wait on each robot of a large fleet.
	maxWaits = 1024
)

// A quota bounds one kind of work. Past it a request is refused at once, and
// none queues. A stop needs no quota.
type quota chan struct{}

func (q quota) take() bool {
	select {
	case q <- struct{}{}:
		return true
	default:
		return false
	}
}

func (q quota) release() { <-q }

func (q quota) limit(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !q.take() {
			refuse(w, http.StatusTooManyRequests, fmt.Errorf("the dashboard is busy with %d requests of this kind; try again when they have been answered", cap(q)))
			return
		}
		defer q.release()
		next(w, r)
	}
}
