package gpio

import "fmt"

func unreachable(attempt string, err error) error {
	return fmt.Errorf("cannot %s: %w", attempt, err)
}
