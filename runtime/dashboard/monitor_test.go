package dashboard

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
)

func (s site) awaitText(path, text string) {
	s.t.Helper()
	for page := s.open(echo{}); !strings.Contains(s.ask(path, "").body, text); {
		page.next() // paces the asking, and fails in the end
	}
}

func TestMonitoringIsUnderThePagesRules(t *testing.T) {
	t.Parallel()
	s, w := serveWalker(t, Config{Token: goodToken}, "")
	for _, path := range []string{"/metrics", "/healthz"} {
		s.ask(path, "").want(t, http.StatusUnauthorized, "token")
		s.ask(path, "", "Authorization", "Bearer "+goodToken, "Host", "other.test").want(t, http.StatusForbidden, "name")
		s.ask(path, "", "Authorization", "Bearer "+goodToken, "Origin", "http://other.test").want(t, http.StatusForbidden, "site")
		s.ask(path, "", "Authorization", "Bearer "+goodToken).want(t, http.StatusOK, "")
	}
	w.wantUntouched(t)
}

func TestARobotsOwnMetricsAndHealth(t *testing.T) {
	t.Parallel()
	var died atomic.Bool
	s, w := serveWalker(t, Config{Health: func() error {
		if died.Load() {
			return errors.New("the sentinel has died")
		}
		return nil
	}}, "")
	s.ask(commands, w.startBody()).want(t, http.StatusOK, `"ok":true`)
	s.awaitText("/metrics", `s1edge_runs_total{robot="walker",reason="environment_terminal"} 1`)
	s.awaitText("/metrics", `s1edge_state{robot="walker",state="idle"} 1`)
	s.ask(commands, stopBody)
	s.ask(commands, stopBody)
	scraped := s.ask("/metrics", "")
	for _, sample := range []string{`verdict="run"} 20`, `cause="operator"} 1`, `state="stopped"} 1`, `unconfirmed_stops_total{robot="walker"} 0`} {
		scraped.want(t, http.StatusOK, sample+"\n")
	}
	s.ask("/healthz", "").want(t, http.StatusOK, `"ok":true`)
	died.Store(true)
	s.ask("/healthz", "").want(t, http.StatusServiceUnavailable, "the sentinel has died")
}

func TestAFleetsMetricsSayWhoIsHeard(t *testing.T) {
	t.Parallel()
	mosquitto := brokertest.Start(t)
	access := broker.Config{URL: mosquitto.URL}
	server, err := ForFleet(Config{Listen: "0"}, access)
	s, robots := siteOf(t, server, err), brokertest.Join(t, access)
	s.awaitText("/healthz", `"ok":true`)
	robots.Send(broker.Status.Of(`a"rm`), `{"state":"stopped","unconfirmed":true,"stops":{"guard":3}}`)
	robots.Send(broker.Events.Of(`a"rm`), `{"type":"end","reason":"guard"}`)
	robots.Send(broker.Status.Of("cart"), `{"state":"offline","reason":"connection_lost"}`)
	s.awaitText("/metrics", `s1edge_state{robot="cart",state="unheard"} 1`)
	scraped := s.ask("/metrics", "")
	for _, sample := range []string{`heard{robot="a\"rm"} 1`, `heard{robot="cart"} 0`, `cause="guard"} 3`, `reason="guard"} 1`, `unconfirmed_stops_total{robot="a\"rm"} 1`} {
		scraped.want(t, http.StatusOK, sample+"\n")
	}
	mosquitto.Kill()
	s.awaitText("/metrics", `s1edge_heard{robot="a\"rm"} 0`)
	s.ask("/healthz", "").want(t, http.StatusServiceUnavailable, `"ok":false`)
}
