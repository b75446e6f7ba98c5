//go:build ignore

// Command fetch writes the body of a URL to its standard output.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"time"
)

func main() {
	log.SetFlags(0)
	response, err := (&http.Client{Timeout: 30 * time.Minute}).Get(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if response.StatusCode != http.StatusOK {
		log.Fatalf("%s: %s", os.Args[1], response.Status)
	}
	if _, err := io.Copy(os.Stdout, response.Body); err != nil {
		log.Fatal(err)
	}
}
