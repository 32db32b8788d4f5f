// Package broker is a connection to an MQTT broker that never surprises a
// robot: it queues nothing while offline, subscribes again after every
// reconnect, and notices a frozen broker within seconds.
package broker

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// PasswordVariable holds the password where a Config names no other source.
const PasswordVariable = "S1EDGE_BROKER_PASSWORD"

// Config says where a broker is, and who we are to it.
type Config struct {
	URL          string // mqtt://[USER@]HOST[:PORT], or mqtts://
	Username     string
	PasswordEnv  string
	PasswordFile string
	CA           string // a PEM file; empty trusts the system's
	Cert, Key    string // PEM files of a client certificate

	noPassword bool
}

// IsURL reports whether a URL is meant for a broker.
func IsURL(text string) bool { return strings.HasPrefix(strings.ToLower(text), "mqtt") }

// CheckURL says what is wrong with a broker's URL, without repeating it.
func CheckURL(text string) error {
	_, err := parse(text)
	return err
}

// parse returns a URL that has its port.
func parse(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "mqtt" && parsed.Scheme != "mqtts" || parsed.Hostname() == "" || strings.Trim(parsed.Path, "/") != "" {
		return nil, errors.New("that is no broker's URL; write it like mqtt://host:1883, or mqtts://host:8883 for TLS")
	}
	if _, has := parsed.User.Password(); has {
		return nil, errors.New("a password in the broker's URL would show in the list of processes; put it in " + PasswordVariable + " or in a password file")
	}
	if port, err := strconv.ParseUint(cmp.Or(parsed.Port(), "1"), 10, 16); err != nil || port == 0 {
		return nil, errors.New("the port in the broker's URL is not from 1 to 65535; the usual ones are 1883, and 8883 for TLS")
	}
	if parsed.RawQuery != "" || parsed.Fragment != "" {
		return nil, errors.New("the broker's URL takes no options; remove all from its ? or # on")
	}
	parsed.Host = net.JoinHostPort(strings.ToLower(parsed.Hostname()), cmp.Or(parsed.Port(), map[string]string{"mqtt": "1883", "mqtts": "8883"}[parsed.Scheme]))
	return parsed, nil
}

// For returns the Config for the broker at another URL, or c itself if that is
// empty. The password goes only to c's own broker, or to any if c names none.
func (c Config) For(other string) Config {
	own, ownErr := parse(c.URL)
	theirs, theirsErr := parse(other)
	if theirsErr == nil && ownErr == nil {
		if c.noPassword = c.noPassword || own.Host != theirs.Host || own.Scheme != theirs.Scheme; !c.noPassword {
			c.Username = cmp.Or(own.User.Username(), c.Username)
		}
	}
	c.URL = cmp.Or(other, c.URL)
	return c
}

// Check reads the password and the certificates, and says what is wrong with them.
func (c Config) Check() error {
	_, err := c.Read()
	return err
}

// An Access is a Config with its files and its password read, so that it can be used with
// no disk and no environment. It holds secrets.
type Access struct {
	Address, Username, Password string
	CA, Cert, Key               []byte // as PEM
}

// Address is the broker's URL with its port and no user, or "" if it is no such URL.
func (c Config) Address() string {
	parsed, err := parse(c.URL)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + parsed.Host
}

// Read reads the password and the certificates, and says what is wrong with them.
func (c Config) Read() (Access, error) {
	parsed, err := parse(c.URL)
	if err != nil {
		return Access{}, err
	}
	a := Access{Address: c.Address(), Username: cmp.Or(parsed.User.Username(), c.Username)}
	if a.Password, err = c.password(); err != nil {
		return a, err
	}
	if a.Password != "" && a.Username == "" {
		return a, errors.New("there is a password for the broker, and no user; write its URL like mqtt://USER@host")
	}
	if parsed.Scheme == "mqtts" {
		err = c.readCertificates(&a)
	} else if (c.CA != "" || c.Cert != "" || c.Key != "") && !c.noPassword {
		err = fmt.Errorf("certificates are given, but %s would not use them; write mqtts://", a.Address)
	}
	return a, err
}

func (c Config) password() (string, error) {
	switch {
	case c.noPassword:
		return "", nil
	case c.PasswordFile != "":
		data, err := os.ReadFile(c.PasswordFile)
		if err != nil {
			return "", fmt.Errorf("cannot read the broker's password: %w; check the file's path and permissions", err)
		}
		return strings.TrimRight(string(data), "\r\n"), nil
	case c.PasswordEnv != "" && os.Getenv(c.PasswordEnv) == "":
		return "", fmt.Errorf("%s is not set; put the broker's password in it", c.PasswordEnv)
	}
	return strings.TrimRight(os.Getenv(cmp.Or(c.PasswordEnv, PasswordVariable)), "\r\n"), nil
}

func (c Config) readCertificates(a *Access) (err error) {
	if c.CA != "" {
		if a.CA, err = os.ReadFile(c.CA); err != nil {
			return fmt.Errorf("cannot read the broker's CA: %w; check the file's path and permissions", err)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(a.CA) {
			return fmt.Errorf("%s holds no certificate; give the CA's certificate as a PEM file", c.CA)
		}
	}
	if c.Cert != "" || c.Key != "" {
		if a.Cert, err = os.ReadFile(c.Cert); err == nil {
			a.Key, err = os.ReadFile(c.Key)
		}
		if err == nil {
			_, err = tls.X509KeyPair(a.Cert, a.Key)
		}
		if err != nil {
			return fmt.Errorf("cannot load the client certificate: %w; give both the certificate and its key, as PEM files", err)
		}
	}
	return nil
}

// tls is nil for a broker without it.
func (a Access) tls() (*tls.Config, error) {
	if !strings.HasPrefix(a.Address, "mqtts:") {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if a.CA != nil {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(a.CA)
	}
	if a.Cert == nil {
		return config, nil
	}
	pair, err := tls.X509KeyPair(a.Cert, a.Key)
	config.Certificates = []tls.Certificate{pair}
	return config, err
}
