// Command consumer stands for other people's code, written against commit 710cad3. It is a module of its own, so it
// cannot import an internal package. It is frozen: if it stops compiling or running, the product has to change.
package main

import (
	"context"
	"fmt"
	"log"
	"reflect"
	"runtime"
	"time"
)

func main() {
	log.SetFlags(0)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	useProviderSpec()
	useUserData(ctx)
	useCloud(ctx)
	useMetrics()
	useMonitoring()
	useReport(ctx)
	useControllers(ctx)
}

func must[T any](value T, err error) T {
	if err != nil {
		stop(err.Error())
	}
	return value
}

func check(err error) {
	if err != nil {
		stop(err.Error())
	}
}

func equal[T any](got, want T) {
	if !reflect.DeepEqual(got, want) {
		stop(fmt.Sprintf("got %v, want %v", got, want))
	}
}

func stop(problem string) {
	_, file, line, _ := runtime.Caller(2)
	log.Fatalf("%s:%d: %s", file, line, problem)
}
