// Command mutate breaks packages in one small way at a time, and fails if their
// tests let any of those mutants live. It never changes a file: each mutant is
// an overlay.
//
// It removes statements as well as changing operators, which the usual tools do
// not: a latch is all order and hardly any arithmetic.
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
)

func main() {
	log.SetFlags(0)
	var all []mutant
	for _, folder := range os.Args[1:] {
		if output, err := exec.Command("go", "test", folder).CombinedOutput(); err != nil {
			log.Fatalf("the tests of %s fail as it is:\n%s", folder, output)
		}
		paths, _ := filepath.Glob(filepath.Join(folder, "*.go"))
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				mutants, err := mutantsOf(path)
				if err != nil {
					log.Fatal(err)
				}
				all = append(all, mutants...)
			}
		}
	}
	var counts [fates]atomic.Int32
	var trials sync.WaitGroup
	cores := make(chan struct{}, runtime.NumCPU())
	for _, m := range all {
		cores <- struct{}{}
		trials.Go(func() {
			defer func() { <-cores }()
			result, err := try(m)
			if err != nil {
				log.Fatal(err)
			}
			if counts[result].Add(1); result == survived {
				fmt.Println("survived:", m.what)
			}
		})
	}
	trials.Wait()
	fmt.Printf("%d mutants killed, %d survived, %d did not compile\n", counts[killed].Load(), counts[survived].Load(), counts[stillborn].Load())
	if counts[survived].Load() > 0 || counts[killed].Load() == 0 {
		os.Exit(1)
	}
}

type fate int

const (
	killed fate = iota
	survived
	stillborn
	fates
)

func try(m mutant) (fate, error) {
	scratch, err := os.MkdirTemp("", "mutant")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	source, overlay := filepath.Join(scratch, "mutant.go"), filepath.Join(scratch, "overlay.json")
	replace, _ := json.Marshal(struct{ Replace map[string]string }{map[string]string{m.path: source}})
	if err := cmp.Or(os.WriteFile(source, m.source, 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return 0, err
	}
	output, err := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-failfast", "-timeout=5s", "./"+filepath.Dir(m.path)).CombinedOutput()
	switch {
	case err == nil:
		return survived, nil
	case strings.Contains(string(output), "[build failed]"):
		return stillborn, nil
	default:
		return killed, nil
	}
}
