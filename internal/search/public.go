package search

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
)

// dialPublic connects only to public addresses. It dials the very address that
// it checked, so a name cannot be made to resolve elsewhere in between, and
// every redirect passes through it too.
func (f Fetcher) dialPublic(ctx context.Context, network, address string) (conn net.Conn, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	literal, err := netip.ParseAddr(host)
	addrs := []netip.Addr{literal}
	if err != nil {
		if addrs, err = f.lookup(ctx, "ip", host); err != nil || len(addrs) == 0 {
			return nil, fmt.Errorf("the host %s was not found", host)
		}
	}
	if slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return !isPublic(addr) }) {
		return nil, fmt.Errorf("%s is not a public address; loopback, private and link-local ones are refused", host)
	}
	for _, addr := range addrs {
		if conn, err = f.dial(ctx, network, net.JoinHostPort(addr.Unmap().String(), port)); err == nil {
			break
		}
	}
	return conn, err
}

// reserved lists the ranges that pass for global unicast but lead to no public
// host, or to one that cannot be told.
var reserved = sync.OnceValue(func() (ranges []netip.Prefix) {
	for _, text := range []string{
		"0.0.0.0/8",
		"100.64.0.0/10",    // carrier-grade NAT, tailnets, some clouds' metadata
		"168.63.129.16/32", // Azure's host agent
		"192.0.0.0/24",
		"198.18.0.0/15",
		"240.0.0.0/4",
		"2001::/32", // Teredo and 6to4 carry an IPv4 address inside
		"2002::/16",
	} {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
})

func isPublic(addr netip.Addr) bool {
	addr = addr.Unmap()
	raw := addr.As16()
	if netip.MustParsePrefix("64:ff9b::/96").Contains(addr) { // NAT64
		return isPublic(netip.AddrFrom4([4]byte(raw[12:])))
	}
	if addr.Is6() && !netip.MustParsePrefix("2000::/3").Contains(addr) {
		return false
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() &&
		!slices.ContainsFunc(reserved(), func(r netip.Prefix) bool { return r.Contains(addr) })
}
