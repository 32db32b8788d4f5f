// Command subscriber is the least that a Go program can do to stop a device on
// a message.
//
//	subscriber PORT QUERY REPLY_LENGTH STOP BROKER TOPIC
//
// It is the command bare, with a publication in place of the signal.
package main

import (
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"

	paho "github.com/eclipse/paho.mqtt.golang"
)

func main() {
	port := must(os.OpenFile(os.Args[1], os.O_RDWR|syscall.O_NOCTTY, 0))
	query, reply, stop := must(hex.DecodeString(os.Args[2])), make([]byte, must(strconv.Atoi(os.Args[3]))), must(hex.DecodeString(os.Args[4]))
	client := paho.NewClient(paho.NewClientOptions().AddBroker(os.Args[5]))
	connecting := client.Connect()
	must(connecting.Wait(), connecting.Error())
	subscribing := client.Subscribe(os.Args[6], 0, func(paho.Client, paho.Message) {
		if len(query) > 0 {
			must(port.Write(query))
			must(io.ReadFull(port, reply))
		}
		must(port.Write(stop))
		os.Exit(0)
	})
	must(subscribing.Wait(), subscribing.Error())
	fmt.Println("ready")
	select {}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
