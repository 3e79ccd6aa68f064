//go:build !linux

package access

import (
	"context"
	"net"
)

// emptyBacklog does nothing, since only Linux can turn clients away from an open port.
func emptyBacklog(context.Context, net.Listener) error { return nil }
