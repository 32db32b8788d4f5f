// Package pagetest tests the dashboard of the built s1edge binary in headless Chromium.
package pagetest

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"s1edge/cmd/s1edge/internal/rig"
)

// chromium is the one browser, with a fresh profile. The first test that needs it starts it.
var chromium struct {
	once  sync.Once
	ctx   context.Context
	close func()
	err   error
}

func TestMain(m *testing.M) {
	rig.Main(m)
	if chromium.close != nil {
		chromium.close()
	}
}

// slots keeps tabs and robots from starving one another on a small machine.
var slots = make(chan struct{}, 3)

func inParallel(t *testing.T) {
	t.Helper()
	rig.Need(t, "chromium")
	t.Parallel()
	slots <- struct{}{}
	t.Cleanup(func() { <-slots })
}

func browser(t testing.TB) context.Context {
	t.Helper()
	path := rig.Need(t, "chromium")
	chromium.once.Do(func() { chromium.err = startChromium(path) })
	rig.Check(t, chromium.err)
	return chromium.ctx
}

func startChromium(path string) error {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WindowSize(1280, 900), chromedp.StartTimeout(waitLimit),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	for _, flag := range []string{
		"disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync", "no-proxy-server",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, _ := chromedp.NewContext(allocator)
	chromium.ctx, chromium.close = ctx, func() { _ = chromedp.Cancel(ctx); free() }
	return chromedp.Do(ctx)
}
