package httpmodel

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Local servers are given keys such as "x" or "none". To blank those wherever
// they occur would garble a message or, worse, change an answer.
const (
	shortestSecretInError = 4
	shortestSecretInReply = 16
)

// secrets returns all that a server could echo and that must not be printed.
func (e endpoint) secrets() []string {
	secrets := []string{e.key, e.url.RawQuery}
	for _, values := range e.url.Query() {
		secrets = append(secrets, values...)
	}
	if user := e.url.User; user != nil {
		password, _ := user.Password()
		basicAuth := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		secrets = append(secrets, user.Username(), password, basicAuth)
	}
	return secrets
}

// A censor blanks secrets in text, also where JSON or a URL has escaped them.
type censor []*regexp.Regexp

func newCensor(secrets []string, shortest int) censor {
	// Longest first, since one secret may contain another.
	secrets = slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) })
	var patterns censor
	for _, secret := range secrets {
		if len(secret) < shortest {
			continue
		}
		var pattern strings.Builder
		for _, r := range secret {
			fmt.Fprintf(&pattern, `(?:\\?%s|(?i:\\u%04x|%%%02x))`, regexp.QuoteMeta(string(r)), r, r)
		}
		patterns = append(patterns, regexp.MustCompile(pattern.String()))
	}
	return patterns
}

func (c censor) hide(text string) string {
	for _, secret := range c {
		text = secret.ReplaceAllLiteralString(text, "[hidden]")
	}
	return text
}

// hideIn returns err, or only its censored text if it holds a secret.
func (c censor) hideIn(err error) error {
	if text := c.hide(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}
