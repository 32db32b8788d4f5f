// Command bare posts a file to a URL, again and again, and does nothing with the replies.
package main

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
)

func main() {
	body, err := os.ReadFile(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	posts, _ := strconv.Atoi(os.Args[3])
	for range posts {
		response, err := http.Post(os.Args[1], "application/json", bytes.NewReader(body))
		if err != nil {
			log.Fatal(err)
		}
		_, _ = io.ReadAll(response.Body)
		_ = response.Body.Close()
	}
}
