package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"s1edge/runtime/fleet"
	"s1edge/runtime/supervise"
)

// A tally collects how stops went, from any goroutine.
type tally struct {
	mu     sync.Mutex
	robots []string
	lines  []string
	failed bool
}

func (t *tally) add(robot string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.robots = append(t.robots, robot)
	if err == nil || errors.Is(err, fleet.ErrSignedOff) {
		t.lines = append(t.lines, robot+" has stopped, and confirmed it.")
	} else {
		t.lines, t.failed = append(t.lines, unconfirmed(robot, err)), true
	}
}

// stop with no arguments is what another s1edge calls at every ending, so it leaves
// alone a robot that is idle, or at work for someone else.
func (s *Server) stop(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	given, err := decode[struct {
		Robot string
		All   bool
	}](request)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.config.Patience)
	defer cancel()
	var stops tally
	switch {
	case given.All:
		if err := s.fleet.StopAll(ctx, stops.add); err != nil {
			stops.add("the fleet", err)
		} else if len(stops.lines) == 0 {
			stops.add("the fleet", errors.New("no robot has a status on this broker"))
		}
	case given.Robot != "":
		stops.add(given.Robot, s.sendStop(ctx, given.Robot))
	default:
		if s.stopTasks(ctx, &stops); len(stops.lines) == 0 {
			stops.lines = []string{"No task of yours is under way."}
		}
		robots, _ := s.fleet.Robots()
		for _, robot := range robots {
			if robot.Live() && robot.State == supervise.Running && !slices.Contains(stops.robots, robot.Robot) {
				stops.lines = append(stops.lines, fmt.Sprintf("%s is still at work; to stop it, call stop with its name as robot.", robot.Robot))
			}
		}
	}
	if err != nil { // what could be read of them has been acted on
		stops.lines, stops.failed = append(stops.lines, fmt.Sprintf("That may not be all that you meant, since %v.", err)), true
	}
	return reply(!stops.failed, strings.Join(stops.lines, "\n")), nil
}

func (s *Server) sendStop(ctx context.Context, robot string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.config.Patience)
	defer cancel()
	return s.fleet.Send(ctx, robot, supervise.Command{Command: supervise.Stop})
}

// stopTasks stops the tasks that are under way, and tries again for those that left their robot in doubt.
func (s *Server) stopTasks(ctx context.Context, stops *tally) {
	s.mu.Lock()
	tasks := slices.Collect(maps.Keys(s.tasks))
	s.mu.Unlock()
	var stopping sync.WaitGroup
	for _, t := range tasks {
		stopping.Go(func() {
			select {
			case <-t.over:
				s.settleDoubt(ctx, t, stops)
			default:
				t.cancel()
				if <-t.over; t.outcome.Stopped || t.outcome.Unconfirmed != nil {
					stops.add(t.robot, t.outcome.Unconfirmed)
				}
			}
		})
	}
	stopping.Wait()
}

// settleDoubt sends no stop to a robot that has come to rest since, or that has gone on to another's task.
func (s *Server) settleDoubt(ctx context.Context, t *task, stops *tally) {
	robot, _ := s.fleet.Robot(t.robot)
	atRest := robot.State == supervise.Idle || robot.State == supervise.Stopped
	movedOn := t.outcome.Run != "" && robot.Run != t.outcome.Run
	if t.outcome.Unconfirmed != nil && (!robot.Live() || robot.Unconfirmed || !atRest && !movedOn) {
		err := s.sendStop(ctx, t.robot)
		if stops.add(t.robot, err); err != nil {
			return
		}
	}
	s.forget(t)
}
