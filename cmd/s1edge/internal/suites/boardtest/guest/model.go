package main

import (
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"

	"golang.org/x/sys/unix"

	"s1edge/runtime/model"
	"s1edge/runtime/model/modeltest"
)

// A standIn is a model that answers when it is told to, so that a run stands
// still for as long as its pins are being read.
type standIn struct{ picks chan string }

func serveModel() *standIn {
	raiseLoopback()
	listener, err := net.Listen("tcp", "127.0.0.1:80")
	check(err)
	s := &standIn{picks: make(chan string)}
	go func() { check(http.Serve(listener, s)) }()
	return s
}

func raiseLoopback() {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	check(err)
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	check(err)
	request.SetUint16(unix.IFF_UP)
	check(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ Questions model.Questions }
	body, err := io.ReadAll(r.Body)
	check(err)
	check(json.Unmarshal(body, &request))
	if request.Questions[0].ID == model.LoadID { // any reply will do
		return
	}
	log.Print("asked")
	select {
	case pick := <-s.picks:
		answers := modeltest.Answers(request.Questions, map[string]string{"next_action": pick}, 0.99)
		check(json.NewEncoder(w).Encode(map[string]any{"answers": answers}))
	case <-r.Context().Done():
	}
}
