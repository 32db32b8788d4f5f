package claim

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// signOfLife is how long a holder has to say that it is stopping.
	signOfLife = time.Second
	// longestStop is more than any stop takes to be confirmed or given up on.
	longestStop = 2 * time.Minute
)

// A Holder is the process that has a claim.
type Holder struct {
	PID  int
	conn *net.UnixConn
}

// Find connects to the holder of a key, if it has one. That works on a frozen
// process too.
func Find(key string) (*Holder, bool) {
	conn, err := net.DialUnix("unix", nil, address(key))
	if err != nil {
		return nil, false
	}
	holder := &Holder{conn: conn}
	control(conn, func(fd int) {
		if peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			holder.PID = int(peer.Pid)
		}
	})
	return holder, true
}

// Close hangs up without asking anything.
func (h *Holder) Close() { _ = h.conn.Close() }

// Stop has the holder stop its robot. A holder that shows no sign of life is
// killed, so that it cannot wake and drive on; its sentinel then answers.
func (h *Holder) Stop() (Answer, error) {
	defer h.Close()
	// On Linux this holds the process itself, so that a pid reused during the wait is not killed.
	process, _ := os.FindProcess(h.PID) // it never fails there
	defer process.Release()             //nolint:errcheck // nor does this
	var answer Answer
	reader := bufio.NewReader(io.LimitReader(h.conn, 1<<20))
	_ = h.conn.SetDeadline(time.Now().Add(signOfLife))
	_, err := io.WriteString(h.conn, request)
	if err == nil {
		_, err = reader.ReadString('\n')
	}
	if errors.Is(err, os.ErrDeadlineExceeded) && h.PID > 0 {
		if err := process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
			return answer, fmt.Errorf("pid %d does not answer, and cannot be killed: %w", h.PID, err)
		}
		_ = h.conn.SetDeadline(time.Now().Add(signOfLife))
		_, err = reader.ReadString('\n')
	}
	if err == nil {
		_ = h.conn.SetDeadline(time.Now().Add(longestStop))
		err = json.NewDecoder(reader).Decode(&answer)
	}
	if err != nil {
		return answer, fmt.Errorf("pid %d gave no answer", h.PID)
	}
	return answer, nil
}
