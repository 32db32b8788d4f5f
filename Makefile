VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
BUILD    = CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X s1edge/cmd/s1edge/cli.release=$(VERSION)"
SUITES   = ./cmd/s1edge/internal/suites
# Set RACE= where the race detector does not run, as on 32-bit ARM.
RACE    ?= -race
# The tools are outside go.mod, so that their dependencies are not the product's.
LINTER_VERSION = v2.15.0
GREMLINS_VERSION = v0.6.0
APIDIFF_VERSION = v0.0.0-20261211212107-2c960c75c82f
TYPESCRIPT_VERSION = 5.9.3
LINTER   = bin/tools/golangci-lint-$(LINTER_VERSION)
GREMLINS = bin/tools/gremlins-$(GREMLINS_VERSION)
APIDIFF  = bin/tools/apidiff-$(APIDIFF_VERSION)
# The release whose exported API must keep working. That API is kept in a file, for checkouts with no history.
RELEASE      = 4d0b8e9
RELEASED_API = .ci/released-api.zip
# Where the emulated Raspberry Pi's kernel is kept between runs.
BOARD_KERNEL ?= bin/board-kernel
# The same kernel, with its virtual camera.
CAMERA_KERNEL ?= bin/camera-kernel
# The makers' model of the SO-101, which is not in this repository.
SO101_MJCF ?= $(or $(S1EDGE_REFERENCE_DATA),../shared/data)/so101/so101_new_calib.xml
# Where MuJoCo and LeRobot (about 6 GB) are installed, and a Python of 3.12 or later for LeRobot.
PHYSICS ?= bin/physics
LEROBOT ?= bin/lerobot
PYTHON  ?= python3
# Where the live model's server and weights are kept: about 11 GB.
LIVE      ?= bin/live
LIVE_PORT ?= 8750
# Where Home Assistant is installed. PYTHON names the Python that it needs: 3.14.2 or later.
HOME_ASSISTANT ?= bin/home-assistant
# Each systemd that the unit is run under, with the Debian release that has it, and where their roots are kept.
SYSTEMD       ?= 247:bullseye 252:bookworm 257:trixie
SYSTEMD_ROOTS ?= bin/systemd

.PHONY: build cross dist test lint api released-api campaign soak mutate fuzz bench bench-heartbeat packages clean
.PHONY: physics live-server test-api test-arduino test-board test-camera test-dist test-home-assistant test-lerobot
.PHONY: test-live test-mcp test-openai test-physics test-prometheus test-systemd

build:
	$(BUILD) -o bin/s1edge ./cmd/s1edge

cross:
	GOOS=linux GOARCH=arm64       $(BUILD) -o bin/linux-arm64/s1edge ./cmd/s1edge
	GOOS=linux GOARCH=arm GOARM=7 $(BUILD) -o bin/linux-armv7/s1edge ./cmd/s1edge
	GOOS=linux GOARCH=arm GOARM=6 $(BUILD) -o bin/linux-armv6/s1edge ./cmd/s1edge
	GOOS=linux GOARCH=amd64       $(BUILD) -o bin/linux-amd64/s1edge ./cmd/s1edge

dist:
	@.ci/packages dpkg-deb:dpkg xz:xz-utils
	boards/deploy/dist "$(VERSION)" dist

# -count=1, because the test cache does not see the binary that the tests build.
test: packages
	S1EDGE_REQUIRE_PROGRAMS=1 go test $(RACE) -count=1 ./...

test-api:
	@.ci/packages mosquitto:mosquitto
	@.ci/venv bin/schemathesis $(SUITES)/apitest/requirements.txt
	S1EDGE_REQUIRE_PROGRAMS=1 go test $(SUITES)/apitest -count=1 -timeout 30m -v -run Schemathesis \
		-schemathesis $(CURDIR)/bin/schemathesis/bin/schemathesis

test-arduino:
	@.ci/packages gcc:gcc avr-g++:gcc-avr /usr/lib/avr/include/stdio.h:avr-libc /usr/include/libelf.h:libelf-dev \
		/usr/share/arduino/hardware/arduino/avr/platform.txt:arduino-core-avr /usr/include/simavr/sim_avr.h:libsimavr-dev
	go test $(SUITES)/devicetest -count=1 -v -run Sketch -arduino /usr/share/arduino/hardware/arduino/avr

test-board:
	@.ci/packages qemu-system-aarch64:qemu-system-arm
	@.ci/board-kernel $(BOARD_KERNEL)
	go test $(SUITES)/boardtest -count=1 -timeout 8m -v -kernel $(abspath $(BOARD_KERNEL))

test-camera:
	@.ci/packages ffmpeg:ffmpeg ustreamer:ustreamer qemu-system-aarch64:qemu-system-arm cpio:cpio
	go test ./drivers/camera -count=1 -v -run Real -programs
	drivers/camera/internal/v4l2/under-qemu $(CAMERA_KERNEL)

test-dist: dist packages
	@.ci/packages systemd-analyze:systemd
	S1EDGE_REQUIRE_PROGRAMS=1 go test $(SUITES)/disttest -count=1 -v -dist $(CURDIR)/dist

test-home-assistant:
	@.ci/packages mosquitto:mosquitto
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14, 2))' || { echo "set PYTHON to a Python of 3.14.2 or later"; exit 1; }
	@.ci/venv $(HOME_ASSISTANT) $(SUITES)/hometest/requirements.txt $(PYTHON)
	S1EDGE_REQUIRE_PROGRAMS=1 go test $(SUITES)/hometest -count=1 -v -python $(abspath $(HOME_ASSISTANT))/bin/python

physics:
	@test -f $(SO101_MJCF) || { echo "set SO101_MJCF to Simulation/SO101/so101_new_calib.xml from github.com/TheRobotStudio/SO-ARM100 (commit fda892c)"; exit 1; }
	@.ci/venv $(PHYSICS) $(SUITES)/physicstest/so101/requirements.txt

# Here and in the next two, set CASES to run only the tests that match, and TESTFLAGS for more flags.
test-physics: physics
	@.ci/packages mosquitto:mosquitto /usr/share/doc/libosmesa6/copyright:libosmesa6
	go test $(SUITES)/physicstest -count=1 -parallel 3 -timeout 60m -v -run '$(CASES)' \
		-python $(abspath $(PHYSICS))/bin/python -mjcf $(abspath $(SO101_MJCF)) $(TESTFLAGS)

test-lerobot: physics
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 12))' || { echo "set PYTHON to a Python of 3.12 or later"; exit 1; }
	@.ci/venv $(LEROBOT) $(SUITES)/physicstest/learning/requirements.txt $(PYTHON)
	$(LEROBOT)/bin/pip install --quiet --no-deps --no-build-isolation ./envs/lerobot_robot_s1edge
	go test $(SUITES)/physicstest -count=1 -parallel 1 -timeout 30m -v -run 'LeRobot.*$(CASES)' -lerobot $(abspath $(LEROBOT))/bin \
		-python $(abspath $(PHYSICS))/bin/python -mjcf $(abspath $(SO101_MJCF)) $(TESTFLAGS)

test-live:
	@.ci/venv $(LIVE)/venv $(SUITES)/livetest/requirements.txt
	go test $(SUITES)/livetest -count=1 -timeout 4h -v -run '$(CASES)' -live $(abspath $(LIVE)) $(TESTFLAGS)

test-mcp:
	@.ci/packages mosquitto:mosquitto
	@.ci/venv bin/mcp $(SUITES)/mcptest/testdata/requirements.txt
	S1EDGE_REQUIRE_PROGRAMS=1 go test $(SUITES)/mcptest -count=1 -v -run Python -python $(CURDIR)/bin/mcp/bin/python

# A module of its own, so that OpenAI's SDK is no dependency of the product.
test-openai:
	cd runtime/model/httpmodel/sdktest && go test -count=1 ./...

test-prometheus:
	@.ci/packages prometheus:prometheus mosquitto:mosquitto
	S1EDGE_REQUIRE_PROGRAMS=1 go test $(SUITES)/monitortest -count=1 -v -prometheus

live-server:
	$(SUITES)/livetest/serve $(LIVE) $(LIVE_PORT)

test-systemd: dist
	@.ci/packages qemu-system-x86_64:qemu-system-x86 mmdebstrap:mmdebstrap cpio:cpio
	@.ci/systemd-root $(SYSTEMD_ROOTS) $(SYSTEMD)
	S1EDGE_REQUIRE_PROGRAMS=1 go test $(SUITES)/disttest -count=1 -timeout 60m -v -run UnderSystemd \
		-dist $(CURDIR)/dist -roots $(abspath $(SYSTEMD_ROOTS)) -systemd '$(SYSTEMD)'

lint: $(LINTER)
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet ./...
	$(LINTER) run
	@.ci/packages npm:npm
	npm exec --yes --package typescript@$(TYPESCRIPT_VERSION) -- tsc -p runtime/dashboard/web
	@.ci/venv bin/tools/python .ci/python-linters.txt
	bin/tools/python/bin/ruff check
	bin/tools/python/bin/ruff format --diff --quiet
	bin/tools/python/bin/mypy

# apidiff exits with 0 whatever it finds, and lists every internal package on standard error.
api: $(APIDIFF)
	$(APIDIFF) -m -incompatible $(RELEASED_API) s1edge >bin/api.txt 2>bin/api.log || { cat bin/api.log; exit 1; }
	@# A default that follows a measurement may change its value.
	@! grep -v "sentinel.DefaultHeartbeat: value changed" bin/api.txt || { echo "these changes break programs written for release $(RELEASE); keep the old names, as wrappers or aliases"; exit 1; }

# Run it after a change of RELEASE. That release exported nothing from cmd/, so cmd/ is left out.
released-api: $(APIDIFF)
	rm -rf bin/released && mkdir bin/released
	git archive -o bin/released/source.tar $(RELEASE)
	cd bin/released && tar xf source.tar && rm -r cmd && \
		GOFLAGS=-trimpath $(CURDIR)/$(APIDIFF) -m -w $(CURDIR)/$(RELEASED_API) s1edge
	rm -r bin/released

EPISODES ?= 10000
campaign: packages
	go test $(SUITES)/campaign -count=1 -timeout 0 -v -episodes $(EPISODES)

mutate: $(GREMLINS)
	.ci/mutate $(CURDIR)/$(GREMLINS) runtime/gate runtime/stop
	go test $(SUITES)/campaign -count=1 -run Sabotage -sabotage

FUZZTIME ?= 20s
fuzz:
	@grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ name; do \
		go test "$$(dirname "$$file")" -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) || exit 1; \
	done

bench: packages
	go test $(SUITES)/perfbench -run '^$$' -bench . -benchtime 1x -timeout 30m
	go test $(SUITES)/stopbench -run '^$$' -bench Stop -benchtime 200x -timeout 60m
	go test $(SUITES)/stopbench -run '^$$' -bench FollowGoal -benchtime 2000x
	go test $(SUITES)/stopbench -run '^$$' -bench FollowHalt -benchtime 100x -timeout 30m
	go test $(SUITES)/stopbench -run '^$$' -bench BehindTraffic -benchtime 15x
	go test $(SUITES)/evidencetest -run '^$$' -bench . -benchtime 1x -timeout 30m
	go test ./runtime/bridge -run '^$$' -bench Fleet -benchtime 1x
	go test $(SUITES)/apitest -run '^$$' -bench StopAll -benchtime 9x

DAYS ?= 30
soak:
	go test ./envs/robot -count=1 -cpu 1 -timeout 0 -v -run Soak -days $(DAYS)

SOAK ?= 30m
bench-heartbeat:
	go test $(SUITES)/stopbench -run '^$$' -bench Heartbeat -benchtime 1x -timeout 0 -soak $(SOAK)

packages:
	@.ci/packages gcc:gcc qemu-aarch64-static:qemu-user-static qemu-arm-static:qemu-user-static \
		mosquitto:mosquitto mosquitto_pub:mosquitto-clients openssl:openssl chromium:chromium python3:python3 npm:npm \
		curl:curl jq:jq

$(LINTER):
	GOBIN=$(CURDIR)/bin/tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)
	mv bin/tools/golangci-lint $@

$(APIDIFF):
	GOBIN=$(CURDIR)/bin/tools go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)
	mv bin/tools/apidiff $@

$(GREMLINS):
	GOBIN=$(CURDIR)/bin/tools go install github.com/go-gremlins/gremlins/cmd/gremlins@$(GREMLINS_VERSION)
	mv bin/tools/gremlins $@

clean:
	rm -rf bin dist
