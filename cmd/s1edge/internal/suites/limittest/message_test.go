package limittest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
	"s1edge/runtime/broker"
	"s1edge/runtime/broker/brokertest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAModelsReply(t *testing.T) {
	brokerURL := brokertest.Start(t).URL
	for name, test := range oversized {
		for status, field := range map[int]string{http.StatusOK: "answers", http.StatusBadRequest: "detail"} {
			t.Run(name+" "+field, func(t *testing.T) {
				url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
					w.WriteHeader(status)
					fmt.Fprintf(w, `{%q:%s}`, field, test.json)
				})
				workspace := newWorkspace(t)
				bridge := workspace.Start("bridge", "--broker", brokerURL, "--model-url", url)
				bridge.AwaitLine("ready")
				for _, model := range []string{url, brokerURL} {
					waitWithinMemory(t, workspace.Start("run", "--env", "order:ship_cheapest", "--model-url", model, "--deadline", "1m")).Want(t, 1, "model_error", test.limit)
				}
				wantWithinMemory(t, rig.MiB(bridge.Pid(), "VmHWM"))
			})
		}
	}
}

const actions = "actions: {look: {description: Look., risk: read}}" + longHeartbeat

// process answers each observe with the file named reply.
const process = `while read -r request; do case $request in
  *observe*) cat reply; echo;;
  *stop*) echo '{"op":"stop","ok":true}';;
  *) echo '{"ok":true}';;
esac; done`

func TestAProcesssReply(t *testing.T) {
	for name, test := range map[string]struct{ json, limit string }{
		"6 MB": {list("1", 3_000_000), values}, "60 MB": {list("1", 30_000_000), values}, "unclosed": oversized["unclosed"],
	} {
		t.Run(name, func(t *testing.T) {
			workspace := newWorkspace(t)
			workspace.Write("actions.yaml", actions+"stop: true\n")
			workspace.Write("reply", `{"candidates":{"a":`+test.json+"}}")
			// The stop's reply is found behind the line that was refused.
			waitWithinMemory(t, workspace.Start("run", "--env-cmd", process, "--actions", "actions.yaml", "--goal", "Look.", "--model", "rules")).
				Want(t, 1, "environment_error", test.limit, "confirmed in")
		})
	}
}

// mcpServer answers the lines of an MCP client. Its observe tool returns result.
func mcpServer(request []byte, result string) string {
	var asked struct {
		ID     json.RawMessage
		Method string
	}
	if json.Unmarshal(request, &asked) != nil || asked.ID == nil {
		return ""
	}
	answer, known := map[string]string{
		"initialize": `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"big","version":"1"}}`,
		"tools/list": `"result":{"tools":[{"name":"observe","inputSchema":{"type":"object"}},{"name":"look","inputSchema":{"type":"object"}}]}`,
		"tools/call": `"result":` + result,
	}[asked.Method]
	if !known {
		answer = `"error":{"code":-32601,"message":"no such method"}`
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", asked.ID, answer)
}

func TestAnMCPServersReply(t *testing.T) {
	observation := `{"fields":{"a":` + list("1", 3_000_000) + "}}"
	for name, test := range map[string]struct{ result, limit string }{
		"structured": {`{"content":[],"structuredContent":` + observation + "}", values},
		"deep":       {`{"content":[],"structuredContent":` + oversized["unclosed"].json, levels},
		"as text":    {fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, `{"fields":{"a":`+oversized["wide"].json+"}}"), values},
	} {
		for _, transport := range []string{"application/json", "text/event-stream", "stdio"} {
			t.Run(name+" "+transport, func(t *testing.T) {
				target := serve(t, func(w http.ResponseWriter, r *http.Request) {
					request, _ := io.ReadAll(r.Body)
					reply := mcpServer(request, test.result)
					if w.Header().Set("Content-Type", transport); reply == "" {
						w.WriteHeader(http.StatusAccepted)
					} else if transport == "text/event-stream" {
						reply = "data: " + reply + "\n"
					}
					fmt.Fprint(w, reply)
				})
				workspace := newWorkspace(t)
				if transport == "stdio" {
					workspace.Write("result", test.result)
					target = fmt.Sprintf("'%s' %s", os.Args[0], asMCPServer)
				}
				workspace.Write("actions.yaml", longHeartbeat)
				waitWithinMemory(t, workspace.Start("run", "--mcp", target, "--actions", "actions.yaml", "--goal", "Look.", "--model", "rules")).Want(t, 1, "environment_error", test.limit)
			})
		}
	}
}

func TestMessagesOnTheBroker(t *testing.T) {
	brokerURL, huge := brokertest.Start(t).URL, strings.Repeat("x", 100<<20)
	peer := brokertest.Join(t, broker.Config{URL: brokerURL}, broker.Ack.Of("arm"), broker.Readings.Of("arm"), broker.Status.Of("arm"))
	await := func(text string) {
		peer.Next(func(m broker.Message) bool { return strings.Contains(string(m.Payload), text) })
	}
	sendHuge := func(topic string) { // our own client gives up on a write after 2 s
		publish := exec.Command(rig.Need(t, "mosquitto_pub"), "-L", brokerURL+"/"+topic, "-s")
		publish.Stdin = strings.NewReader(huge)
		rig.Check(t, publish.Run())
	}
	workspace := newWorkspace(t)
	workspace.Example("arm", rig.Edit{Old: "\ndevices:", New: longHeartbeat + "devices:\n  eye: {driver: mqtt, readings: {seen: {topic: seen, type: list, max_age: 1m, wait: false}}}"})
	robot := workspace.Start("serve", "arm.yaml", "--model", "rules", "--broker", brokerURL)
	bridge := workspace.Start("bridge", "--broker", brokerURL, "--model-url", serve(t, http.NotFound))
	watch := workspace.Start("ctl", "--broker", brokerURL, "watch", "arm")
	await("nothing has come on seen")
	bridge.AwaitLine("ready")
	watch.AwaitLine("idle")

	sendHuge("seen")
	await("over the limit of 65536 bytes")
	sendHuge(broker.ModelRequest.Of("arm"))
	bridge.AwaitLine("over 1 MiB")
	peer.Send(broker.Status.Of("arm"), `{"handoff":{"offers":`+list("{}", 340_000)+"}}")
	sendHuge(broker.Command.Of("arm"))
	await("keep it within 16384 bytes")
	peer.Send(broker.Command.Of("arm"), `{"command":"stop"}`) // once, so the connection must have lasted
	watch.AwaitLine("stopped")
	for _, process := range []*rig.Process{robot, bridge, watch} {
		wantWithinMemory(t, rig.MiB(process.Pid(), "VmHWM"))
	}
}

func TestCtlSendsAStopOnBothTopics(t *testing.T) {
	brokerURL := brokertest.Start(t).URL
	peer := brokertest.Join(t, broker.Config{URL: brokerURL}, broker.Command.Of("arm"), broker.Stop.Of("arm"))
	newWorkspace(t).Start("ctl", "--broker", brokerURL, "stop", "arm")
	command := peer.Next(func(m broker.Message) bool { return m.Topic == broker.Command.Of("arm") })
	peer.Next(func(m broker.Message) bool {
		return m.Topic == broker.Stop.Of("arm") && string(m.Payload) == string(command.Payload)
	})
}
