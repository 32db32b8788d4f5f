// Command bare is the least that a Go program can do to stop a device.
//
//	bare PORT QUERY REPLY_LENGTH STOP
//
// On SIGINT it writes QUERY, reads that many bytes, and writes STOP. Both are in
// hex, and QUERY may be empty. With no arguments, it keeps a core busy.
package main

import (
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"
)

func main() {
	for len(os.Args) == 1 {
	}
	port := must(os.OpenFile(os.Args[1], os.O_RDWR|syscall.O_NOCTTY, 0))
	query, reply, stop := must(hex.DecodeString(os.Args[2])), make([]byte, must(strconv.Atoi(os.Args[3]))), must(hex.DecodeString(os.Args[4]))
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT)
	fmt.Println("ready")
	<-signals
	if len(query) > 0 {
		must(port.Write(query))
		must(io.ReadFull(port, reply))
	}
	must(port.Write(stop))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
