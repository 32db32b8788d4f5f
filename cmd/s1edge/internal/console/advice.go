package console

import "s1edge/runtime/ending"

// advice says what to do after each ending that is not a success.
var advice = map[ending.Reason]string{
	ending.EscalationRequested: "look at the robot, and at the facts in the trace's last decision; put right what is wrong, and run again, with --ask to take over in the terminal",
	ending.NoConfidentAction:   "make the goal, the facts and the actions' descriptions say more plainly what to do; the trace has the model's odds, and --ask lets you choose",
	ending.NoActionOffered:     "check the robot and its memory against those conditions; `s1edge tools FILE` lists them all",
	ending.RepeatedAction:      "add a fact that shows what the action changes, or allow it more turns with `repeats: N`",
	ending.FinishUnconfirmed:   "check whether the goal was reached; a task with `done:` measures that, and needs no judgment",
	ending.MemoryUnsure:        "give the starting pose, if one is asked for; otherwise compare the robot with the memory above, then run with --remember KEY=VALUE to confirm or correct it, or --forget for the file's values",
	ending.MaxSteps:            "if the run was making progress, raise --max-steps or limits.steps",
	ending.Timeout:             "if the run was making progress, raise --timeout or limits.time",
	ending.ActionRefused:       "check the robot and its memory against that condition; `s1edge tools FILE` lists them all",
	ending.ActionFailed:        "look at the robot, and at the action's poses and its `expect`",
	ending.ShadowEnded:         "if that pick is the right one, run it without --shadow, and a robot file with --speed 25%",
	ending.ModelTimeout:        "check the network and the model server, or raise model.deadline or --deadline",
	ending.ModelError:          "check the model's URL, name and key, and run again",
	ending.DeviceError:         "make the robot safe, put the device right, and run again",
	ending.EnvironmentError:    "put that right, and run again",
	ending.TraceError:          "free some space, or give --trace a path that can be written",
	ending.InternalError:       "check the robot; unless something killed a process of s1edge, this is a bug, so please report it with the trace",
	ending.RuntimeLost:         "check the robot, and find what killed or froze s1edge (see dmesg); on a board that is merely slow, raise sentinel.heartbeat",
	ending.SupervisorLost:      "check the broker and the supervisor; `s1edge ctl watch ROBOT --heartbeat` supplies one",
	ending.Guard:               "look into what the guard asks about, and run again when it is safe",
	ending.Signal:              "check the robot, and run again when it is safe",
	ending.Operator:            "check the robot, and run again when it is safe",
	ending.Interlock:           "make the robot safe, and run again when the interlock holds",
}
