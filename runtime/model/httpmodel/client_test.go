package httpmodel

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
)

// Every body in this file is synthetic, and every server is on loopback.

const key = "SECRET/0123456789+abcdef"

var request = model.Request{
	State:     model.State{Goal: "Tidy"},
	Questions: model.Questions{{ID: "done", Type: model.Noul, Instructions: "Done?"}},
}

func newClient(t *testing.T, url, key string) *Client {
	t.Helper()
	config := Config{URL: url}
	if key != "" {
		config.KeyEnv = "LAB_KEY"
	}
	client, err := New(config, environment{"LAB_KEY": key}.get)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func always(t *testing.T, response modeltest.Response) *modeltest.Server {
	return modeltest.NewServer(t, func(modeltest.Request) modeltest.Response { return response })
}

var yes = modeltest.Reply(modeltest.Answers(request.Questions, nil, 0.9))

func TestAsk(t *testing.T) {
	server := always(t, yes.WithHeader("x-typesafe-request-id", "req-1"))
	var client model.Model = newClient(t, server.URL, key)

	reply, err := client.Ask(t.Context(), request)
	if err != nil || reply.Model != "modeltest" || reply.RequestID != "req-1" || *reply.Answers["done"].Noul != 0.9 {
		t.Fatalf("got %+v, %v", reply, err)
	}
	sent := server.Requests()[0]
	if sent.Model != "jev-latest" || sent.State.Goal != "Tidy" {
		t.Errorf("sent %s", sent.Body)
	}
	for name, want := range map[string]string{"Authorization": "Bearer " + key, "User-Agent": "s1edge", "Content-Type": "application/json"} {
		if got := sent.Header.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestAReplyThatSaysItFailedKeepsItsAnswersForTheGuards(t *testing.T) {
	for _, flaw := range []string{`"truncated":true`, `"usage":{"truncated":40}`, `"error":"out of memory"`} {
		server := always(t, modeltest.Raw(200, `{"answers":{"done":{"type":"noul","noul":0.9}},`+flaw+`}`))
		reply, err := newClient(t, server.URL, key).Ask(t.Context(), request)
		if yes := reply.Answers["done"].Noul; err == nil || yes == nil || *yes != 0.9 {
			t.Errorf("%s: got %+v, %v", flaw, reply, err)
		}
	}
}

func TestOneConnectionServesUntilClose(t *testing.T) {
	server := modeltest.NewServer(t, func(asked modeltest.Request) modeltest.Response {
		if asked.Step == 1 {
			return modeltest.Fail(503, "Busy").WithHeader("retry-after-ms", "0.001")
		}
		return yes
	})
	client := newClient(t, server.URL, "")
	for _, connections := range []int{1, 2} {
		for range 3 {
			if _, err := client.Ask(t.Context(), request); err != nil {
				t.Fatal(err)
			}
		}
		if got := server.Connections(); got != connections {
			t.Errorf("%d connections, want %d", got, connections)
		}
		client.Close()
	}
}

func TestPostReturnsTheBodyUpToTheLimit(t *testing.T) {
	body, _ := model.EncodeRequest("tiny", request)
	largest := strings.Repeat("x", maxReplyBytes)
	got, err := newClient(t, always(t, modeltest.Raw(200, largest)).URL, "").Post(t.Context(), body)
	if err != nil || string(got) != largest {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	_, err = newClient(t, always(t, modeltest.Raw(200, largest+"x")).URL, "").Post(t.Context(), body)
	wantError(t, err, "over the limit of 1 MiB")
}

func TestLastingErrorsNameTheFixAndAreNotRetried(t *testing.T) {
	for _, test := range []struct {
		response  modeltest.Response
		key, want string
	}{
		{modeltest.Fail(401, "Bad key"), key, "it came from LAB_KEY"},
		{modeltest.Fail(403, "No key"), "", "none was sent: name its variable in model.key_env"},
		{modeltest.Fail(400, "Unknown model: jev-latest"), "", "set model.name or --model"},
		{modeltest.Raw(200, "<html>"), "", "not JSON"},
		{modeltest.Raw(200, `{"answers":{},"truncated":true}`), "", "cut the state"},
	} {
		server := always(t, test.response.WithHeader("x-typesafe-request-id", "req-1"))
		_, err := newClient(t, server.URL, test.key).Ask(t.Context(), request)
		wantError(t, err, test.want, "(request req-1)", server.URL)
		if attempts := len(server.Requests()); attempts != 1 {
			t.Errorf("%v: %d attempts", err, attempts)
		}
	}
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := always(t, yes)
	server := always(t, modeltest.Raw(307, "").WithHeader("Location", elsewhere.URL))
	_, err := newClient(t, server.URL, key).Ask(t.Context(), request)
	wantError(t, err, "redirects are not followed")
	if elsewhere.Connections() != 0 {
		t.Error("the redirect was followed")
	}
}

func TestAnEchoedKeyIsHidden(t *testing.T) {
	escaped := strings.NewReplacer("/", `\/`, "+", `\u002B`).Replace(key)
	for _, response := range []modeltest.Response{
		modeltest.Fail(401, "Bad key "+key),
		modeltest.Fail(401, strings.Repeat("x", 190)+key), // across the cut of a long message
		modeltest.Raw(401, `{"detail":"`+escaped+`"}`),
		modeltest.Raw(401, "SECRET%2F0123456789%2babcdef"),
		modeltest.Raw(401, "").WithHeader("x-typesafe-request-id", key),
		modeltest.Raw(200, `{"error":{"message":"`+escaped+`"}}`),
		modeltest.Raw(200, `{"answers":{"done":{"type":"`+key+`"}}}`),
	} {
		reply, err := newClient(t, always(t, response).URL, key).Ask(t.Context(), request)
		if err == nil {
			_, err = request.Questions[0].Check(reply.Answers)
		}
		wantError(t, err, "[hidden]")
		wantNoSecret(t, err.Error())
	}
}

func TestAURLsPasswordAndQueryAreHidden(t *testing.T) {
	server := modeltest.NewServer(t, func(asked modeltest.Request) modeltest.Response {
		return modeltest.Raw([]int{400, 200}[asked.Step], "SECRET-1 SECRET-2 "+asked.Header.Get("Authorization"))
	})
	client := newClient(t, strings.Replace(server.URL, "//", "//me:SECRET-1@", 1)+"?token=SECRET-2", "")
	if want := "jev-latest at " + server.URL; client.Name() != want {
		t.Errorf("the name is %q, want %q", client.Name(), want)
	}
	for range 2 {
		_, err := client.Ask(t.Context(), request)
		wantError(t, err, "[hidden] [hidden] Basic [hidden]")
		wantNoSecret(t, err.Error())
	}
}

func TestAPlaceholderKeyLeavesAnswersAlone(t *testing.T) {
	reply, err := newClient(t, always(t, yes).URL, "done").Ask(t.Context(), request)
	if _, answered := reply.Answers["done"]; err != nil || !answered {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestCancellingEndsTheWaitForASilentServer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server := modeltest.NewServer(t, func(modeltest.Request) modeltest.Response {
		cancel()
		return modeltest.Hang()
	})
	if _, err := newClient(t, server.URL, "").Ask(ctx, request); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestConnectionFailuresNameTheFix(t *testing.T) {
	secure := httptest.NewUnstartedServer(http.NotFoundHandler())
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()

	brokenOff := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
	}))
	defer brokenOff.Close()

	stopped := httptest.NewServer(http.NotFoundHandler())
	stopped.Close()

	inThePast := newClient(t, secure.URL, "")
	trusted := x509.NewCertPool()
	trusted.AddCert(secure.Certificate())
	inThePast.http.Transport = &http.Transport{TLSClientConfig: &tls.Config{
		RootCAs: trusted,
		Time:    func() time.Time { return secure.Certificate().NotBefore.Add(-time.Hour) },
	}}

	for _, test := range []struct {
		client    *Client
		want      string
		transient bool
	}{
		{newClient(t, stopped.URL+"?token=SECRET", ""), "connection refused; start the model server", true},
		{newClient(t, brokenOff.URL, ""), "unexpected EOF; check the network", true},
		{newClient(t, strings.Replace(brokenOff.URL, "http", "https", 1), ""), "start the URL with http://", false},
		{newClient(t, secure.URL, ""), "install ca-certificates", false},
		{inThePast, "check this machine's clock", false},
		{scripted(t, fail(&net.DNSError{Err: "no such host", IsNotFound: true})), "host name", false},
		{scripted(t, fail(&net.DNSError{Err: "server misbehaving", IsTemporary: true})), "DNS", true},
	} {
		_, failed := test.client.send(t.Context(), outgoing{})
		wantError(t, failed.cause, test.want)
		wantNoSecret(t, failed.cause.Error())
		if failed.transient != test.transient {
			t.Errorf("%v: passing is %t", failed.cause, failed.transient)
		}
	}
}

func TestWarmOpensTheConnectionThatAskUsesAndSendsNoKey(t *testing.T) {
	var seen []*http.Request
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen = append(seen, r)
		http.Error(w, "no", http.StatusBadRequest)
	}))
	client := newClient(t, server.URL+"/v1/systemone?key=hidden", key)
	client.Warm(t.Context())
	_, _ = client.Ask(t.Context(), request)
	server.Close()
	if len(seen) != 2 || seen[0].Method != http.MethodHead || seen[0].RemoteAddr != seen[1].RemoteAddr {
		t.Fatalf("the server saw %v", seen)
	}
	if seen[0].Header.Get("Authorization") != "" || seen[0].URL.RawQuery != "" {
		t.Errorf("it was warmed with %+v", seen[0])
	}
}
