// Command racy has a data race.
package main

import "sync"

var shared int

func main() {
	var writers sync.WaitGroup
	done := make(chan struct{})
	for range 2 {
		writers.Go(func() {
			for range 1000 {
				shared++
			}
			<-done
		})
	}
	close(done)
	writers.Wait()
}
