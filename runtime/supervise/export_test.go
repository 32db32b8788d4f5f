package supervise

import "testing/synctest"

// ResetOvertaken resets an idle robot, and runs meanwhile just after the command is admitted.
// Only the scheduler delays a reset there, so this lends it a job to wait for.
func (s *Supervisor) ResetOvertaken(meanwhile func()) error {
	status, _ := s.Status()
	lent, result := &job{over: make(chan struct{})}, make(chan error)
	s.update(func() { s.job = lent })
	go func() { result <- s.Do(Command{Command: Reset, Token: status.Token}) }()
	synctest.Wait()
	s.update(func() { s.job = nil })
	meanwhile()
	close(lent.over)
	return <-result
}

// Stall holds up every save, as a disk that hangs does.
func (p *Permission) Stall() (end func()) {
	p.saving <- struct{}{}
	return func() { <-p.saving }
}
