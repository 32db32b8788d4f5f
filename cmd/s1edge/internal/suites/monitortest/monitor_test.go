// Package monitortest watches the built binary as docs/monitoring.md says to.
package monitortest

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
	"s1edge/runtime/supervise"
	"s1edge/runtime/trace"
)

var withPrometheus = flag.Bool("prometheus", false, "run a real Prometheus, as `make test-prometheus` does")

const token = "0123456789abcdef"

func TestMain(m *testing.M) { rig.Main(m) }

func TestTheStatusAndTheTraceNameTheProgramAndItsFile(t *testing.T) {
	t.Parallel()
	a, brokerURL := rig.NewArmExample(t), brokertest.Start(t).URL
	if listed := a.Run("trace", "list", "--json").Want(t, 0).Stdout; listed != "" {
		t.Errorf("with no runs, the list is %q", listed)
	}
	peer := brokertest.Join(t, broker.Config{URL: brokerURL}, broker.Status.Of("arm"))
	a.Run("run", a.Robot.File, "--broker", brokerURL, "--model-url", rig.ModelURL(t, rig.Escalate)).Want(t, 1)
	var status supervise.Status
	rig.Check(t, json.Unmarshal(peer.Next(func(broker.Message) bool { return true }).Payload, &status))
	var run struct {
		Path   string
		Header trace.Header
		End    trace.End
	}
	rig.Check(t, json.Unmarshal([]byte(a.Run("trace", "list", "--json").Want(t, 0).Stdout), &run))
	want := fmt.Sprintf("%s %x", strings.Fields(a.Run("version").Stdout)[1], sha256.Sum256([]byte(a.Read("arm.yaml"))))
	if status.Version+" "+status.FileSHA256 != want || run.Header.Version+" "+run.Header.FileSHA256 != want {
		t.Errorf("want %s in both %+v and %+v", want, status, run.Header)
	}
	if whole := rig.ParseTrace(t, rig.ReadFile(t, run.Path)); run.End.Reason != whole.End.Reason || run.Header.Run != whole.Header.Run {
		t.Errorf("the list has %+v for:\n%s", run, whole.Text)
	}
}

// ask returns the body, or why there is none.
func ask(t *testing.T, method, address string) string {
	request := rig.Must(http.NewRequestWithContext(t.Context(), method, address, nil))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	return string(rig.Must(io.ReadAll(response.Body)))
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	command := exec.Command(rig.Need(t, "promtool"), args...)
	command.Stdin = strings.NewReader(input)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("promtool %v: %v\n%s", args, err, output)
	}
}

// startPrometheus takes the guide's files as they stand, but for the target and the waits. It returns what awaits a query's first result.
func startPrometheus(t *testing.T, w *rig.Workspace, targets ...string) (await func(query string)) {
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(rig.ReadSource(t, "docs/monitoring.md"), -1)
	w.Write("token", token)
	w.Write("s1edge.rules.yml", blocks[1][1])
	promtool(t, "", "check", "rules", w.Path("s1edge.rules.yml"))
	w.Write("s1edge.rules.yml", regexp.MustCompile(`for: \w+`).ReplaceAllString(blocks[1][1], "for: 0s"))
	addresses := strings.ReplaceAll(strings.Join(targets, ", "), "http://", "")
	w.Write("prometheus.yml", "global: {scrape_interval: 1s, evaluation_interval: 1s}\n"+strings.Replace(blocks[0][1], "localhost:8470", addresses, 1))
	free := rig.Must(net.Listen("tcp", "127.0.0.1:0"))
	rig.Check(t, free.Close())
	server := exec.Command(rig.Need(t, "prometheus"), "--config.file", w.Path("prometheus.yml"), "--storage.tsdb.path", w.Path("data"), "--web.listen-address", free.Addr().String())
	rig.Check(t, server.Start())
	t.Cleanup(func() { _ = server.Process.Kill(); _ = server.Wait() })
	return func(query string) {
		t.Helper()
		var answer string
		for began := time.Now(); !strings.Contains(answer, `"result":[{`); time.Sleep(200 * time.Millisecond) { // it cannot push
			if time.Since(began) > time.Minute {
				t.Fatalf("%s: %s", query, answer)
			}
			answer = ask(t, http.MethodGet, "http://"+free.Addr().String()+"/api/v1/query?query="+url.QueryEscape(query))
		}
	}
}

func TestPrometheusScrapesARobotAndAFleetAndRaisesTheGuidesAlerts(t *testing.T) {
	if !*withPrometheus {
		t.Skip("`make test-prometheus` runs it")
	}
	a, brokerURL := rig.NewArmExample(t), brokertest.Start(t).URL
	a.Setenv("S1EDGE_DASHBOARD_TOKEN", token)
	fleet := a.Start("dashboard", "--broker", brokerURL, "--listen", "127.0.0.1:0").DashboardURL()
	robot := a.Serve("--model", "rules", "--broker", brokerURL, "--listen", "127.0.0.1:0")
	own := robot.DashboardURL()
	await := startPrometheus(t, a.Workspace, own, fleet)
	await(`sum(s1edge_state{robot="arm",state="idle"}) == 2`)
	await(`absent(ALERTS)`)
	a.Run("ctl", "--broker", brokerURL, "start", "arm").Want(t, 0)
	await(`count(s1edge_runs_total{reason="environment_terminal"} == 1) == 2`)
	await(`count(s1edge_model_latency_seconds_count > 0) == 2`)
	await(`min(min_over_time(s1edge_reading_known[6s])) == 1 and max(max_over_time(s1edge_reading_age_seconds[6s])) < 2`)

	odd := brokertest.Join(t, broker.Config{URL: brokerURL})
	odd.Send(broker.Status.Of(`é"\ {x}`), `{"state":"idle","version":"\"} 1\n\\"}`)
	await(`s1edge_info{robot="é\"\\ {x}",version="\"} 1\n\\"}`)
	for _, site := range []string{own, fleet} {
		rig.WantText(t, ask(t, http.MethodGet, site+"/healthz"), `"ok":true`)
		promtool(t, ask(t, http.MethodGet, site+"/metrics"), "check", "metrics")
	}

	ask(t, http.MethodPost, own+"/api/stop")
	await(`count(s1edge_stops_total{cause="operator"} == 1) == 2`)
	await(`count(ALERTS{alertname="RobotNeedsAPerson",robot="arm"}) == 2`)
	await(`sum(s1edge_unconfirmed_stops_total) == 0`)
	a.Robot.Unplug("arm")
	ask(t, http.MethodPost, own+"/api/stop")
	await(`count(ALERTS{alertname="StopUnconfirmed",robot="arm"}) == 2`)
	await(`count(s1edge_unconfirmed_stops_total{robot="arm"} > 0) == 2`)
	robot.KillWithSentinel()
	await(`ALERTS{alertname="RobotUnheard",robot="arm"}`)
	await(`ALERTS{alertname="RobotUnheard",robot=""}`)
}
