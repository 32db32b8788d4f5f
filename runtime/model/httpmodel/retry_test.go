package httpmodel

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"s1edge/runtime/model"
)

// An attemptFunc is what a scripted server does with one attempt.
type attemptFunc func(*http.Request) (*http.Response, error)

// A script stands in for the network, so that tests run in virtual time. Its
// last turn repeats.
type script []attemptFunc

func (s *script) RoundTrip(request *http.Request) (*http.Response, error) {
	next := (*s)[0]
	if len(*s) > 1 {
		*s = (*s)[1:]
	}
	return next(request)
}

func scripted(t *testing.T, turns ...attemptFunc) *Client {
	client := newClient(t, "http://model.test", "")
	client.http.Transport = new(script(turns))
	return client
}

// status answers with a code, and headers given as "name: value".
func status(code int, headers ...string) attemptFunc {
	return func(*http.Request) (*http.Response, error) {
		response := &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(`{"answers":{}}`))}
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ": ")
			response.Header.Set(name, value)
		}
		return response, nil
	}
}

func fail(err error) attemptFunc {
	return func(*http.Request) (*http.Response, error) { return nil, err }
}

func after(delay time.Duration, then attemptFunc) attemptFunc {
	return func(request *http.Request) (*http.Response, error) {
		select {
		case <-time.After(delay):
			return then(request)
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}
}

func TestRetriesShareOneDeadline(t *testing.T) {
	const ms, deadline = time.Millisecond, 2 * time.Second
	ok := status(200)
	silence := after(time.Hour, ok)
	for name, test := range map[string]struct {
		turns script
		took  time.Duration
		want  string // in the error; empty for success
	}{
		"408, 429 and 529 pass":   {script{status(408), status(429), status(529), ok}, 350 * ms, ""},
		"a reset passes":          {script{fail(syscall.ECONNRESET), ok}, 50 * ms, ""},
		"seconds":                 {script{status(429, "Retry-After: 1"), ok}, 1000 * ms, ""},
		"milliseconds win":        {script{status(429, "Retry-After: 60", "retry-after-ms: 7"), ok}, 7 * ms, ""},
		"a date":                  {script{status(503, "Retry-After: Sat, 01 Jan 2000 00:00:01 GMT"), ok}, 1000 * ms, ""}, // synctest starts at midnight
		"a date gone by":          {script{status(503, "Retry-After: Fri, 31 Dec 1999 00:00:00 GMT"), ok}, 50 * ms, ""},
		"nonsense waits":          {script{status(503, "Retry-After: -1", "retry-after-ms: NaN"), ok}, 50 * ms, ""},
		"a wait that cannot fit":  {script{status(429, "Retry-After: 2"), ok}, 0, "asks for a wait of 2s"},
		"an absurd wait":          {script{status(429, "Retry-After: 1e300"), ok}, 0, "HTTP 429"},
		"a retry that cannot fit": {script{after(800*ms, status(502))}, 1650 * ms, "after 2 attempts: HTTP 502"},
		"a lasting error ends it": {script{status(503), status(402), ok}, 50 * ms, "no credit"},
		"always failing":          {script{status(500)}, 350 * ms, "after 4 attempts: HTTP 500"},
		"always refusing":         {script{fail(syscall.ECONNREFUSED)}, 350 * ms, "connection refused"},
		"silence":                 {script{silence}, deadline, "raise model.deadline"},
		"an error, then silence":  {script{status(503), silence}, deadline, "HTTP 503"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), deadline)
				defer cancel()
				started := time.Now()
				_, err := scripted(t, test.turns...).Ask(ctx, request)

				if took := time.Since(started); took != test.took {
					t.Errorf("took %s, want %s", took, test.took)
				}
				if errors.Is(err, context.DeadlineExceeded) != (test.took == deadline) {
					t.Errorf("got %v; it must be a time-out exactly when the deadline passed", err)
				}
				if test.want != "" {
					wantError(t, err, test.want)
				} else if err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func TestCancellingEndsTheWaitForARetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		started := time.Now()
		_, err := scripted(t, status(429, "Retry-After: 60")).Ask(ctx, request)
		if took := time.Since(started); !errors.Is(err, context.Canceled) || took != time.Second {
			t.Errorf("got %v after %s", err, took)
		}
	})
}

func TestTheStatusSurvivesRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := scripted(t, status(429, "Retry-After: 1")).Post(t.Context(), nil)
		if got, is := errors.AsType[*model.StatusError](err); !is || got.Status != 429 {
			t.Errorf("got %v", err)
		}
	})
}
