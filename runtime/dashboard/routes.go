package dashboard

import (
	_ "embed"
	"io"
	"io/fs"
	"net/http"
)

//go:embed openapi.yaml
var openAPI string

// routes has a handler for each pattern. A test holds them to openapi.yaml.
func (s *Server) routes() map[string]http.HandlerFunc {
	page, _ := fs.Sub(web, "web") // it is embedded
	readers := make(quota, maxReaders)
	routes := map[string]http.HandlerFunc{
		"GET /api/robots":                         s.serveRobots,
		"GET /api/robots/{robot}":                 s.serveRobot,
		"POST /api/robots/{robot}/command":        s.serveCommand,
		"GET /api/robots/{robot}/outcomes/{run}":  make(quota, maxWaits).limit(s.serveOutcome),
		"POST /api/robots/{robot}/dismiss":        s.serveDismiss,
		"GET /api/robots/{robot}/images/{digest}": s.serveImage,
		"POST /api/stop":                          s.serveStopAll,
		"GET /api/runs":                           readers.limit(s.runs.serveList),
		"GET /api/runs/{run}":                     readers.limit(s.runs.serveOne),
		"GET /api/openapi.yaml":                   serveOpenAPI,
		"GET /metrics":                            make(quota, maxScrapes).limit(s.serveMetrics),
		"GET /healthz":                            s.serveHealth,
	}
	for pattern, handler := range routes {
		routes[pattern] = s.withToken(handler)
	}
	// The page asks for the token, and gives it in the stream's first message.
	routes["GET /{$}"] = http.FileServerFS(page).ServeHTTP
	routes["GET /{file}"] = routes["GET /{$}"]
	routes["GET /api/stream"] = s.serveStream
	return routes
}

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = io.WriteString(w, openAPI) // the client may have gone
}
