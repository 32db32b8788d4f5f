package robot

import (
	"regexp"
	"time"

	"s1edge/drivers/conf"
	"s1edge/runtime/action"
	"s1edge/runtime/broker"
	"s1edge/runtime/gate"
	"s1edge/runtime/loop"
	"s1edge/runtime/model/httpmodel"
	"s1edge/runtime/sentinel"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// readSettings reads `gate`, `limits` and `model`.
func (l *loader) readSettings(root conf.Node) {
	thresholds, standard := root.Get("gate"), gate.Defaults()
	thresholds.Only("read", "write", "destructive", "finish")
	l.Gate = gate.Thresholds{
		Read:        thresholds.Get("read").NumberIn(0, 1, standard.Read),
		Write:       thresholds.Get("write").NumberIn(0, 1, standard.Write),
		Destructive: thresholds.Get("destructive").NumberIn(0, 1, standard.Destructive),
		Finish:      thresholds.Get("finish").NumberIn(0, 1, standard.Finish),
	}

	limits, model := root.Get("limits"), root.Get("model")
	limits.Only("steps", "time", "refusals")
	model.Only("url", "name", "key_env", "deadline", "state_tokens", "max_options")
	l.Limits = loop.Limits{
		Steps:       limits.Get("steps").IntIn(1, 1e9, 0),
		Time:        limits.Get("time").Duration(0),
		Refusals:    limits.Get("refusals").IntIn(1, 1000, 0),
		Deadline:    model.Get("deadline").Duration(0),
		StateTokens: model.Get("state_tokens").IntIn(100, 30_000, 0),
		Options:     model.Get("max_options").IntIn(action.MaxOptions, 255, 0),
	}.OrDefaults()

	url, keyEnv := model.Get("url"), model.Get("key_env")
	l.Model = httpmodel.Config{URL: url.Text(), Name: model.Get("name").Text(), KeyEnv: keyEnv.Text()}
	if broker.IsURL(l.Model.URL) {
		checkURL(url, broker.CheckURL)
	} else {
		checkURL(url, httpmodel.CheckURL)
	}
	switch {
	case !keyEnv.Exists():
	case !variableName.MatchString(l.Model.KeyEnv): // not quoted, since it may be the key itself
		keyEnv.Errorf("key_env is not the name of an environment variable; put the key in a variable, and its name here, as in MY_MODEL_KEY")
	case broker.IsURL(l.Model.URL):
		keyEnv.Errorf("a model behind a broker needs no key here, since the bridge has it; remove key_env")
	case !url.Exists():
		keyEnv.Errorf("key_env has no url beside it, and a key goes only to its own host; add `url:`, or remove key_env and set TYPESAFE_API_KEY")
	}
}

func (l *loader) readSentinel(section conf.Node) {
	// Shorter would not survive a busy board, and longer would protect little.
	const shortest, longest = 100 * time.Millisecond, 5 * time.Second
	section.Only("heartbeat")
	node := section.Get("heartbeat")
	if l.sentinelHeartbeat = node.Duration(sentinel.DefaultHeartbeat); l.sentinelHeartbeat < shortest || l.sentinelHeartbeat > longest {
		node.Errorf("the sentinel's heartbeat is %s; use from %s to %s", l.sentinelHeartbeat, shortest, longest)
	}
}

func checkURL(node conf.Node, check func(string) error) {
	if node.Exists() {
		if err := check(node.Text()); err != nil {
			node.Errorf("%v", err)
		}
	}
}

func (l *loader) readSupervisor(section conf.Node) {
	section.Only("broker", "heartbeat", "username", "password_env", "password_file", "ca", "cert", "key")
	checkURL(section.Get("broker"), broker.CheckURL)
	l.Heartbeat = section.Get("heartbeat").Duration(0)
	l.Broker = broker.Config{
		URL: section.Get("broker").Text(), Username: section.Get("username").Text(),
		PasswordEnv: section.Get("password_env").Text(), PasswordFile: section.Get("password_file").Path(),
		CA: section.Get("ca").Path(), Cert: section.Get("cert").Path(), Key: section.Get("key").Path(),
	}
	if name := l.Broker.PasswordEnv; name != "" && !variableName.MatchString(name) { // not quoted, since it may be the password
		section.Get("password_env").Errorf("password_env is not the name of an environment variable; put the password in a variable, and its name here")
	}
}
