package httpmodel

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Config says which model to ask. The zero Config picks a hosted provider by
// the keys in the environment.
type Config struct {
	URL    string
	Name   string // the model's name on that server
	KeyEnv string // the environment variable that holds the key for URL
	// KeyFile holds it instead. It may start with [Credentials].
	KeyFile string
	// Dialect is how that server takes a request, one of [Dialects]. A known host
	// implies it. Without a URL, it picks that provider.
	Dialect string
}

// ErrNotConfigured means that there is neither a URL nor a provider's key.
var ErrNotConfigured = errors.New("no model is set up")

const (
	defaultName = "jev-latest"
	defaultPath = "/v1/systemone"
	// OpenRouter documents images only for its second path.
	openRouterPath, openRouterImagePath = "/api/v1/systemone", "/api/alpha/decisions"
)

// A provider is a hosted service with a key variable of its own.
type provider struct {
	host, path, name string
	dialect          string
	keyEnv           string
	baseURLEnv       string // moves the service elsewhere, key and all
}

// providers are in order of preference.
var providers = []provider{
	{host: "api.typesafe.ai", path: defaultPath, name: defaultName, dialect: Jev, keyEnv: "TYPESAFE_API_KEY", baseURLEnv: "TYPESAFE_BASE_URL"},
	{host: "openrouter.ai", path: openRouterPath, name: "~typesafe/jev-latest", dialect: OpenRouter, keyEnv: "OPENROUTER_API_KEY"},
	{host: "api.openai.com", path: "/v1/decisions", name: "gpt-6-luna", dialect: OpenAI, keyEnv: "OPENAI_API_KEY"},
}

// An endpoint is a Config with everything decided.
type endpoint struct {
	url     *url.URL
	name    string
	dialect string // may be empty
	key     string // may be empty
	keyEnv  string // where the key came from, in words that are safe to print
}

func resolve(config Config, getenv func(string) string) (endpoint, error) {
	// A key from a file with CRLF line ends, or from a paste, has space around it.
	lookup := func(name string) string { return strings.TrimSpace(getenv(name)) }

	if err := CheckDialect(config.Dialect); err != nil {
		return endpoint{}, err
	}
	if config.URL == "" {
		if config.KeyEnv != "" {
			return endpoint{}, errors.New("model.key_env needs a model.url beside it, to say where that key may go")
		}
		if config.KeyFile != "" {
			return endpoint{}, errors.New("model.key_file needs a model.url beside it, to say where that key may go")
		}
		return firstProvider(config, lookup)
	}
	if config.KeyEnv != "" && config.KeyFile != "" {
		return endpoint{}, errors.New("model.key_env and model.key_file both name a key; leave out one")
	}

	address, err := parseURL(config.URL)
	if err != nil {
		return endpoint{}, err
	}
	owner := providerAt(address)
	if owner.host == "" {
		owner = serverLike(config.Dialect)
	} else if config.Dialect != "" && config.Dialect != owner.dialect {
		return endpoint{}, fmt.Errorf("the dialect of %s is %s, not %s; leave out model.dialect or --model-dialect", owner.host, owner.dialect, config.Dialect)
	}
	switch path := strings.TrimRight(address.Path, "/"); {
	case path == "" || path == "/v1":
		address.Path = owner.path
	case strings.HasSuffix(path, "/v1"):
		address.Path = path + owner.path[strings.LastIndex(owner.path, "/"):]
	}
	chosen := endpoint{url: address, name: cmp.Or(config.Name, owner.name), dialect: owner.dialect}
	if config.KeyFile != "" {
		return chosen.withKeyFile(config.KeyFile, getenv)
	}
	return chosen.withKey(cmp.Or(config.KeyEnv, owner.keyEnv), lookup)
}

func firstProvider(config Config, lookup func(string) string) (endpoint, error) {
	const giveURL = "give a model server's URL in model.url or --model-url"
	var variables []string
	for _, candidate := range providers {
		// Many have OPENAI_API_KEY set for other work, so it alone chooses nothing.
		if config.Dialect != candidate.dialect && (config.Dialect != "" || candidate.dialect == OpenAI) {
			continue
		}
		if variables = append(variables, candidate.keyEnv); lookup(candidate.keyEnv) == "" {
			continue
		}
		address, err := candidate.address(lookup)
		if err != nil {
			return endpoint{}, err
		}
		return endpoint{url: address, name: cmp.Or(config.Name, candidate.name), dialect: candidate.dialect}.withKey(candidate.keyEnv, lookup)
	}
	if variables == nil {
		return endpoint{}, fmt.Errorf("%w; for the dialect %s, %s", ErrNotConfigured, config.Dialect, giveURL)
	}
	return endpoint{}, fmt.Errorf("%w; set %s, or %s", ErrNotConfigured, strings.Join(variables, " or "), giveURL)
}

// serverLike returns the defaults for a server that is no provider's own. They have no key.
func serverLike(dialect string) provider {
	for _, p := range providers {
		if p.dialect == dialect {
			return provider{path: p.path, name: p.name, dialect: dialect}
		}
	}
	return provider{path: defaultPath, name: defaultName, dialect: dialect}
}

func (p provider) address(lookup func(string) string) (*url.URL, error) {
	if p.baseURLEnv == "" || lookup(p.baseURLEnv) == "" {
		return &url.URL{Scheme: "https", Host: p.host, Path: p.path}, nil
	}
	address, err := parseURL(lookup(p.baseURLEnv))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.baseURLEnv, err)
	}
	base := strings.TrimSuffix(strings.TrimRight(address.Path, "/"), p.path)
	address.Path = strings.TrimSuffix(base, "/v1") + p.path
	return address, nil
}

// providerAt returns the provider whose own HTTPS host is at address. For any
// other server it returns the zero provider.
func providerAt(address *url.URL) provider {
	host := strings.TrimSuffix(strings.ToLower(address.Host), ":443")
	for _, candidate := range providers {
		if address.Scheme == "https" && host == candidate.host {
			return candidate
		}
	}
	return provider{}
}

var (
	variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	headerToken  = regexp.MustCompile(`^[!-~]+$`)
)

func (e endpoint) withKey(variable string, lookup func(string) string) (endpoint, error) {
	if variable == "" {
		return e, nil
	}
	e.key, e.keyEnv = lookup(variable), variable
	if !variableName.MatchString(variable) {
		// It may be the key itself, pasted in the wrong place.
		e.keyEnv = "the variable that model.key_env names"
	}
	switch {
	case e.key == "":
		return endpoint{}, fmt.Errorf("%s is not set, or is empty; export it with the key for %s", e.keyEnv, e.url.Host)
	case !headerToken.MatchString(e.key):
		return endpoint{}, fmt.Errorf("the key in %s has a space, a line break or a character outside ASCII in it; copy the key again", e.keyEnv)
	}
	return e, nil
}

// CheckURL says what is wrong with a model server's URL, without repeating it:
// it may hold a password.
func CheckURL(url string) error {
	_, err := parseURL(url)
	return err
}

func parseURL(text string) (*url.URL, error) {
	const example = "write it like http://localhost:8080/v1/systemone"
	address, err := url.Parse(strings.TrimSpace(text))
	switch {
	case !strings.Contains(text, "://") || err == nil && address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("the model URL must start with http:// or https://; " + example)
	case err != nil:
		return nil, errors.New("the model URL has a bad port, a space or a stray character; " + example)
	case address.Hostname() == "":
		return nil, errors.New("the model URL has no host; " + example)
	}
	if _, err := strconv.ParseUint(cmp.Or(address.Port(), "0"), 10, 16); err != nil {
		return nil, errors.New("the model URL has a port above 65535; " + example)
	}
	return address, nil
}
