package httpmodel

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"s1edge/runtime/model"
)

// A failure is an attempt that brought no reply.
type failure struct {
	cause      error         // says what to do, and holds no secret
	transient  bool          // another attempt may succeed
	retryAfter time.Duration // the wait that the server asked for, or 0
}

func (c *Client) statusFailure(answer *http.Response, body []byte, requestID string) *failure {
	// Redact first: the message is cut short, and half a key would go unnoticed.
	status := model.NewStatusError(answer.StatusCode, []byte(c.errorRedactor.hide(string(body))))
	status.RequestID = cmp.Or(requestID, status.RequestID)

	failed := &failure{cause: status, transient: status.Passing(), retryAfter: retryAfter(answer.Header)}
	switch {
	case status.RefusedKey() && c.endpoint.key == "":
		failed.cause = fmt.Errorf("%w (none was sent: name its variable in model.key_env, beside model.url)", status)
	case status.RefusedKey():
		failed.cause = fmt.Errorf("%w (it came from %s)", status, c.endpoint.keyEnv)
	}
	return failed
}

func (c *Client) connectionFailure(err error) *failure {
	advice, transient := diagnose(err)
	return &failure{cause: fmt.Errorf("%w; %s", c.errorRedactor.hideIn(withoutURL(err)), advice), transient: transient}
}

func diagnose(err error) (advice string, transient bool) {
	if lookup, is := errors.AsType[*net.DNSError](err); is {
		return "check the URL's host name, and this machine's network and DNS", !lookup.IsNotFound
	}
	// A board without a real-time clock starts in the past, until it has NTP.
	if invalid, is := errors.AsType[x509.CertificateInvalidError](err); is && invalid.Reason == x509.Expired {
		return "check this machine's clock, then the server's certificate", false
	}
	if _, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return "check the URL's host name, and install ca-certificates or point SSL_CERT_FILE at the server's CA", false
	}
	switch {
	case errors.Is(err, http.ErrSchemeMismatch):
		return "the server does not speak TLS: start the URL with http://", false
	case errors.Is(err, syscall.ECONNREFUSED):
		return "start the model server, or check the URL's host and port", true
	default:
		return "check the network and the model server", true
	}
}

// withoutURL drops the URL that net/http puts in its errors, query and all.
func withoutURL(err error) error {
	if withURL, is := errors.AsType[*url.Error](err); is {
		return withURL.Err
	}
	return err
}
