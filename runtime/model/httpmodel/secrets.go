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

// A redactor blanks secrets in text, also where JSON or a URL has escaped them.
type redactor []*regexp.Regexp

func newRedactor(secrets []string, shortest int) redactor {
	// Longest first, since one secret may contain another.
	secrets = slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) })
	var patterns redactor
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

func (c redactor) hide(text string) string {
	for _, secret := range c {
		text = secret.ReplaceAllLiteralString(text, "[hidden]")
	}
	return text
}

// hideIn returns err, or only its redacted text if it holds a secret.
func (c redactor) hideIn(err error) error {
	if text := c.hide(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}
