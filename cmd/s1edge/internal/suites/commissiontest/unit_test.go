package commissiontest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"s1edge/cmd/s1edge/internal/rig"
)

// unitSettings returns the values that the unit gives to each key.
func unitSettings(t *testing.T) map[string][]string {
	unit := rig.ReadSource(t, "boards/deploy/s1edge@.service")
	values := map[string][]string{}
	for _, line := range regexp.MustCompile(`(?m)^(\w+)=(.*)$`).FindAllStringSubmatch(unit, -1) {
		values[line[1]] = append(values[line[1]], strings.Fields(line[2])...)
	}
	return values
}

// The Jetson Nano has systemd 237. Add to these lists only what systemd's manual or NEWS dates to 237 or before.
func TestTheUnitNeedsNothingThatSystemd237Lacks(t *testing.T) {
	anyValue := strings.Fields(`After CapabilityBoundingSet Description Documentation Environment EnvironmentFile ExecStart ExecStopPost
		Group LimitCORE LimitMEMLOCK OOMScoreAdjust RestartPreventExitStatus RestartSec StateDirectory TimeoutStopSec UMask User WantedBy WatchdogSec`)
	ignored := strings.Fields("OOMPolicy ProtectHostname ProtectKernelLogs ProtectProc RestrictSUIDSGID") // and not missed
	known := map[string]string{
		"Type": "notify", "Restart": "on-failure", "KillMode": "control-group", "ProtectSystem": "strict",
		"RestrictAddressFamilies": "AF_UNIX AF_INET AF_INET6", "SystemCallArchitectures": "native", "SystemCallErrorNumber": "EPERM",
		"SystemCallFilter": "~@clock @cpu-emulation @debug @keyring @module @mount @obsolete @privileged @raw-io @reboot @swap",
	}
	for key := range strings.FieldsSeq(`LockPersonality MemoryDenyWriteExecute NoNewPrivileges PrivateTmp ProtectControlGroups
		ProtectHome ProtectKernelModules RemoveIPC RestrictNamespaces RestrictRealtime`) {
		known[key] = "yes"
	}
	for key, values := range unitSettings(t) {
		for _, value := range values {
			if !slices.Contains(anyValue, key) && !slices.Contains(ignored, key) && !slices.Contains(strings.Fields(known[key]), value) {
				t.Errorf("%s=%s is not known to work under systemd 237", key, value)
			}
		}
	}
}
