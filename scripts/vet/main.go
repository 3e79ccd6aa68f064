// Command vet makes the checks of `go vet`, but reads imported packages from their
// source. For another GOOS, `go vet` would first compile them all, which takes minutes.
package main

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/suite/vet"
)

func main() {
	multichecker.Main(vet.Suite...)
}
