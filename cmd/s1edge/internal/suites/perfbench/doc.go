// Package perfbench measures what the released binary costs, as
// docs/performance.md describes:
//
//	go test ./cmd/s1edge/internal/suites/perfbench -run '^$' -bench . -benchtime 1x
package perfbench
