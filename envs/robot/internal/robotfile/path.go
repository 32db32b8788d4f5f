package robotfile

import "path/filepath"

// Absolute returns a path from the root, if it can.
func Absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

// Resolved follows the links in a path, as far as it still exists.
func Resolved(path string) string {
	path = Absolute(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if folder := filepath.Dir(path); folder != path {
		return filepath.Join(Resolved(folder), filepath.Base(path))
	}
	return path
}
