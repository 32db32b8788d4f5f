package httpmodel

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Credentials starts the path of a key file that is one of a systemd service's credentials.
const Credentials = "${CREDENTIALS_DIRECTORY}/"

const longestKeyFile = 16 << 10

// withKeyFile never repeats the path, which may be the key itself, pasted in the wrong place.
func (e endpoint) withKeyFile(path string, getenv func(string) string) (endpoint, error) {
	e.keyEnv = "the file that model.key_file names"
	if name, isCredential := strings.CutPrefix(path, Credentials); isCredential {
		folder := getenv("CREDENTIALS_DIRECTORY")
		if folder == "" {
			return endpoint{}, errors.New("model.key_file is one of systemd's credentials, and CREDENTIALS_DIRECTORY is not set; add LoadCredential= to the unit, or set it to the key's folder")
		}
		path = filepath.Join(folder, name)
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > longestKeyFile) {
		return endpoint{}, fmt.Errorf("%s is not a plain file of up to %d KiB; name one that holds only the key", e.keyEnv, longestKeyFile>>10)
	}
	text, err := os.ReadFile(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return endpoint{}, fmt.Errorf("cannot read %s: %w; check its path, and that this user may read it", e.keyEnv, failed.Err)
	}
	if e.key = strings.TrimSpace(string(text)); !headerToken.MatchString(e.key) {
		return endpoint{}, fmt.Errorf("%s must hold only the key for %s, in ASCII with no space; copy the key again", e.keyEnv, e.url.Host)
	}
	return e, nil
}
