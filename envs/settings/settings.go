// Package settings reads the keys that a robot file and an actions file share:
// the name, the gate, the limits, the model, the guards and the supervisors.
package settings

import (
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"s1edge/drivers/conf"
	"s1edge/runtime/action"
	"s1edge/runtime/broker"
	"s1edge/runtime/env"
	"s1edge/runtime/gate"
	"s1edge/runtime/loop"
	"s1edge/runtime/model/httpmodel"
	"s1edge/runtime/sentinel"
)

// Keys are the keys that Read takes.
var Keys = []string{"name", "instructions", "guards", "gate", "limits", "model", "filter", "sentinel", "supervisor"}

// Settings are how an environment is run.
type Settings struct {
	Name         string
	SHA256       string // of the file, in hex; empty if there is none
	Instructions string // for the model
	Guards       []env.Guard
	Gate         gate.Thresholds
	Limits       loop.Limits
	Model        httpmodel.Config
	Images       []string // the names of those that each request carries
	Filter       bool     // the relevance filter is on
	// Broker is the supervisors' broker, whose URL may be empty, and the robot's credentials.
	Broker broker.Config
	// Heartbeat, if set, is the longest that a run goes without hearing from a supervisor.
	Heartbeat time.Duration
	// HomeAssistant shows the robot there, through Broker, with a button for each task in HomeAssistantButtons.
	HomeAssistant        bool
	HomeAssistantButtons []string
	// SentinelHeartbeat is how long the runtime may be frozen.
	SentinelHeartbeat time.Duration
}

// Read reads the settings at the top of a file. name stands if the file gives none.
func Read(root conf.Node, name string) Settings {
	s := Settings{Name: name, SHA256: root.FileSHA256(), Instructions: Prose(root.Get("instructions")), Filter: root.Get("filter").Flag()}
	if root.Get("name").Exists() {
		s.Name = root.Get("name").Text()
	}
	if !isRobotName(s.Name) {
		root.Get("name").Errorf("%q cannot name a robot; set `name:` to at most 50 letters, digits, spaces, dots, dashes and underscores", s.Name)
	}
	s.readLoop(root)
	s.readGuards(root.Get("guards"))
	s.readSentinel(root.Get("sentinel"))
	s.readSupervisor(root.Get("supervisor"))
	s.readHomeAssistant(root.Get("supervisor").Get("home_assistant"), root.Get("tasks"))
	return s
}

// A robot's name is part of a file's name, and must be fit for a topic too.
func isRobotName(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return conf.MadeOf(string(first), "_", unicode.L, unicode.N) && conf.MadeOf(name, "_. -", unicode.L, unicode.M, unicode.N) && utf8.RuneCountInString(name) <= 50
}

// Prose reads text that is meant for the model.
func Prose(node conf.Node) string {
	const longest = 8000
	text := strings.TrimSpace(node.Text())
	if len(text) > longest {
		node.Errorf("this text is %d bytes long; keep it under %d, since the model reads it at every step", len(text), longest)
	}
	return text
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// readLoop reads `gate`, `limits` and `model`.
func (s *Settings) readLoop(root conf.Node) {
	thresholds, standard := root.Get("gate"), gate.Defaults()
	thresholds.Only("read", "write", "destructive", "finish")
	s.Gate = gate.Thresholds{
		Read:        thresholds.Get("read").NumberIn(0, 1, standard.Read),
		Write:       thresholds.Get("write").NumberIn(0, 1, standard.Write),
		Destructive: thresholds.Get("destructive").NumberIn(0, 1, standard.Destructive),
		Finish:      thresholds.Get("finish").NumberIn(0, 1, standard.Finish),
	}

	limits, model := root.Get("limits"), root.Get("model")
	limits.Only("steps", "time", "refusals")
	model.Only("url", "name", "dialect", "key_env", "key_file", "deadline", "load_time", "state_tokens", "max_options")
	s.Limits = loop.Limits{
		Steps:       limits.Get("steps").IntIn(1, 1e9, 0),
		Time:        limits.Get("time").Duration(0),
		Refusals:    limits.Get("refusals").IntIn(1, 1000, 0),
		Deadline:    model.Get("deadline").Duration(0),
		LoadTime:    model.Get("load_time").Duration(0),
		StateTokens: model.Get("state_tokens").IntIn(100, 30_000, 0),
		Options:     model.Get("max_options").IntIn(action.MaxOptions, 255, 0),
	}.OrDefaults()

	url, dialect := model.Get("url"), model.Get("dialect")
	s.Model = httpmodel.Config{URL: url.Text(), Name: model.Get("name").Text(), Dialect: dialect.Text()}
	if err := httpmodel.CheckDialect(s.Model.Dialect); err != nil {
		dialect.Errorf("%v", err)
	} else if dialect.Exists() && broker.IsURL(s.Model.URL) {
		dialect.Errorf("a model behind a broker needs no dialect here; remove it, and give --model-dialect to the bridge")
	}
	if broker.IsURL(s.Model.URL) {
		CheckURL(url, broker.CheckURL)
	} else {
		CheckURL(url, httpmodel.CheckURL)
	}
	s.readKey(model)
}

// readKey opens no file and reads no variable: the sentinel and `s1edge stop` load these settings without the key.
func (s *Settings) readKey(model conf.Node) {
	keyEnv, keyFile := model.Get("key_env"), model.Get("key_file")
	s.Model.KeyEnv, s.Model.KeyFile = keyEnv.Text(), keyFile.Text()
	isCredential := strings.HasPrefix(s.Model.KeyFile, httpmodel.Credentials)
	key, name := keyEnv, "key_env"
	if keyFile.Exists() {
		key, name = keyFile, "key_file"
	}
	switch { // neither is quoted, since it may be the key itself
	case !key.Exists():
	case keyEnv.Exists() && keyFile.Exists():
		key.Errorf("key_env and key_file both name a key; remove one")
	case keyEnv.Exists() && !variableName.MatchString(s.Model.KeyEnv):
		key.Errorf("key_env is not the name of an environment variable; put the key in a variable, and its name here, as in MY_MODEL_KEY")
	case keyFile.Exists() && !isCredential && (s.Model.KeyFile == "" || s.Model.KeyFile[0] == '$'):
		key.Errorf("key_file takes a path, or %sNAME for one of systemd's credentials", httpmodel.Credentials)
	case broker.IsURL(s.Model.URL):
		key.Errorf("a model behind a broker needs no key here, since the bridge has it; remove %s", name)
	case !model.Get("url").Exists():
		key.Errorf("%s has no url beside it, and a key goes only to its own host; add `url:`, or remove %[1]s and set TYPESAFE_API_KEY", name)
	case !isCredential:
		s.Model.KeyFile = keyFile.Path()
	}
}

func (s *Settings) readSentinel(section conf.Node) {
	// Shorter would not survive a busy board, and longer would protect little.
	const shortest, longest = 100 * time.Millisecond, 5 * time.Second
	section.Only("heartbeat")
	node := section.Get("heartbeat")
	if s.SentinelHeartbeat = node.Duration(sentinel.DefaultHeartbeat); s.SentinelHeartbeat < shortest || s.SentinelHeartbeat > longest {
		node.Errorf("the sentinel's heartbeat is %s; use from %s to %s", s.SentinelHeartbeat, shortest, longest)
	}
}

// CheckURL notes what check finds wrong with a URL, if there is one.
func CheckURL(node conf.Node, check func(string) error) {
	if node.Exists() {
		if err := check(node.Text()); err != nil {
			node.Errorf("%v", err)
		}
	}
}

// ReadBroker reads only the broker's settings at the top of a file.
func ReadBroker(root conf.Node) broker.Config {
	var s Settings
	s.readSupervisor(root.Get("supervisor"))
	return s.Broker
}

func (s *Settings) readSupervisor(section conf.Node) {
	section.Only("broker", "heartbeat", "username", "password_env", "password_file", "ca", "cert", "key", "home_assistant")
	CheckURL(section.Get("broker"), broker.CheckURL)
	s.Heartbeat = section.Get("heartbeat").Duration(0)
	s.Broker = broker.Config{
		URL: section.Get("broker").Text(), Username: section.Get("username").Text(),
		PasswordEnv: section.Get("password_env").Text(), PasswordFile: section.Get("password_file").Path(),
		CA: section.Get("ca").Path(), Cert: section.Get("cert").Path(), Key: section.Get("key").Path(),
	}
	if name := s.Broker.PasswordEnv; name != "" && !variableName.MatchString(name) { // not quoted, since it may be the password
		section.Get("password_env").Errorf("password_env is not the name of an environment variable; put the password in a variable, and its name here")
	}
}
