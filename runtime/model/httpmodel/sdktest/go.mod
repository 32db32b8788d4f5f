module s1edge/runtime/model/httpmodel/sdktest

go 1.26.0

require (
	github.com/openai/openai-go/v3 v3.111.0
	s1edge v0.0.0
)

require (
	github.com/coder/websocket v1.8.15 // indirect
	github.com/tidwall/gjson v1.22.1 // indirect
	github.com/tidwall/match v1.2.2 // indirect
	github.com/tidwall/pretty v1.3.2 // indirect
	github.com/tidwall/sjson v1.2.5 // indirect
	golang.org/x/image v0.49.0 // indirect
	golang.org/x/sync v0.24.0 // indirect
)

replace s1edge => ../../../..
