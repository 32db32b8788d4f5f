package httpmodel

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"

	"s1edge/runtime/model"
)

const (
	maxAttempts  = 4
	firstBackoff = 50 * time.Millisecond // doubles at each retry
	// retrySlack is the time that a retry must have to spare, if it takes as long
	// as the attempt before it. One that the deadline cut off would turn a clear
	// error into a time-out.
	retrySlack = 50 * time.Millisecond
)

func (c *Client) sendWithRetries(ctx context.Context, request outgoing) (response, error) {
	var lastCause error
	for attempt := 1; ; attempt++ {
		started := time.Now()
		received, failed := c.send(ctx, request)
		switch {
		case failed == nil:
			return received, nil
		case ctx.Err() != nil:
			return response{}, unanswered(ctx, lastCause)
		}

		lastCause = failed.cause
		wait := cmp.Or(failed.retryAfter, firstBackoff<<(attempt-1))
		if !failed.transient || attempt == maxAttempts || !fits(ctx, wait+time.Since(started)+retrySlack) {
			return response{}, gaveUp(failed, attempt)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return response{}, unanswered(ctx, lastCause)
		}
	}
}

func fits(ctx context.Context, needed time.Duration) bool {
	deadline, limited := ctx.Deadline()
	return !limited || needed <= time.Until(deadline)
}

func gaveUp(last *failure, attempts int) error {
	err := last.cause
	if last.retryAfter > 0 {
		err = fmt.Errorf("%w (the server asks for a wait of %s)", err, last.retryAfter.Round(time.Millisecond))
	}
	if attempts > 1 {
		err = fmt.Errorf("after %d attempts: %w", attempts, err)
	}
	return err
}

// unanswered is the error for a context that ended first.
func unanswered(ctx context.Context, lastCause error) error {
	switch {
	case !errors.Is(ctx.Err(), context.DeadlineExceeded):
		return ctx.Err()
	case lastCause != nil:
		return fmt.Errorf("no answer in time (%w); the attempt before it failed: %w", ctx.Err(), lastCause)
	default:
		return fmt.Errorf("no answer in time (%w); check the network and the server, or raise model.deadline or --deadline", ctx.Err())
	}
}

// retryAfter returns the wait that a response asks for, or 0.
func retryAfter(header http.Header) time.Duration {
	var wait float64 // in nanoseconds
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && ms >= 0 {
		wait = ms * float64(time.Millisecond)
	} else if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && seconds >= 0 {
		wait = seconds * float64(time.Second)
	} else if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		wait = float64(max(time.Until(date), 0))
	}
	return time.Duration(min(wait, float64(24*time.Hour))) // or an absurd header would overflow
}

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
